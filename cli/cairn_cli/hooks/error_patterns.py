"""Makes the pattern of an `error` trigger: the line that names the error, without its paths, numbers and secrets.

The secret scanner is no part of the light client, and takes too long for a hook. So a word stays only if it reads as a
word or a name, and does not stand where a secret would.
"""

import os
import re

from cairn_cli.hooks.error_lines import error_lines
from cairn_core.scanning.secret_words import PASSWORD, SECRET_NOUN
from cairn_core.text.stop_words import STOP_WORDS

_ANY, _DIGITS = "\0", "\1"  # in a line, until it is escaped
_MAX_CHARS = 160  # escaped, it stays within a trigger's limit
_LEAST_BYTES = 9  # of letters, so that scripts with short words need fewer
_TRIES = 5

_INSIDE = r"[^\s'\"`‘’“”«»„「」（）()<>\[\],;、，：]"  # of a path or an address
_NAME = r"[A-Za-z\d_.@+~%À-ԯ-]"  # in scripts without spaces, a path ends where these do
_QUOTED = r"(?<![A-Za-z])['\"`‘“«»„「][^'\"`’“”«»」]*(?:['\"`’“”«»」]|$)"
_ENDINGS = "py|[cm]?[jt]sx?|c|cc|cpp|cs|rs|go|java|kt|rb|php|sh|sql|o|json|ya?ml|toml|xml|txt|csv|log|md|db"
_VALUES = (
    rf"[A-Za-z][A-Za-z\d+]*://[^\s'\"]+|(?<![^\s'\"])[^\s'\":]+:[^\s@]*+@[^\s'\"]+|{_NAME}+@[A-Za-z]{_NAME}*"
    rf"|(?<=[^=\s]=)(?!=)(?:{_QUOTED}|[^\s'\"]+)|(?<=\s-[pua]) ?[^\s'\"]+"  # settings and options
    r"|-----BEGIN.*|[A-Za-z][A-Za-z\d.-]*(?=:\d{2,5}\b)|\blocalhost\b"  # a key, and hosts
)
_PATH = (
    rf"(?<=['\"`])(?:[A-Z]:|~|\.*)[/\\][^'\"`]*(?=['\"`])"  # quoted, it may hold spaces
    rf"|(?:\b[A-Z]:)?{_NAME}*[/\\](?:{_INSIDE}*[/\\])?(?:{_INSIDE}*?\.[A-Za-z\d]{_NAME}*|{_NAME}+|{_INSIDE}*)"
    rf"|{_NAME}+\.(?:{_ENDINGS})(?![A-Za-z\d]|\.\w)"
)
_PACKAGE_OR_HEADER = r"@[\w.-]+/[\w.-]+|\w[\w-]*/[\w-]+\.h(?:pp)?"  # they are the same on every machine
_WORD = r"[A-Za-z\d](?:[A-Za-z\d_+~!#$%^&*-]*[A-Za-z\d])?"
_NOUN = (
    rf"(?i)(?<!unexpected )(?:{SECRET_NOUN}|(?![ -~])(?:{PASSWORD})|bearer|authorization|\bpin\b)(?:_[a-z_]*)?['\"]?"
)
_ERROR_CODE = r"[A-Z]{1,5}-?\d{3,5}"
_NAME_WITH_NUMBER = r"[a-z_-]{2,}\d{1,2}[a-z_-]*"  # psycopg2


def _own_values(branch: str) -> list[str]:
    """This machine's names and credentials, the longest first."""
    names = r"^(?:USER|LOGNAME)$|PASS|SECRET|TOKEN|KEY|CREDENTIAL"
    values = [branch, os.uname().nodename, *(value for name, value in os.environ.items() if re.search(names, name))]
    return sorted((value for value in values if len(value) > 2), key=len, reverse=True)


def _after_secret_noun(rest: str) -> str:
    """Drops what is quoted, what follows a colon, and the next two words, since any could be the secret."""
    rest = re.sub(r"([:：=]).*", rf"\1{_ANY}", re.sub(_QUOTED, _ANY, rest))

    def masked(word: re.Match[str]) -> str:
        is_prose = word[0] in STOP_WORDS or re.fullmatch(r"[a-z]+(?:ed|ing|tion|valid)\W?|not|[:：=]\0", word[0])
        return word[0] if is_prose else _ANY

    return re.sub(r"\S+", masked, rest, count=3 if re.match(r" (?:is|was|for) ", rest) else 2)


def _is_random(word: str) -> bool:
    parts = re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", word)
    is_choppy = len(parts) > 3 and not word.islower() and not word.isupper() and len(word) < 3.5 * len(parts)
    is_unreadable = any(len(part) > 19 or (len(part) > 11 and re.search("(?i)[^aeiouy]{6}", part)) for part in parts)
    return is_choppy or is_unreadable or bool(re.search("[~!#$%^&*+]", word.replace("++", "")))


def _masked_word(word: str, is_near_secret: bool) -> str:
    if not re.search(r"\d", word):
        return _ANY if _is_random(word) else word
    if is_near_secret or _is_random(word):
        return _ANY
    if re.fullmatch(_ERROR_CODE, word):
        return word
    return re.sub(r"\d+", _DIGITS, word) if re.fullmatch(_NAME_WITH_NUMBER, word) else _ANY


def _masked(line: str, branch: str) -> str:
    line = "".join(letter if letter.isprintable() else " " if letter.isspace() else _ANY for letter in line)
    for value in _own_values(branch):
        if value in line:
            line = re.sub(rf"(?<![A-Za-z]){re.escape(value)}(?![A-Za-z])", "0", line)  # a path around it stays whole
    line = re.sub(_VALUES, _ANY, line)
    line = re.sub(_PATH, lambda path: path[0] if re.fullmatch(_PACKAGE_OR_HEADER, path[0]) else _ANY, line)
    nouns = list(re.finditer(_NOUN, line))
    for noun in nouns[::-1]:
        line = line[: noun.end()] + _after_secret_noun(line[noun.end() :])
    return re.sub(_WORD, lambda word: _masked_word(word[0], bool(nouns)), line)


def _escaped(text: str) -> str:
    """Escapes the text for RE2. Gemini CLI would change < and >, so any character stands for them."""
    text = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
    return re.sub("  +", " +", re.sub("[<>]", ".", text)).replace(_DIGITS, r"\d+")


def _pattern(masked: str) -> str:
    """The line's pattern. Empty if so little is left that it would match other errors."""
    masked = re.sub(r"\0[^\w\x01]*\0", _ANY, masked.strip())
    if len(masked) > _MAX_CHARS:
        masked = masked[:_MAX_CHARS] + _ANY
    message = re.sub(r"^\W*\w+(?: \[\w+\])?\s?[:：]", "", masked)
    if len("".join(filter(str.isalpha, masked)).encode()) < _LEAST_BYTES or not re.search(r"\w\w", message):
        return ""
    kept = re.sub(r"^\W*\0\W*|(?: \W*)?\0\W*$", "", masked)
    # `npm: not found` must not match `pnpm: not found`.
    before, _, after = masked.partition(kept)
    start, end = (
        r"\b" * (edge.isascii() and edge.isalpha() and beside != _ANY)
        for edge, beside in ((kept[0], before[-1:]), (kept[-1], after[:1]))
    )
    if before and not after:  # without its subject, it would match longer messages too
        end = r"\s*$"
    return start + ".*".join(map(_escaped, kept.split(_ANY))) + end


def error_pattern(output: str, branch: str = "") -> str:
    """For the output of a command that failed. Empty where no line names an error."""
    return next(filter(None, (_pattern(_masked(line, branch)) for line in error_lines(output)[:_TRIES])), "")
