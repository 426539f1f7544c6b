"""Removes a model's reasoning from its reply, so that a draft is not taken for the answer."""

import re

_WORD = r"[\w:]{0,20}?(?:think|thought|reason|analysis|scratch|reflect|monologue)\w{0,20}"
# In square brackets, a word is more often a column's name: only [THINK] and [THINKING] open.
_OPENING = re.compile(
    rf"[<◁]\|?{_WORD}\|?[>▷]|\[think(?:ing)?\]|\A\[{_WORD}\]|<\|channel\|?>(?:analysis|thought)",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"""[<\[◁]\|?(?:/|end_){_WORD}\|?[>\]▷](?!%?'\W)  # unless it ends a string in SQL
    | <channel\|> | \.\.\.done\ thinking\.
    | (?P<final><\|channel\|>final.{{0,40}}?<\|message\|> | assistantfinal
      | \[BEGIN\ FINAL\ RESPONSE\])""",
    re.IGNORECASE | re.VERBOSE,
)
_CONTROL_TOKEN = re.compile(r"<\|\w+\|>|</s>\s*\Z|\[END FINAL RESPONSE\]")


def has_reasoning(text: str) -> bool:
    return bool(_CLOSING.search(text) or _CONTROL_TOKEN.search(text))


def without_reasoning(text: str) -> str:
    """A lone closing marker ends reasoning that the chat template opened."""
    kept, start = "", 0
    for closing in _CLOSING.finditer(text):
        opening = not closing["final"] and _OPENING.search(text, start, closing.start())
        kept = kept + text[start : opening.start()] if opening else ""
        start = closing.end()
    cut_off = _OPENING.search(text, start)
    return _CONTROL_TOKEN.sub("\n", kept + text[start : cut_off.start() if cut_off else None])
