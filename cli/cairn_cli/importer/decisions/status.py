"""What a decision record says of itself: its status, and what it supersedes or is superseded by.

A statement is read clause by clause. A clause counts only if it begins with a word of `status_words`, and goes on in
one of the few ways listed here. Anything else ends nothing, and if it looks as though it might, it is a doubt.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cairn_cli.importer.decisions.statements import Statement, statements
from cairn_cli.importer.decisions.status_words import ANY_WORD, BY, ENDING_WORD, MEANINGS, Meaning, any_case
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.markdown import LINK, Section, plain

# While a line is read, each link stands in it as one character of a private-use plane: its title may hold any word.
_FIRST_MASK = 0x100000
_MASK = "[\U00100000-\U0010fffd]"
_LINKED = re.compile(rf"{LINK.pattern}|\[\[[^][]++\]\]|\[[^][]++\]\[[^][]*+\]")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*+\.?"
_DATE = (
    r"(?:\d{4}-\d\d(?:-\d\d)?|\d\d?[/.]\d\d?[/.]\d{2,4}"
    rf"|(?:\d\d?(?:st|nd|rd|th)? )?{_MONTH} (?:\d\d?(?:st|nd|rd|th)?,? )?\d{{4}}|(?:19|20)\d\d)\b"
)
_WHEN = any_case(rf"[ ,]*+(?:[-–—:] )?\(?(?:(?:on|in|since|as of|le|el|am|em) )?{_DATE}\)?")
_LEAD = any_case(rf"(?:[^\w\U00100000-\U0010fffd]|{_DATE}|(?:and|then|now|but|later|since|fully|status)\b)*+")
_SENTENCE_END = re.compile(r"(?<!\bNo)[.;!](?: |$)|。")
_NEXT_CLAUSE = any_case(
    rf"(?:[,(&→|]|->|=>| [-–—]| and| then| but)(?: ?(?:and|then|now|later|since)\b)*+ ?(?={ANY_WORD.pattern})"
)
_RECORD = (
    rf"(?:{_MASK}|\[?(?:[a-z]+-){{0,3}}(?:m?adr|decision|record|rfc|dr)s?[ _#-]*+(?:[a-z]+-)*\d[\w-]*+\]?"
    r"|https?://\S++|[\w./-]+\.(?:mdx?|rst|adoc|html)\b|#?\d{1,8}(?:-[a-z][\w-]*+)?(?![\w-]|\.\d))"
)
_WHOLE_RECORD = any_case(
    rf"[ :\"“]*+(?:the (?:(?:earlier|previous|original|old|new) )?(?:decision (?:in|of) )?)?(?P<record>{_RECORD})"
    r"(?P<rest>.*)"
)
# What may follow the name of a record that is meant whole: its title, a remark in brackets, an explanation.
_AFTER_RECORD = re.compile(r"[\W\d]*+$| ?[(:,\"“]|\.? [-–—A-Z]| (?:which|because|entirely|completely|in full)\b")
_EXPLANATION = any_case(r" ?[(:,]| [-–—] | (?:because|due to|in favou?r of|see|after|following|as|since|by)\b")
_POINTER = any_case(rf"\W*?(?:see|by|in favou?r of)\b:? ?(?P<records>{_RECORD}.*)|\W*?(?P<link>{_MASK})\W*$")
_NOTHING = any_case(
    r"\W*+(?:(?:n/?a|none|no|not|nothing|null|nil|false|tbd|tba)\b.*|(?:adr\W*)?(?:x+|n{3,}|y{3,}|0+)\b.*)?"
)
_STILL_HOLDS = any_case(
    r"\b(?:still|remains?|stays?) (?:appl|valid|stand|hold|in force|in effect|accepted|active|binding)"
)
_IN_PART = any_case(
    r"\b(?:part(?:ly|ial|ially)|in part|mostly|largely|except|parcialmente|partiellement|teilweise|частично"
    rf"|{_STILL_HOLDS.pattern})"
)
_LIMIT = any_case(
    r"\b(?:only|parts?|portions?|sections?|points?|clauses?|items?|aspects?|rules?|for|regarding"
    r"|if|when|once|until|unless|pending|planned|proposed|draft|will|not yet)\b|§|\?"
)
_ENDINGS = ("retired", "superseded")
_MAX_DOUBTS = 3


@dataclass
class Standing:
    stated: str = ""  # its status, in its own words
    status: str = "active"
    is_proposed: bool = False
    supersedes: list[str] = field(default_factory=list)
    superseded_by: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # what was not understood, and so changed nothing
    is_decided: bool = True  # as opposed to proposed, or of a status that is not understood


@dataclass
class _Claim:
    meaning: Meaning
    statement: Statement
    day: str = ""
    records: list[str] = field(default_factory=list)
    is_bare: bool = True  # nothing follows the word but a date or a record's name


def _quoted(words: str) -> str:
    text = plain(words).strip("-*> ")
    return f"“{text[:120]}…”" if len(text) > 120 else f"“{text}”"


def _is_list_of_choices(line: str) -> bool:
    """A template's "Proposed | Accepted | Rejected". A history has dates or arrows."""
    line = re.sub(r"\S+\.\w{2,4}\b", "", line).replace("/", " / ")  # a path's folders are no choices
    words = {word.lower() for word in ANY_WORD.findall(line) if MEANINGS.get(word.lower()) != "supersedes"}
    if len(words) < 2 or re.search(rf"{_DATE}|→|->|\bthen\b|\blater\b", line, re.IGNORECASE):
        return False
    options = re.split(r" ?[|/] ?|,? or ", line)
    return any(map(ANY_WORD.match, options[1:])) or (len(words) > 2 and line.count(",") > 1)


def _records_in(words: str) -> tuple[list[str], bool]:
    """Returns the records that are named as a whole, and whether the words name nothing else."""
    if re.search(r"(?i)(?:in part|partly|partially)\W*$", words) and not words.endswith(")"):
        return [], False
    if title := re.fullmatch(r'[ :]*["“]([^"”]+)["”]\W*', words):
        return [title[1]], True
    records: list[str] = []
    words = re.split(r"(?i)(?:,|,? and) (?:amends|clarifies|complements|extends|refines|updates) ", words)[0]
    for item in re.split(rf"(?i)(?:,? and|,| &|;| \+) (?![^(]*+\))(?=the |{_RECORD})", words):
        if not (found := _WHOLE_RECORD.match(item)):
            return records, False
        rest = _WHEN.sub("", found["rest"])
        remark = re.split(r":| [-–—] |, (?:which|because)", re.sub(r"\S+\.\w{2,4}\b", "", rest))[0]
        is_title = bool(re.match(r"\.? [A-Z\"“]", remark))
        limiting = " ".join(re.findall(r"\([^()]*", remark)) if is_title else remark
        if not _AFTER_RECORD.match(rest) or _LIMIT.search(limiting) or _IN_PART.search(rest):
            return records, False
        records.append(found["record"] + "".join(re.findall(r"^ \(\S+\)", rest)))
    return records, True


class _Reader:
    def __init__(self) -> None:
        self.claims: list[_Claim] = []
        self.doubts: list[str] = []
        self._links: list[str] = []

    def _masked(self, link: re.Match[str]) -> str:
        self._links.append(link[0])
        return chr(_FIRST_MASK + len(self._links) - 1)

    def _unmasked(self, text: str) -> str:
        return re.sub(_MASK, lambda mask: self._links[ord(mask[0]) - _FIRST_MASK], text)

    def _relation(self, claim: _Claim, words: str) -> bool:
        """`words` follow "supersedes" or "superseded by"."""
        if _NOTHING.fullmatch(words) and not re.search(_MASK, words):
            return True
        records, is_all = _records_in(words)
        if not (records or re.search(_RECORD, words, re.IGNORECASE) or _LIMIT.search(words) or _IN_PART.search(words)):
            records, is_all, claim.is_bare = [words.strip(' :"“”')], True, False  # a title, or no record at all
        if is_all or (records and claim.meaning == "supersedes"):
            claim.records = [self._unmasked(record) for record in records]
            self.claims.append(claim)
        return is_all

    def _ending(self, claim: _Claim, word: str, tail: str) -> bool:
        if by := re.match(rf"(?i)[ :,(–—-]*+(?:{BY})\b", tail):
            if claim.meaning == "superseded":
                return self._relation(claim, tail[by.end() :])
            claim.is_bare = bool(_WHOLE_RECORD.match(tail[by.end() :]))
        elif word in ("replaced", "obsoleted", "ersetzt") and re.search(r"\w", tail):
            return False  # "replaced the cache", and in German also "replaces"
        elif tail.startswith(":") and _NOTHING.fullmatch(tail):
            return True  # a form's field that says no
        elif pointer := _POINTER.match(tail):
            records, is_all = _records_in((pointer["records"] or pointer["link"]).rstrip(")"))
            claim.records, claim.is_bare = [self._unmasked(record) for record in records], is_all
        elif re.search(r"[\w?]", tail):
            if not _EXPLANATION.match(tail) or _LIMIT.match(tail.lstrip(" (:,-–—")):
                return False
            claim.is_bare = False
        if claim.meaning == "superseded" and _LIMIT.search(tail):
            return False
        self.claims.append(claim)
        return True

    def _clause(self, clause: str, statement: Statement) -> bool:
        """Reads one clause, and returns whether it was understood."""
        lead = _LEAD.match(clause)
        if not (lead and (word := ANY_WORD.match(clause[lead.end() :])) and word[0].lower() in MEANINGS):
            return False
        day = re.search(r"\d{4}-\d\d-\d\d|\b(?:19|20)\d\d\b(?<!-....)", clause)
        claim = _Claim(MEANINGS[word[0].lower()], statement, day[0] if day else "")
        tail = clause[lead.end() + word.end() :]
        if claim.meaning == "supersedes":
            return self._relation(claim, tail)
        if claim.meaning in _ENDINGS:
            when = _WHEN.match(tail)
            is_to_come = claim.day > datetime.now(UTC).date().isoformat()
            return not is_to_come and self._ending(claim, word[0].lower(), tail[when.end() :] if when else tail)
        self.claims.append(claim)
        return not ENDING_WORD.search(tail)

    def _sentence(self, sentence: str, statement: Statement) -> bool:
        if other := re.fullmatch(
            rf"(?i)\W*?({_RECORD}) (?:is|was|has been) (?:now )?super[sc]eded by this(?: \w+)?\W*", sentence
        ):
            return self._clause(f"supersedes {other[1]}", statement)
        last = self.claims[-1] if self.claims else None
        if last and last.meaning == "superseded" and not last.records and (pointer := _POINTER.match(sentence)):
            last.records = list(map(self._unmasked, _records_in(pointer["records"] or pointer["link"])[0]))
            return True
        # After a clause that is not understood, the rest of its sentence may have another subject.
        return all(self._clause(clause, statement) for clause in _NEXT_CLAUSE.split(sentence) if clause.strip(" )"))

    def read(self, statement: Statement) -> None:
        line = _LINKED.sub(self._masked, re.sub(_MASK, "", statement.text))
        if _is_list_of_choices(line):
            return
        before, unclear = len(self.claims), list[str]()
        for sentence in filter(None, _SENTENCE_END.split(line)[:10]):
            if not self._sentence(sentence, statement):
                named = {MEANINGS.get(word.lower()) for word in ANY_WORD.findall(sentence)}
                unclear += [sentence] if named & {*_ENDINGS, "supersedes"} else []
        if statement.place == "status" and _STILL_HOLDS.search(line) and not ANY_WORD.match(line):
            before = 0  # it takes back some of what the lines above it said
        if _IN_PART.search(line) and any(claim.meaning in _ENDINGS for claim in self.claims[before:]):
            self.claims[before:] = [claim for claim in self.claims[before:] if claim.meaning not in _ENDINGS]
            unclear = [line]
        self.doubts += map(self._unmasked, unclear)


def _holds(ending: _Claim, claims: list[_Claim]) -> bool:
    """Whether nothing else that the record says puts this ending in doubt."""
    place = next(number for number, claim in enumerate(claims) if claim is ending)
    is_status = ending.statement.place == "status"
    names_successor = ending.meaning == "superseded" and ending.is_bare and bool(ending.records)
    for number, other in enumerate(claims):
        if other.meaning not in ("accepted", "reinstated"):
            continue
        if other.day and ending.day and other.day != ending.day:
            if other.day > ending.day:
                return False
        elif other.meaning == "reinstated" or (number > place and is_status and not names_successor):
            return False
        if is_status and not ending.is_bare:
            return False  # after "Accepted", a line such as "Rejected: the other way" is about something else
    # A legend, with one choice on each line
    choices = {claim.statement.text for claim in claims if claim.meaning in _ENDINGS and not claim.day}
    is_legend = len(choices) > 1 and any(claim.meaning in ("accepted", "proposed") for claim in claims)
    return names_successor or not is_legend or not is_status


def standing(front: FrontMatter, parts: list[Section], title: str) -> Standing:
    result, reader, entries = Standing(), _Reader(), _Reader()
    own: Statement | None = None
    for statement in statements(front, parts, title):
        if statement.place == "tags":
            result.tags += re.findall(r"(?<![^,\s])#?(\w[\w./+#-]{0,63})(?![^,\s])", statement.text)
        elif re.search(r"\w", statement.text):
            (entries if statement.place == "entry" else reader).read(statement)
            own = own or (statement if statement.place == "status" else None)
    claims = reader.claims
    stated = [claim for claim in claims if claim.meaning != "supersedes"]
    endings = [claim for claim in stated if claim.meaning in _ENDINGS]
    held = [claim for claim in endings if _holds(claim, claims)]
    if first := (stated[0].statement if stated else own):
        result.stated = plain(first.text)
    if held:
        last = next((claim for claim in held if claim.meaning == "superseded"), held[0])
        result.status, result.stated = last.meaning, plain(last.statement.text)
        successors = (name for claim in held if claim.meaning == "superseded" for name in claim.records)
        result.superseded_by = list(dict.fromkeys(successors))
    meanings = {claim.meaning for claim in stated}
    is_accepted = bool(meanings & {"accepted", "reinstated"})
    result.is_proposed = "proposed" in meanings and not is_accepted and not held
    result.is_decided = result.status == "superseded" or (not held and (is_accepted or not result.stated))
    result.supersedes = [name for claim in claims if claim.meaning == "supersedes" for name in claim.records]

    doubted = reader.doubts + ([] if held else [claim.statement.text for claim in endings])
    if own and not stated and not doubted:
        doubted = [own.text]
    for words in list(dict.fromkeys(doubted))[:_MAX_DOUBTS] if not held else []:
        result.doubts.append(f"Status not understood in full: {_quoted(words)}. The unclear part was ignored.")
    if not held and not stated and any(claim.meaning in _ENDINGS for claim in entries.claims):
        result.doubts.append("It gives statuses to its entries or options, and none to the whole, so it stays active.")
    return result
