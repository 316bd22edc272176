"""Finds the line of a command's output that names the error. It goes by the line's shape, in any language."""

import re
from itertools import pairwise

_LINES = 200  # from each end of the output
_LINE_CHARS = 500
_LABELS = (
    "error|fatal|panic|fehler|schwerwiegend|erreur|errore|erro|fout|fel|błąd|chyba|hata|lỗi|ошибка|помилка"
    "|エラー|错误|錯誤|오류"
)
_EXCEPTION = r"\b(?:[A-Z][A-Za-z\d]*)?(?:Error|Exception)(?: \[\w+\])?: +\S"
_LABELLED = rf"(?i:(?<![a-z_'\"-])(?:{_LABELS}))(?:\[\w+\]| [A-Z]+\d+)?\s?[:：]\s*\S|\b(?:ERROR|FATAL)\]? +\S"
_MARGIN = r"(?:E|npm (?:error|ERR!)) +"  # pytest and npm put it before each line of an error
_PLACE = r"(?:\S+: )?(?:[^\s:]+ )?(?:\S*[:(])?\d+(?:,\d+)?\)?\s?: +"  # `a.c:3:1: `, or `bash: line 1: `
_DIAGNOSTIC = r"[a-z./]\S*\s?: +\S|\S+:\d+\s?: +\S"  # Unix tools start with their name, or with a place
_FAILURE_WORDS = (
    "error|errors|exception|failed|failure|fatal|panic|panicked|denied|refused|not found|no such|cannot|can't"
    "|could not|unable"
)
_SIGNS_OF_FAILURE = rf"(?i)(?<![\w/-])(?:{_FAILURE_WORDS})\b(?![./-]\w)"
# Every line that `looks_failed` looks for holds one of these, in lower case.
_HINTS_OF_FAILURE = f"{_LABELS}|{_FAILURE_WORDS}|fail|traceback|***|npm err|\ne ".split("|")
_SIGNS_OF_SUCCESS = r"(?i)\b(?:0|no) (?:errors?|fail)|\b(?:ok|passed)\b|(?:errors?|fail\w+):? 0\b"
_FAILED_TESTS = r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL"
# Advice, and what a tool adds to every failure of the one that it ran.
_BESIDE_THE_POINT = (
    r"(?i:^(?:\S+ ){0,2}\w*(?:warning|warn|note|hint|help|usage|info|debug)\]?[: ])"
    r"|(?i:exit(?:ed with)? (?:code|status))|\*\*\* \[|could not compile|aborting due|subprocess-exited|exiting now"
    r"|complete log of|Build failed with|^npm \S+ (?:code|errno|syscall|path|command|signal) "
    r"|^(?:Traceback|FAILED |ERROR \S+(?:$|\.py\b)|Process Group PGID|Wall time|[=_!]{3}|\s+at |[\s\d]*\||>)"
)


def _lines(output: str) -> list[str]:
    lines = output.splitlines()
    del lines[_LINES:-_LINES]
    return [line for whole in lines if (line := whole[:_LINE_CHARS].rstrip())]


def _from_mark(mark: str, lines: list[str]) -> list[str]:
    """The lines that hold the mark, from the mark on. What comes before it is a time, a place or a program."""
    return [line[found.start() :] for line in lines if (found := re.search(mark, line))]


def _marked(lines: list[str]) -> list[str]:
    """Of several exceptions the last is the one that counts, and of a compiler's errors the first."""
    return (
        _from_mark(_EXCEPTION, lines)[::-1]
        or [line[found.end() :] for line in lines if (found := re.match(_MARGIN, line))]
        or _from_mark(_LABELLED, lines)
    )


def _to_the_point(lines: list[str]) -> list[str]:
    return [line for line in lines if not re.search(_BESIDE_THE_POINT, line)]


def error_lines(output: str) -> list[str]:
    """Of a command that failed. The most likely comes first."""
    every_line = _lines(output)
    if marked := _marked(lines := _to_the_point(every_line)):
        return [line for line in marked if not line.startswith("assert ")]  # two values name no error
    if any(re.search(_FAILED_TESTS, line) for line in every_line):
        # What pytest itself has to say stands under a test's heading, without a margin.
        return [
            line for above, line in pairwise(every_line) if above.startswith("___") and re.match(r"\S+ \w+ \w+ ", line)
        ]
    lines = [line for line in lines[::-1] if not (line[0].isspace() or line.endswith(":"))]
    found = (
        [line for line in lines if re.match(_DIAGNOSTIC, line)]
        or [line for line in lines if re.search(_SIGNS_OF_FAILURE, line)]
        or [line for line in lines if re.match(r"\S+\s?[:：]", line)]
        or lines[:1]
    )
    return [re.sub(f"^{_PLACE}", "", line) for line in found]


def looks_failed(output: str) -> bool:
    """Where no exit status says. A summary such as "0 failed" is no failure."""
    if not (every_line := _lines(output)):
        return False
    # Most output is of commands that passed, and the patterns below take a hook several milliseconds to compile.
    text = "\n".join(["", *every_line]).lower()
    if every_line[-1].count(": ") < 2 and not any(hint in text for hint in _HINTS_OF_FAILURE):
        return False
    lines = _to_the_point(every_line)
    return bool(
        any(re.search(rf"{_FAILED_TESTS}|^\S+ \*\*\* |^Traceback | panicked at ", line) for line in every_line)
        or _marked(lines)
        or re.match(r"[a-z./]\S*: .+: \S", every_line[-1])
        or any(re.search(_SIGNS_OF_FAILURE, line) and not re.search(_SIGNS_OF_SUCCESS, line) for line in lines[-3:])
    )
