"""Finds the SQL in a model's reply. The SQL itself is never rewritten.

Patterns propose where SQL starts, since sqlglot's tokenizer raises on prose with a stray quote.
Where prose follows, sqlglot's parse settles the end. Plain SQL does not load it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from sql_agent_pipeline.sql.json_reply import split_off_json
from sql_agent_pipeline.sql.lead_in import calls_it_an_aside, calls_it_final, lead_in
from sql_agent_pipeline.sql.statement_end import UNLIKE_PROSE, possible_ends
from sql_agent_pipeline.sql.think_blocks import has_reasoning, without_reasoning

_FLAGS = re.IGNORECASE | re.DOTALL
_COMMENT = r"--[^\n]*+|/\*.*?(?:\*/|\Z)"
_QUOTED = r"""'[^']*+'|"[^"]*+"|`[^`\n]++`|\[[^\]\[\n]*+\]"""
_NAME = rf"(?:[\w.]|{_QUOTED})++"
_CTE = (
    rf"with\s+(?:recursive\s+)?{_NAME}\s*(?:\([^()]*\)\s*)?as\s*(?:not\s+)?(?:materialized\s*)?\("
)

_PREAMBLE = re.compile(rf"(?:[\s(]|{_COMMENT})*+", _FLAGS)
COMMENT_OR_QUOTED = re.compile(f"{_COMMENT}|{_QUOTED}", _FLAGS)
_QUERY = re.compile(
    rf"select\b|{_CTE}|values\s*\(|pragma\s+\w|explain\s+(?:query\s+plan|analyze|select|with)\b",
    _FLAGS,
)
_WRITE = re.compile(
    rf"""(?:insert|replace)\s+(?:or\s+\w+\s+)?into\s | update\s+(?:or\s+\w+\s+)?{_NAME}\s+set\s
    | delete\s+from\s | truncate\s+table\s | attach\s+(?:database\s|') | vacuum\s*(?:;|\Z|into\s)
    | (?:create|drop|alter)\s+(?:(?:or\s+replace|temp\w*|unique|virtual)\s+)?
      (?:table|view|index|trigger|database|schema)\s""",
    _FLAGS | re.VERBOSE,
)
_SELECT_MARKER = re.compile(r"\bfrom\b|[(*;]|^select\s+(?:[-\d']|null\b|current_|case\b)", _FLAGS)
_OFFERS_CHOICES = re.compile(r"Select (?:one|an?(?! from)|any|either|the|from|wh(?:ich|at)|your) ")
_SENTENCE_END = re.compile(r"[^\W\d][.!?](?:\s*\Z|\s+(?:I|[A-Z][a-z]+) [a-z])")

_FENCED = re.compile(
    r"(```|~~~)[`~]*+[ \t]*(?:(?!select\b|with\b)[\w+-]+[ \t]*\r?\n|(?:\w*sql\w*|duckdb)\s)?"
    r"(?P<sql>.*?)(?:\1[`~]*|\Z)",
    _FLAGS,
)
_TAGGED = re.compile(
    r"[<\[](sql|sql_query|query|answer|code)[>\]](?P<sql>.*?)(?:[<\[]/\1[>\]]|\Z)", _FLAGS
)
_QUOTE_PAIRS = ("``", '""', "''", "“”", "„“", "‘’", "«»", "»«", "‹›", "「」")  # noqa: RUF001
_CLOSING_QUOTES = {pair[0]: pair[1] for pair in _QUOTE_PAIRS}
_START = re.compile(
    rf"""(?:^|[:\uff1a])[ \t*]*+(?=(?:select|with)\b) | (?P<cte>(?<=[\s*])(?={_CTE}\s*select\b))
    | (?P<quote>[{"".join(_CLOSING_QUOTES)}])
      (?=\s*(?:select|with|insert|update|delete|drop|create|alter|pragma)\s)
    | (?P<in_sentence>(?<=[\s*])(?<![()]\s)(?<!union\s)(?<!all\s)(?=select\s))""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_MAX_PLACES_TRIED = 40


class _Candidate(NamedTuple):
    sql: str
    start: int
    form: int
    """The lower, the plainer it is that this is the query, and no part of an explanation."""


_SET_APART, _IN_TAG, _IN_JSON, _BARE, _IN_PASSING, _FRAGMENT = range(6)


def extract_sql(text: str) -> str | None:
    """The SQL in a fenced, tagged, quoted, JSON or bare reply, or None if it holds only prose.

    Reasoning is passed over. Of several queries the one called final counts, or else the last
    that is no aside, as a model that corrects itself ends on its answer.
    """
    text = text.strip().lstrip("\ufeff")
    # Masking takes a marker in square brackets for a name, so those are put back.
    code = masked(text) + "".join(re.findall(r"\[/\w+\]", text))
    if "```" not in code and not has_reasoning(code) and _as_sql(text) == text:
        return text
    return next(filter(None, map(_as_sql, _candidates(without_reasoning(text).strip()))), None)


def is_write(sql: str) -> bool:
    """Whether any statement in the text, even a malformed one, sets out to change the database."""
    text = masked(sql)
    after_cte = re.findall(r"[()]\s*(?=((?:insert|update|delete)\s.{0,200}))", text, _FLAGS)
    return any(_WRITE.match(_body(statement)) for statement in (*text.split(";"), *after_cte))


def starts_query(text: str) -> bool:
    return bool(_QUERY.match(body := _body(text))) and body[:7].lower() != "explain"


def _candidates(text: str) -> list[str]:
    """The likeliest first."""
    text, in_json = split_off_json(text, extract_sql)
    found = [
        _Candidate(_unquoted(block["sql"].strip()), block.start(), form)
        for form, pattern in ((_SET_APART, _FENCED), (_IN_TAG, _TAGGED))
        for block in pattern.finditer(text)
    ]
    found += [_Candidate(sql, 0, _IN_JSON) for sql in map(extract_sql, reversed(in_json)) if sql]
    found += [
        one if re.search(r"\bfrom\b", one.sql, _FLAGS) else one._replace(form=_FRAGMENT)
        for one in _statements_in(_FENCED.sub(_without_sql, text))
    ]

    def rank(candidate: _Candidate) -> tuple[int, bool, int]:
        sentence = lead_in(text, candidate.start)
        # "The final query uses `SELECT ...`" quotes only a part of it.
        is_whole = candidate.form < _IN_PASSING or sentence.rstrip(" *").endswith((":", " is"))
        form = -1 if is_whole and calls_it_final(sentence) else candidate.form
        return form, calls_it_an_aside(sentence), -candidate.start

    return [candidate.sql for candidate in sorted(found, key=rank)]


def _without_sql(block: re.Match[str]) -> str:
    return "\n```".ljust(len(block[0])) if _starts_statement(block["sql"]) else block[0]


def _statements_in(text: str) -> Iterator[_Candidate]:
    """Each statement among prose. None lies inside another."""
    end = 0
    if sql := _as_sql(text):
        end = len(sql)
        yield _Candidate(sql, 0, _SET_APART if "```" in text else _BARE)
    for start in islice(_START.finditer(text, end), _MAX_PLACES_TRIED):
        if start.end() < end:
            continue
        rest, form = text[start.end() :], _IN_PASSING
        if start["quote"]:
            sql = _up_to_closing(start["quote"], rest)
        elif start["in_sentence"] is not None:
            sql = None if calls_it_an_aside(lead_in(text, start.end())) else _in_sentence(rest)
        elif sql := (start["cte"] is not None and _in_sentence(rest)) or _as_sql(rest):
            # What ends the reply is its answer, whatever marked the fences before it as drafts.
            is_last_word = "```" in text[: start.end()] and sql == rest.strip() and _parses(sql)
            form = _SET_APART if is_last_word else _BARE
        if sql:
            end = start.end() + len(sql)
            if quote := start["quote"]:
                sql = _unquoted(quote + sql + _CLOSING_QUOTES[quote])
            yield _Candidate(sql, start.start() if quote else start.end(), form)


def _up_to_closing(opening: str, text: str) -> str | None:
    """The same quotes may be used inside, where they open after a space or an operator."""
    closing = _CLOSING_QUOTES[opening]
    inner = rf"(?<=[\s.(,=]){opening}[\w%][^{opening}{closing}\n]*+{closing}"
    found = re.match(rf"(?:\\.|{inner}|[^{closing}])*+(?={closing})", text, re.DOTALL)
    return found and found[0]


def _in_sentence(text: str) -> str | None:
    """Nothing sets such a query apart, so it has to parse. The sentence may lack its full stop."""
    found = filter(None, map(_as_sql, (text, f"{text}.")))
    return next((sql for sql in found if UNLIKE_PROSE.search(sql) and _parses(sql)), None)


def _unquoted(text: str) -> str:
    if text[:1] not in _CLOSING_QUOTES:
        return text
    with suppress(ValueError):
        return str(json.loads(text, strict=False))
    return text[1:-1].replace("\\'", "'").strip()


def _as_sql(text: str) -> str | None:
    if not _starts_statement(text):
        return None
    sql = text[: _end_of_sql(text)].strip()
    body = _body(masked(sql))
    if _SENTENCE_END.search(body) or (_OFFERS_CHOICES.match(body) and not _parses(sql)):
        return None  # "Select a table from the list."
    if body[:6].lower() == "select" and not (
        body.startswith("SELECT ") or _SELECT_MARKER.search(body)
    ):
        return None
    return sql


def _end_of_sql(text: str) -> int:
    """Where an explanation begins. Further statements stay, for the database to refuse."""
    code = masked(text)
    semicolons = (semicolon.end() for semicolon in re.finditer(";+", code))
    end = next((at for at in semicolons if not _starts_statement(text, at)), len(text))
    ends, failing_that = possible_ends(code[:end])
    if ends == [end]:
        return end
    return next((at for at in ends if _parses(text[:at])), failing_that)


def _parses(sql: str) -> bool:
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    # sqlglot would accept a query that is cut off there.
    if not starts_query(sql) or re.search(r"(?:[,.]|\b(?:by|as))\s*\Z", masked(sql), _FLAGS):
        return False
    for dialect in ("sqlite", "postgres"):
        with suppress(SqlglotError, RecursionError):
            return isinstance(parse_one(sql.rstrip("; \n"), read=dialect), exp.Query)
    return False


def _starts_statement(text: str, position: int = 0) -> bool:
    start = _past_preamble(text, position)
    return bool(_QUERY.match(text, start) or _WRITE.match(text, start))


def _past_preamble(text: str, position: int = 0) -> int:
    preamble = _PREAMBLE.match(text, position)
    return preamble.end() if preamble else position


def _body(text: str) -> str:
    return text[_past_preamble(text) :]


def masked(text: str) -> str:
    """The text at the same length, with comments blanked and quoted parts filled in."""

    def mask(match: re.Match[str]) -> str:
        length = len(match[0])
        return " " * length if match[0][0] in "-/" else f"'{'_' * (length - 2)}'"

    return COMMENT_OR_QUOTED.sub(mask, text)
