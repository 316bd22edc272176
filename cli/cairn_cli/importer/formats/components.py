"""What a component or a shortcode tells a reader about the text inside it: its tab, its kind of advice, its platform.

One that Cairn does not know keeps its name and its properties, since they may reverse what the text means.
"""

import re
from dataclasses import dataclass, field

# These only arrange or decorate.
_LAYOUT = re.compile(
    r"\w*(?:tabs|group|grid|container|wrapper|layout|provider|link|button|image|icon|list)|tabpane|steps|cards|columns?"
    r"|row|col|frame|fragment|div|span|section|box|flex|stack|center|figure|img|filetree|tree|kbd|highlight|tooltip|text"
    r"|code|codeblock|browseronly|for|capture|block|macro|with|filter|markdown|rawhtml"
)
# Their title says it all.
_TITLED = re.compile(
    r"\w*(?:tab|tabitem|tabpanel|tabscontent|card)|step|accordion\w*|details|expand\w*|collaps\w*|tile"
)
# Their kind is a property.
_CALLOUT = re.compile(r"callout|aside|admonition|alert|hint|notice|banner")
_KIND = ("type", "variant", "kind", "style", "color", "severity")
_TITLE = ("title", "label", "tabname", "header", "heading", "summary", "caption", "text", "alt")
_PRESENTATION = re.compile(
    r"class\w*|style|icon\w*|color|width|height|size|shape|cols|id|key|ref|src|img|slot|as|open|defaultopen|client:\w+"
)
_PROPERTY = re.compile(
    r"""(?:(?P<name>[\w:-]{1,40}+)\s?=\s?)?"""
    r"""(?:"(?P<double>[^"]*+)"|'(?P<single>[^']*+)'|\{(?P<code>(?:[^{}]++|\{[^{}]*+\})*+)\}|(?P<bare>[^\s"'{}=]++))"""
)
_NOT_TEXT = re.compile(r"=>|[<{(]")
_MAX_VALUE_CHARS = 300


def _properties(written: str) -> tuple[dict[str, str], list[str]]:
    """Returns a tag's named properties, and its unnamed ones."""
    named, others = {}, []
    for found in _PROPERTY.finditer(written):
        value = " ".join(found[found.lastgroup or 0].split())[:_MAX_VALUE_CHARS]
        if found["code"]:
            value = "" if _NOT_TEXT.search(value) else re.sub(r"""[]["'`]""", "", value).strip(" ,")
        if not value.strip("/,"):
            continue
        if found["name"]:
            named[found["name"].lower()] = value
        else:
            others.append(value)
    return named, others


def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def _take(properties: dict[str, str], names: tuple[str, ...]) -> str:
    return next((properties.pop(name) for name in names if name in properties), "")


@dataclass
class _Open:
    name: str
    start: int
    is_labelled: bool
    tab_names: list[str] = field(default_factory=list)  # Nextra lists them on the group


class Components:
    """Tracks the open components of one page, from top to bottom."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._open: list[_Open] = []

    def label(self, name: str, written: str) -> str:
        plain, (properties, bare) = _plain_name(name), _properties(written)
        title, address = _take(properties, _TITLE), _take(properties, ("href", "to", "url"))
        said = [_take(properties, ("description", "content"))]
        if _TITLED.fullmatch(plain):
            listed = self._open[-1].tab_names if self._open else []
            first = listed.pop(0) if listed else ""
            title = title or _take(properties, ("name", "value", "lang", "language", "id")) or first or " ".join(bare)
        if title and address:
            title = f"[{title}]({address})"
        if not (_TITLED.fullmatch(plain) or _LAYOUT.fullmatch(plain)):
            if _CALLOUT.fullmatch(plain):
                name = (
                    _take(properties, _KIND) or (bare.pop(0) if bare else "") or ("" if title else name)
                ).capitalize()
            facts = [f"{key}: {value}" for key, value in properties.items() if not _PRESENTATION.fullmatch(key)]
            facts += [word for word in bare if not _PRESENTATION.fullmatch(word.lower())]
            head = f"{name} ({', '.join(facts)})".strip() if facts else name
            title = f"{head}: {title}" if head and title else title or f"{head}:"
        return " ".join(filter(None, [title and f"**{title}**", *said]))

    def opened(self, name: str, written: str, end: int) -> str:
        """`end` is where the tag ends."""
        label = self.label(name, written)
        tab_names = _properties(written)[0].get("items", "").split(",") if "items" in written else []
        self._open.append(_Open(name, end, bool(label), list(map(str.strip, tab_names))))
        return label and label + ("" if self._text.startswith(("\n", " "), end) else " ")

    def closed(self, name: str, start: int, end: int) -> str:
        """Returns an end mark if the text that follows would otherwise seem to be inside the component."""
        if not (self._open and self._open[-1].name == name):
            return ""
        opened, plain = self._open.pop(), _plain_name(name)
        is_long = bool(re.compile(r"\S[ \t]*+\n\s*?\n\s*+\S").search(self._text, opened.start, start))
        needs_mark = plain.endswith(("tabs", "tabpane")) or (
            is_long and opened.is_labelled and not _TITLED.fullmatch(plain)
        )
        is_evident = re.compile(rf"\s*+(?:\Z|#|</|<{re.escape(name)}\b)").match(self._text, end)
        return f"[end of {name}]" if needs_mark and not is_evident else ""
