"""Proposes where a statement ends and prose begins. The caller's parse decides."""

import re
from itertools import islice

UNLIKE_PROSE = re.compile(r"\ASELECT\s.*\sFROM\s|[(*=<>_]", re.DOTALL)
"""Tells a query from "select customers from Brazil", which parses too."""

_CLAUSES = "SELECT|FROM|WHERE|AND|OR|JOIN|ON|GROUP|ORDER|HAVING|LIMIT|UNION"
# A line that starts a clause is SQL, even if it is broken.
_PROSE_LINE = re.compile(
    rf"""\n(?![ \t]*(?:{_CLAUSES}|{_CLAUSES.lower()})\b)(?=
      [ \t*#>_(]*+\w[\w ]{{0,40}}\**[:\uff1a](?!:)  # a label
    | [ \t*#>_(]*+(?:I|[A-Z][a-z]+)(?:'|,?\ (?!from\b|as\b)[a-z]+\ [a-z])  # a sentence's start
    | [^\n]*(?:[^\W\d][.!?]|[。\uff01\uff1f:])[ \t\r*)]*+(?:\n|\Z)  # a sentence's end
    | (?<=\n\n)(?:[a-z']+\ ){{2,}}[a-z]+[ \t\r]*(?:\n|\Z)  # a paragraph of plain words
    | [^\x00-\x7f] | \#+\  | \*\*\w | </ | \|[^|] | ``` | \(\d+\ rows?\)  # another script, markup
    ) | [ \t](?=SQLResult:)""",
    re.VERBOSE,
)
_KEYWORD = (
    r"(?i:select|from|where|join|(?:group|order)\sby|having|limit|offset|union|except|intersect"
    r"|asc|desc|nulls?|between|like|false|end)\b"
)
_SIGN_OFF = re.compile(
    rf"""(?<=\S)[ \t\r]*+\n (?!\s*+(?:{_KEYWORD}|(?i:{_CLAUSES})\b))
    (?: \s*+[A-Z][^\W\dA-Z]++(?:,?\s[^\W\d]++){{0,2}} | \r?\n(?:[^\W\d]++|[^\x00-\x7f]++) )
    [.!\s]*+\Z""",
    re.VERBOSE,
)
_WORD = rf"(?!{_KEYWORD}|(?:{_CLAUSES})\b)[\w']++"
# After a comma or "and", a word may also be one more column, table or condition.
_REST_OF_SENTENCE = re.compile(
    rf"""(?<=\S)(?=
      (?: (?: ,(?=\ (?:which|and|but|so|as|it|then|\w+ing)\ ) | \*\* | \) | \ [-–—] )?
        \ (?![A-Z]{{2}}|(?:and|or)\ (?:not\ |\w+\W*\Z)){_WORD}(?:,?\ {_WORD}){{0,40}}? )?
      (?: [.!?](?:\s+[A-Z]|\s*\Z) | (?<=[a-z])\ SELECT\  ) )""",
    re.VERBOSE,
)
_MAX_ENDS = 40


def possible_ends(code: str) -> tuple[list[int], int]:
    """The likeliest first, and the one to take if none parses. Quotes in `code` are masked."""
    lines = [line.start() for line in _PROSE_LINE.finditer(code)][:_MAX_ENDS]
    source = UNLIKE_PROSE.search(code) and re.search(r"\sfrom\s", code, re.IGNORECASE)
    in_line = _ends(_REST_OF_SENTENCE, code, source.end()) if source else []
    ends = [*_ends(_SIGN_OFF, code, 0), len(code), *reversed(lines), *in_line]
    return ends, lines[0] if lines else len(code)


def _ends(pattern: re.Pattern[str], code: str, start: int) -> list[int]:
    """A word that qualifies a column is an alias, and so no start of prose."""
    aliases = set(re.findall(r"\b(\w++)\.[\w*']", code))
    places = (found.start() for found in islice(pattern.finditer(code, start), _MAX_ENDS))
    return [at for at in places if aliases.isdisjoint(re.findall(r"^\s+(\w+)", code[at:]))]
