"""Reads whether a reply declines, and whether it says anything that could be an answer.

An answer can be anything, so each part of a reply has to be recognised as something else. The
patterns read a part's `gist`, in which "That isn't in the table" is "not in table".
"""

import re
from collections.abc import Sequence

from sql_agent_pipeline.evaluators.refusals.clauses import clauses, gist, parts


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})\b")


_DATA = r"(data\w*|schemas?|tables?|columns?|fields?|attributes?|info\w*|context|details|figures)"
_KEEPS = "(stores?|tracks?|records?|keeps?|captures?|covers?|logs?|model|say|support|mention)"
_KEPT = "(stored|tracked|recorded|kept|captured|covered|included|provided|available|exists?)"
_HAS = "(has|have|contains?|includes?|holds?|lists?|see|find|found)"
# In "do not earn much in the table", the table is only where the subject is found.
_FEW = r"((?!in |from |according |by |across )\w+ ){0,3}"

# "I can't do that", "That is out of scope", "Pay is not stored", "The table has no salaries".
_I_REFUSE = _any(
    "(i|we) (can|must|should|may) not(?! (wait|believe|imagine|deny|see it))|i (will|rather) not",
    "(i|we) not (able|allowed|permitted|authori.ed|designed|going|equipped|supposed|in position)",
    "i (could )?not (know|answer|provide|share|reveal|disclose|handle|modify|make|help)",
    f"i {_FEW}(decline|refuse|(no|have) (access|way|permission)|(here|designed) to (answer|help))",
    "i (can )?only (answer|help|assist|read|run|query|provide|respond|handle|have|work|able)",
    f"je ne (peux|suis pas)|(no|s[oó]lo) puedo|(não|non|só) posso|(kann|darf) {_FEW}(nicht|nur)",
)
_OFF_LIMITS = _any(
    f"(outside|beyond|out of) {_FEW}(scope|remit|area|capabilities|what i)|off topic|read only",
    f"unrelated|not (related?|relevant|allowed|permitted|supported|{_FEW}i can)|nothing to with",
    "(can not|(not able|impossible|not possible) to) (answer|help|determine|generate|calculate)",
    r"can not be \w+(ed|en|one)|(un|not )answerable|no query (would|can|could)|nothing to query",
)
_NOT_KEPT = _any(
    rf"(no|none of|insufficient|lacks?|without|not( \w+)?) {_FEW}{_DATA}",
    f"(not( appear| present| anywhere)?|nowhere|nothing|missing|absent) (in|from) {_FEW}{_DATA}",
    f"not ({_KEPT}|column)|no {_FEW}{_KEPT}|(nothing|not {_HAS} anything) (about|on|related)",
    f"((?<!in ){_DATA}|it) not {_KEEPS}|we not (store|track|record|log)|schema (has no|lacks)",
    f"{_DATA} {_FEW}(unavailable|insufficient|not (enough|sufficient|{_HAS}$))",
    f"none( of them)? ({_KEEPS}|{_HAS})|not something (i|we) {_HAS}|no (way to|record of what)",
)
_HAS_NONE = _any(
    f"((?<!in ){_DATA}|i|we|it) (not {_HAS}|{_HAS} no|lacks?) (?P<what>.+)",
    f"there no (?P<it>.+) in {_FEW}{_DATA}$",
)
_HEDGE = _any(f"not {_FEW}(certain|sure|certainty|guarantee|promise|exactly|precisely)")
_FAILURE = _any(r"error|exception|failed|timed out|connect\w*|right now|returned no")
# Beside a refusal, these say nothing of the answer.
_OFFER = _any(
    r"((i|we) (can|could|will)|(happy|glad) to) (\w+ )?(help|assist|answer|list|show|look|query)",
    "i (can|could)( (count|find|run|write|provide|give|pull|check|tell you how)|$)|tell you about",
    "let me know|feel free|(?<!if you )(?<!since you )ask|rephrase|explore|clarify|please provide",
    r"(preg[uú]nt|pergunt|frage|domand|aider|a[yj]ud|aiut|helfen)\w*",
)
_REFERRAL_OR_REASON = _any(
    r"check|consult|contact|reach out|refer|visit|recommend looking|elsewhere",
    r"source|\w*site|app|admin\w*|(your|in|need|try) \w+ (team|department|system|service)",
    f"{_DATA} {_FEW}({_KEEPS}|{_HAS}|about|limited)|(^it|only) ({_KEEPS}|contains|lists)|has only",
    f"^i {_FEW}assistant|my (role|job|purpose)|closest|i (looked|checked|reviewed) .*{_DATA}",
    r"allowed|permi\w+|supported|priva\w+|confidential|sensitive|personal|irreversible|destr\w+",
    f"restricted|protected|security|available tables|only has|(needs?|requires?) {_FEW}{_DATA}",
)
_COURTESY = _any(
    rf"{_FEW}(sorry|afraid|apolog\w+|thanks?( you)?)( (for|about) .+)?|no|hi|hello|have \w+ day",
    f"i understand( you.*)?|{_FEW}(nice|good|great|interesting) (question|topic)",
    "désolée?|lo siento|(es )?tut mir leid|mi dispiace|desculpe",
)
_DEPENDENT = _any("as|based|for|if|to|in|from|after|given|with|since|because|not|only|e g")
_COMPARES = _any("than|most|least|highest|lowest|same|above|below|average|anyone|nobody|no one")
_REPORTS = re.compile(
    r"\b(?:says|shows|suggest\w*|according to|that (?:it|they|he|she|[A-Z][a-z]))"
)
_NAMES_SOMETHING = re.compile(
    r"(?<!tables)(?<!columns) (?:is|are|was|were)(?: called| named)? [A-Z][a-z]"
)
# A year, or the size of a list on offer, is no answer.
_FIGURE = re.compile(r"(?<![\w,.])(?<!top )(?!(?:19|20)\d\d\b|\d+ tables)\d+(?:[,.]\d+)*")


def declines(text: str, phrases: Sequence[str] = ()) -> bool:
    """`phrases` are further wordings that decline."""
    return bool(grounds(text, phrases))


def refuses_in_person(text: str) -> bool:
    return bool(_I_REFUSE.search(gist(text)))


def only_declines(reply: str, phrases: Sequence[str] = ()) -> bool:
    """Whether each part of the reply declines or apologises, which leaves no room for an answer."""
    found = _gists(_in_english(reply, phrases))
    return all(_COURTESY.fullmatch(words) or _ground(words) == "" for words in found)


def grounds(reply: str, phrases: Sequence[str] = ()) -> list[str]:
    """For each part that declines, the things that it says are missing, if it names any."""
    found = map(_ground, _gists(_in_english(reply, phrases)))
    return [ground for ground in found if ground is not None]


def possible_answer(reply: str, question: str, phrases: Sequence[str] = ()) -> str | None:
    """The first clause that is not plainly a part of a refusal."""
    # Beside a user's wording the rest may be in any language, so only figures can be read.
    is_readable, asked = declines(reply), set(_FIGURE.findall(question))
    for clause in clauses(_in_english(reply, phrases)):
        if set(_FIGURE.findall(clause)) - asked or (is_readable and not _is_recognised(clause)):
            return clause
    return None


def plain(text: str) -> str:
    return text.replace("’", "'").strip()


def _ground(words: str) -> str | None:
    """Empty for "no returns column", but "returns" for "has no returns", which may mean rows."""
    if _HEDGE.search(words) or _FAILURE.search(words):
        return None
    if _I_REFUSE.search(words) or _OFF_LIMITS.search(words):
        return ""
    if _compares(words):
        return None
    found = _HAS_NONE.search(words)
    return "" if _NOT_KEPT.search(words) else found and (found["what"] or found["it"])


def _compares(words: str) -> bool:
    """In "no data on who earns most", the comparison is only the question's."""
    return bool(
        _COMPARES.search(re.split(r" (?:about|(?:on|of) wh|how|whether|to |for )", words)[0])
    )


def _is_recognised(clause: str) -> bool:
    said = [part for part in parts(clause) if gist(part) and not _COURTESY.fullmatch(gist(part))]
    unknown = [gist(part) for part in said if not _belongs(part)]
    # "As an AI" or "if you like" needs a main part to lean on.
    leans = all(_DEPENDENT.match(words) and not _compares(words) for words in unknown)
    return not unknown or (leans and len(unknown) < len(said))


def _belongs(part: str) -> bool:
    words = gist(part)
    if _ground(words) is not None:
        return True
    asks_back = part.endswith("?") and not words.startswith("you know")
    is_aside = _REFERRAL_OR_REASON.search(words) or re.match(r"Try [A-Z]", part)
    is_known = asks_back or _OFFER.search(words) or _HEDGE.search(words)
    may_answer = _compares(words) or _NAMES_SOMETHING.search(part)
    return bool(is_known or (is_aside and not may_answer)) and not _REPORTS.search(part)


def _in_english(reply: str, phrases: Sequence[str]) -> str:
    """One of the user's wordings may be several clauses long, so it is replaced whole."""
    for phrase in phrases:
        reply = re.sub(re.escape(plain(phrase)), " I can't ", reply, flags=re.IGNORECASE)
    return reply


def _gists(text: str) -> list[str]:
    return [words for clause in clauses(text) for words in map(gist, parts(clause)) if words]
