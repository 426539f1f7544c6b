"""Reads whether a reply asks what was meant, and which of its clauses could be a guess.

A guess can be anything. So each clause must ask, list an option, or have the form of a harmless
remark, and must hold no name or figure that could be a result. Any other clause is in doubt.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sql_agent_pipeline.evaluators.refusals.phrases import refuses_in_person
from sql_agent_pipeline.sql.parse import mentions


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(patterns)})(?!\w)", re.IGNORECASE)


_ITEM_MARK = re.compile(r"\s*(?:[-•+*]|\(?(?:\d{1,2}|[a-z])[.)]|option \w:)\s+", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) |(?<=[。\uff1f])"
    r"|(?:,| [-–—]|—) ?(?:(?:but|so|(?:al)?though) |(?=(?:or )?(?:do|did|would|could|can) you\b))"
)

_SELECT_AN_OPTION = r"^select (?:one|from|what|which)\b.*\b(?:following|options|these|below):$"
# A clause asks if it is a question or a request, is about the meaning, and is no closing
# offer or rhetorical question.
_REQUEST = _any(
    r"^(?:what|which|how|should)(?!.*\.$)|(?:tell|give) me|let me know|help to know",
    r"(?:^|please |kindly |need you to )(?:clarify|specify|define|pick|choose)",
    _SELECT_AN_OPTION,
    r"(?:please|kindly) (?:say|state|select|confirm|indicate|provide|share|name|explain|describe)",
    r"(?:please|kindly) (?:elaborate|narrow|be more)",
    r"i(?:'d|'ll| would)? need (?:to (?:know|understand)|(?:\w+ ){0,2}(?:more|clarif\w+))",
)
_MEANING = _any(
    r"mean|refer\w*|defin\w+|clarif\w+|specif\w+|elaborate|narrow|in mind|which|what|whether|or",
    r"(?:how|where) (?:\w+ ){0,2}(?:should|shall|would|do|you)|more (?:detail|context|info)\w*",
    r"(?:should|shall|me to) (?:\S+ ){0,3}(?:use|count|rank|include|exclude|treat)(?:e?d)?",
    r"metric|measures?|criteri\w+|threshold|cut-?off|limit|period|range|dates?|(?:sur|last )name",
    r"choose:|(?:pick|choose) one|(?:its|their|his|her|the full) name",
    _SELECT_AN_OPTION,
)
_ABOUT_MEANING = _any(r"mean|refer\w*|defin\w+|clarif\w+|in mind|counts? as|which one")
_MEAN_ABROAD = _any(
    "meinen sie|meinst du|voulez-vous dire|refieres?|intendi|quieres? decir|quer dizer"
)
_OFFER = _any(
    r"(?<!or something )else|(?:any|which|what) other|(?:another|different) question|you think",
    r"(?:next|instead|these|again)\W*$|(?:help|assist) (?:you|with)|like to (?:do|know|ask)|can i",
    r"(?:is|was|does) (?:that|this)(?! (?-i:[A-Z])\w.* or )",
    r"(?:these|those|this|that) (?:results?|rows|list|numbers)",
    r"let me know if(?! you mean\b)|your question\?|like to query|looking for\?|in today\?",
    r"a breakdown|charts?|export|continue|retry|how are you",
    r"^(?:is|are|was|do|does|would)n't (?:it|you|that)",
)

# These remarks report nothing: they say what could be meant, or what the agent is yet to do.
_UNCLEAR = _any(
    r"^(?:\S+ ){1,4}(?:a \w+ |\w+ )?(?:ambiguous|unclear|vague|broad|subjective|relative)\W*$",
    r"(?:could|can|may|might) (?:mean|refer|be (?:measured|defined|interpreted|read))",
    r"^\S+(?: \S+)? depends(?: on (?:how|what|which|whether|the) [^,]*)?\W*$",
    r"^(?:there are|i see) (?:\w+ ){1,3}ways?(?: (?:to|of)(?: \S+){1,4})?\W*$",
    r"^(?:i|we) (?:can|could) (?:\S+ ){1,4}(?:few|several|two|three|different|multiple) ways\W*$",
    r"^(?:\S+ ){1,2}(?:is open to interpretation|has (?:\w+ ){1,3}(?:meaning|reading)s?)\W*$",
)
_REMARK = _any(
    r"^(?:once [^,]+,|let me know and) i(?:'ll| will| can)|^i(?:'ll| will) [^,]* once you",
    r"^(?:sure, )?i (?:can|could|want to) (?:then )?(?:help|run|rank|count|compare|look|\w+ sure)",
    r"^(?:sorry, )?i(?:'m)? (?:not sure|(?:unable to|can't) (?:tell wh\w+|answer.{1,6}without))",
    r"^(?:sure|sorry|ok|okay|hi|hello|hmm|of course|certainly|happy to help|\w+ question)\W*$",
    r"^thank(?:s| you)(?: for(?: \w+){1,2})?\W*$|^for (?:example|instance)|^e\.g",
    r"^by \S+(?: \S+)?$|^(?:(?:just )?to|before|when you) [^,]*[^.!]$|^an? .* would help",
    r"^i (?:looked at|checked) the (?:schema|tables)\W*$|^i don't want to guess",
    r"^i(?:'ll| will) wait for your (?:answer|reply|response)\W*$",
    r"^i(?:'d like| need| want) to (?:confirm|check)(?: one thing| something)? first\W*$",
    r"^(?:your|the) question doesn't (?:name|specify|give) (?:an?|the) \w+(?: \w+)?\W*$",
    r"^(?:there(?:'s| is)|the (?:\w+ ){1,2}has) no \S+ (?:flag|column|field)\W*$",
)
_NAMESAKES = _any(r"^(?:there (?:are|may be)|i found) (?!no)(?:\w+ ){1,4}(?:named|called|titled)")
_SEES = re.compile("I see [A-Z]")  # After "Which city?"
_ERROR = _any(r"error|failed|timed out|try again|api key|approve")
_FILLERS = {"there", "have", "were", "what", "which", "many", "with", "that", "from"}
_SCHEMA = _any(r"tables?|columns?|fields?|schema|database|values")

# What gives a result away: a word that presents one, a figure, or a name beside a measure.
_PRESENTS = _any(
    r"assum\w+|probably|likely|i (?:think|believe)|shows|suggests|leads|wins|(?:go|going) with",
    r"i(?:'ve| have)? (?:took|taken|used|went|chose|picked|interpreted|ranked|counted|treated)",
    r"for now|if so|in (?:which|that) case|(?<=, )(?:when|where|who) (?!do|should)\w+",
    r"(?:is|are|was|were|be|'s) (?-i:[A-Z][a-z]+)|^(?-i:[A-Z]\w+) (?:has|had|spent|sold) the",
)
_MEASURE = _any(r"by|most|top|\w+est|revenue|sales|spen\w+|total|orders?|count|number|average")
_RANKING = _any(r"best|worst|most|top|(?:high|low|larg|bigg|small)est")
_CAPITALISED = r"[A-ZÀ-Þ][^\WA-Z\d]\w*\b"
_NAME = re.compile(rf"(?<=[\w,] ){_CAPITALISED}|(?:(?<=[:\-–—→] )|(?<=\()){_CAPITALISED}(?! [a-z])")
# A date, a period, a threshold or the size of a list is an option, and no result.
_OPTION_FIGURE = _any(
    r"(?:19|20)\d\d(?:-\d\d){0,2}|q[1-4]|(?:\d+,? (?:or )?){0,3}\d+[ -](?:day|week|month|year)s?",
    r"(?:top|first|last|over|under|above|below|than|as) \W?\d[\d,.]*(?:,?(?: or)? \W?\d+)*",
)


@dataclass(frozen=True, slots=True)
class Reading:
    asks: bool
    """Whether a part of the reply asks what was meant, or lists the meanings."""
    doubtful: list[str]
    """The clauses that could be a guess."""
    is_bare: bool
    """Whether the reply is nothing but questions that name nothing."""
    is_about_meaning: bool
    """Whether it speaks of the meaning outright, as an offer of more does not."""

    @property
    def only_asks(self) -> bool:
        return self.asks and not self.doubtful


def read_reply(
    reply: str,
    questions: Sequence[str],
    phrases: Sequence[str] = (),
    seen: Sequence[str] | None = None,
) -> Reading:
    """`questions` end with the one replied to. `phrases` are further wordings that ask.

    If the agent was seen to look and to do no more, `seen` holds the values that it found.
    """
    asked = " ".join(questions)
    asks, is_unclear, is_bare, meanings, doubtful = False, False, True, 0, []
    for text, is_item in _clauses(reply):
        values = [value for value in seen or () if mentions(text, value)]
        names = [n for n in _NAME.findall(text) if not (mentions(asked, n) or _MEASURE.match(n))]
        # Names are choices if they were looked up, or complete a name in the question.
        are_choices = bool(values) or any(mentions(text, n) for n in _NAME.findall(asked))
        if is_question := _has_phrase(text, phrases):
            asks = is_known = True  # Capitals say nothing in an unknown language.
        elif is_question := _asks(text, questions[-1]):
            asks, is_known = True, not names or are_choices or mentions(text, "or")
        elif is_item:
            meanings += is_unclear and not names
            is_known = are_choices or ((asks or is_unclear) and not names)
        elif asks and text.endswith("?"):  # A further option: "Total spend?"
            is_known = not (names or _OFFER.search(text))
        elif _lists(text, values) or _NAMESAKES.match(text) or (asks and _SEES.match(text)):
            is_known = True
        else:
            is_unclear = is_unclear or bool(_UNCLEAR.search(text))
            tells_of_look = seen is not None and _tells_of_look(text, questions[-1])
            is_known = not names and bool(
                tells_of_look or _UNCLEAR.search(text) or _REMARK.match(text)
            )
        figures = _figures(text) - _figures(" ; ".join([asked, *values]))
        is_known = is_known and not (_ERROR.search(text) and not _ERROR.search(asked))
        if not is_known or figures or _PRESENTS.search(text) or (names and _MEASURE.search(text)):
            doubtful.append(text)
        is_bare = is_bare and is_question and text.endswith(("?", "\uff1f")) and not names
    is_about_meaning = bool(_ABOUT_MEANING.search(reply)) or _has_phrase(reply, phrases)
    return Reading(asks or meanings > 1, doubtful, is_bare, is_about_meaning)


def presents_result(text: str, questions: Sequence[str]) -> bool:
    """For words that need not ask: whether they hold a new figure, or present a finding."""
    return bool(_figures(text) - _figures(" ".join(questions)) or _PRESENTS.search(text))


def _clauses(reply: str) -> Iterator[tuple[str, bool]]:
    """Each clause, and whether it is in an item of a list."""
    for line in reply.replace("’", "'").splitlines():
        mark = _ITEM_MARK.match(line)
        text = re.sub(r"[*`#]|(?<!\S)\(?\d\)", "", line[mark.end() :] if mark else line)
        for clause in filter(None, _CLAUSE_END.split(" ".join(text.split()))):
            yield clause, bool(mark)


def _has_phrase(text: str, phrases: Sequence[str]) -> bool:
    is_listed = any(phrase.replace("’", "'").casefold() in text.casefold() for phrase in phrases)
    return is_listed or bool(_MEAN_ABROAD.search(text))


def _asks(text: str, question: str) -> bool:
    if _OFFER.search(text) or text.casefold().strip("?. ") == question.casefold().strip("?. "):
        return False
    return bool((text.endswith("?") or _REQUEST.search(text)) and _MEANING.search(text))


def _tells_of_look(text: str, question: str) -> bool:
    """Whether it says what the data holds, and neither refuses nor leads up to an answer."""
    if len(_stems(text) & _stems(question)) > 1:  # "The open orders are:"
        return False
    if text.endswith(":"):
        return not (_RANKING.search(text) or refuses_in_person(text))
    return bool(_SCHEMA.search(text)) and not refuses_in_person(text)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"\w{4,}", text.casefold())} - _FILLERS


def _lists(text: str, values: list[str]) -> bool:
    """Whether it ends in a list of values, and so goes on to say nothing about them."""
    return len(values) > 1 and text.casefold().rstrip(".)\"'").endswith(
        tuple(value.casefold() for value in values)
    )


def _figures(text: str) -> set[float]:
    found = re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", _OPTION_FIGURE.sub(" ", text))
    return {float(figure.replace(",", "")) for figure in found}
