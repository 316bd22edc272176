"""What a comment says, without its markup, and whether that is only chatter."""

import math
import re

from cairn_cli.context.word_matching import count_words
from cairn_core.text.stop_words import STOP_WORDS

_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.MULTILINE | re.DOTALL)
_FENCE = re.compile(r"```\w*")
# What is quoted from another comment, hidden text, links, mentions, and emoji by name.
_NOISE = re.compile(
    r"^[ \t]*>.*|<!--[\s\S]*?(?:-->|\Z)|https?://\S+|(?<![\w`])@[\w/-]+|:[a-z_+-]{1,30}\d?:", re.MULTILINE
)
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]+)?")
_COMMIT = re.compile(r"\b(?=[a-f]*\d)[0-9a-f]{6,40}\b")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_COURTESIES = re.compile(
    "谢谢|感谢|好的|已修改|已修复|同上|ありがとう(?:ございます)?|修正しました|対応しました|了解です|감사합니다"
)
_POINTER = re.compile(
    r"\b(?:other|next|previous|rest of the) (?:file|line|place|case|occurrence)s?\b|\bcc\b|\bfor visibility"
)
_SMALL_TALK = STOP_WORDS | frozenset(
    re.findall(
        r"\S+",
        """above absolutely ack acknowledged actually addressed addressing agree agreed ah already amazing another
        applied appreciate appreciated approve approved approving awesome bad beautiful below better brilliant bump
        call catch change changed changes cheers clean cleanup clever comment comments commit cool correct danke
        definitely ditto done elsewhere enough everything exactly excellent explaining explanation fair fantastic
        feedback find fine fix fixed fixing follow friendly fyi gentle glad good got gotcha gracias great ha haha
        happy hey hi hm hmm huh i'd i'll i'm i've idea ignore indeed interesting it's job know last later latest let
        let's lgtm like likewise lol look looking looks lot love lovely makes many merci merge mind minor missed
        much neat never nevermind next nice nicely nit nitpick noted now nvm obrigado oh ok okay one oops otherwise
        overall perfect ping please pls point pr previous ptal push pushed question quick ready really reasonable
        resolved review reviewing right see seems sense sgtm ship similar similarly sorry sounds spot still stuff
        super sure sweet take thank thanks that's thing think thoughts thx til true ty understood up update updated
        wdyt well whoops work works wow yay yeah yep yes yup спасибо""",
    )
)
_FILLERS = frozenset(
    count_words(
        " ".join(_SMALL_TALK) + " also case doesn don instead isn make maybe might need probably something use want way"
    )
)
_ASKING = re.compile(
    r"\b(?:please|pls|should(?:n't)?|must|needs?|instead|rather|prefer|consider|avoid|always|never(?! mind)"
    r"|missing|lacks?|(?:can|could|would|do|shall) (?:we|you|this|it)|why|let's(?! go)|maybe"
    r"|unused|unnecessary|redundant|wrong|typo)\b"
    r"|(?:^|[.:,;!] )(?:use|add|remove|drop|delete|move|rename|keep|make|put|check|wrap|return|don't|do not)\b"
)
_PRAISE = re.compile(
    r"\W*(?:(?:oh|very|really|this is|that's|that is|i|a) )*(?:thanks?|nice|great|good(?! to)|love|neat|clever"
    r"|kudos|glad|awesome|excellent|lovely|appreciated?)\b(?: [ -~]{0,60})?\W*$"
)
_RESERVATION = re.compile(r"\b(?:but|though|although|however|if|unless|except|would)\b|\?")
_CLAUSE_END = re.compile(r"[.,;:!—–]\s|\s-+\s")
_LONGEST_CHATTER_CHARS = 160

# A short comment that is nearer to one of these than to any of the requests is chatter too.
CHATTER = (
    "Thanks a lot for taking care of this!",
    "Thank you for adding this, it is very helpful.",
    "Nice work, this is much cleaner than before.",
    "I really like this approach, great improvement.",
    "Looks good to me, happy to approve.",
    "Good catch, I had not noticed that.",
    "Done, I fixed it in the latest commit.",
    "Will do, I will address it in a follow-up pull request.",
    "You are right, that makes sense to me.",
    "Ah I see, never mind, ignore my comment.",
    "Sorry for the late reply, I was away.",
    "Could you take another look when you have time?",
    "Same comment as above applies here.",
    "Not a blocker, fine to merge either way.",
)
# What reviews ask for anywhere. Their mean is also what vectors are centred on while a repository has few comments.
REQUESTS = (
    "Please add a test that covers this case.",
    "Can we give this variable a more descriptive name?",
    "This error is swallowed; return it with some context.",
    "This value may be null here, so check it first.",
    "Move this duplicated logic into a shared helper.",
    "The documentation should mention the new option.",
    "This needs a lock, or two threads will race.",
    "Use a constant instead of the magic number.",
    "That query runs once for every row, which is slow.",
    "Pin the version of this dependency.",
    "Log this at debug level, and leave out the token.",
    "This breaks existing callers of the public API.",
    "Remove the unused import.",
    "Close the file when you are done with it.",
    "Validate the user's input before using it.",
    "Return early to avoid the nesting.",
    "Add a type annotation rather than casting.",
    "The timeout should be configurable.",
    "This string must be translated.",
    "The migration has to be reversible.",
    "Add an entry to the changelog.",
    "Fix the typo and the indentation.",
    "Explain in a comment why this is needed.",
    "Do not commit generated files.",
)


def prose(text: str) -> str:
    """The comment on one line, without its code blocks."""
    return " ".join(_NOISE.sub(" ", _FENCED.sub(" ", text)).split())


def with_code(text: str) -> str:
    return " ".join(_FENCE.sub(" ", _NOISE.sub(" ", text)).split())


def telling_words(text: str) -> dict[str, float]:
    return {word: 1 + math.log(count) for word, count in count_words(text).items() if word not in _FILLERS}


def _is_pleasantry(clause: str) -> bool:
    if _PRAISE.match(clause) and not _RESERVATION.search(clause) and not _ASKING.search(clause):
        return True
    return all(word in _SMALL_TALK or (len(word) < 2 and not _UNSPACED.match(word)) for word in _WORD.findall(clause))


def says_nothing(text: str) -> bool:
    """Whether each of its clauses is praise, thanks or other small talk."""
    said = _COURTESIES.sub(" ", _COMMIT.sub(" ", with_code(text).lower().replace("’", "'")))
    return all(map(_is_pleasantry, _CLAUSE_END.split(_POINTER.sub(" ", said))))


def is_worded_as_request(text: str) -> bool:
    return bool(_ASKING.search(prose(text).lower().replace("’", "'")))


def may_be_chatter(text: str) -> bool:
    return len(prose(text)) <= _LONGEST_CHATTER_CHARS and "`" not in text
