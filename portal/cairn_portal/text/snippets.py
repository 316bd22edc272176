"""A snippet without its markup. It may have been cut from code, so only unmistakable markup is removed."""

import re

_RULES_AND_FENCES = re.compile(r"^ *(?:(?:```|~~~)[\w+-]*|[-=|: ]{3,})$", re.MULTILINE)
_HEADING = re.compile(r" *#{1,6} .*\w$")
_LINE_MARKS = re.compile(r"^ *(?:(?:#{1,6}|>|[-*+]) +)+")
_CODE = r"(?P<ticks>`{1,3})(?P<code>[^`]+)(?P=ticks)"
_LINK = r"(?<![\w\])])!?\[(?P<label>[^\[\]]+)\]\([^()]*\)"
# Two underscores are more often a name, as in __init__, than bold type.
_STRESS = r"(?<![^\s(\"])(?P<mark>\*{1,3}|~~|_)(?P<stressed>(?:[^\W_]|[`\[])[^*~]*?)(?<![\s_])(?P=mark)(?![.,]?[\w/*])"
_INLINE = re.compile(f"{_CODE}|{_LINK}|{_STRESS}")


def _words(markup: re.Match[str]) -> str:
    return markup["code"] or _INLINE.sub(_words, markup["label"] or markup["stressed"])


def _is_row(line: str) -> bool:
    return line.strip().startswith("|") or line.strip().endswith(" |")


def plain(snippet: str) -> str:
    lines = _RULES_AND_FENCES.sub("", snippet).splitlines()
    shown = []
    for line in lines:
        text = re.sub(r"(?<!\S)\|(?!\S)|^\||\|$", "·", line).strip(" ·") if _is_row(line) else line
        shown.append(_INLINE.sub(_words, _LINE_MARKS.sub("", text)).strip() + ":" * bool(_HEADING.match(line)))
    return (" · " if any(map(_is_row, lines)) else " ").join(filter(None, shown))
