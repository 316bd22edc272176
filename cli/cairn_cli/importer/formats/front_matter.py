"""Front matter as people write it. Values are text, as written.

PyYAML reads quoted values, block scalars and quoted lists, one key at a time. It is not given the whole block, which
is often not YAML (`globs: *.ts`), or is YAML that means something else (`title: Fix #12`, `tags: #ci #db`).
"""

import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

_BLOCK = re.compile(
    r"\s*+(?:---++|(\+\+\+))[ \t]*+\n((?:.*+\n)*?)(?(1)\+\+\+|(?:---++|\.\.\.))[ \t]*+$\n?", re.MULTILINE
)
_KEY = re.compile(r"""^["']?([^\W\d][\w -]{0,60}?)["']?[ \t]*+[:=]""", re.MULTILINE)
_COMMENT = re.compile(r"^#.*$|[ \t]#[ \t].*$", re.MULTILINE)
_ITEM = re.compile(r"""\s*+(?:"((?:[^"\\]|\\.)*+)"|'([^']*+)'|((?:\{[^{}]*+\}|[^,])++))""")
_NOTHING = re.compile(r"~|null|Null|NULL|None|\[ ?\]|\{ ?\}")  # as YAML, JSON and Python's templates write it
_NO_ITEMS = re.compile(r"none|nil|undefined|false|n/a|-", re.IGNORECASE)
_MAX_CHARS = 600_000  # an export lists up to 200 files, and a task's 100 notes
_MAX_BRACKETS = 200
_DEEP_NESTING = re.compile(r"(?:[\[{][^\[\]{}]*+){200}")


class _ItemLoader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> str:
        """A blank for an unquoted null. Only a comment, as in `- #clay`, gives an empty text."""
        return " " if not node.style and _NOTHING.fullmatch(node.value) else str(node.value)


def _yaml(written: str) -> Any:
    """Strings, lists and mappings only; None where it is not YAML."""
    with suppress(yaml.YAMLError, RecursionError):
        if written.count("[") + written.count("{") <= _MAX_BRACKETS:  # deep nesting costs the parser quadratic time
            return yaml.load("key: " + written.strip(" \t"), _ItemLoader)["key"]
    return None


def _scalar(written: str) -> str:
    if simple := re.fullmatch(r"""\s*+(?:"([^"\\\n]*+)"|'([^'\n]*+)')\s*+""", written):
        return (simple[1] or simple[2] or "").strip()
    if written.lstrip().startswith(("'", '"', "|", ">")) and isinstance(value := _yaml(written), str):
        return value.strip()
    plain = " ".join(_COMMENT.sub("", written).split())
    return "" if _NOTHING.fullmatch(plain) else plain


def _key(name: str) -> str:
    return name.lower().replace(" ", "_").replace("-", "_")


class FrontMatter:
    """Each key is read by itself, so that one broken value spoils no other."""

    def __init__(self, block: str = "") -> None:
        pieces = _KEY.split(textwrap.dedent(block)) if block else []
        self._written = dict(zip(map(_key, pieces[1::2]), pieces[2::2], strict=True))

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> "FrontMatter":
        """From another markup's fields."""
        front = cls()
        front._written = {_key(name): f" {value}" for name, value in fields.items()}
        return front

    def __contains__(self, key: str) -> bool:
        return key in self._written

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __or__(self, later: "FrontMatter") -> "FrontMatter":
        return FrontMatter.of(self._written | later._written)

    def written(self, key: str) -> str:
        return self._written.get(key, "")

    def text(self, key: str) -> str:
        return _scalar(self._written[key]) if key in self._written else ""

    def items(self, key: str) -> list[str]:
        """From a list, or from text with commas. A comma in braces or in a list's quotes divides nothing."""
        written = self._written.get(key, "")
        values = _yaml(written.replace("\n\t", "\n  ")) if re.search("['\"]", written) else None
        if isinstance(values, list) and all(value and isinstance(value, str) for value in values):
            return [value.strip() for value in values if value.strip()]
        if not (written := _COMMENT.sub("", written).strip()) or _NO_ITEMS.fullmatch(written):
            return []
        if re.match(r"-\s", written):
            values = [_scalar(" " + item) for item in re.split(r"(?m)^[ \t]*+-(?=\s|$)", written)]
        else:
            text = written[1:-1] if written[0] + written[-1] == "[]" else self.text(key).removeprefix("[")
            items = (item for item in _ITEM.findall(text) if not _NOTHING.fullmatch(item[2].strip()))
            values = ["".join(item).strip().strip("'\"") for item in items]
        return [value for value in values if value]

    def nested(self, key: str) -> object:
        """Lists, mappings and texts. None where it is not YAML."""
        written = self._written.get(key, "")
        with suppress(yaml.YAMLError, RecursionError):
            if not _DEEP_NESTING.search(written):
                return yaml.load(f"key: {written}", yaml.BaseLoader)["key"]
        return None

    def records(self, key: str) -> list[dict[str, Any]] | None:
        """From a list of mappings. None for anything else."""
        found = self.nested(key)
        return found if isinstance(found, list) and all(isinstance(item, dict) for item in found) else None

    def inside(self, key: str) -> "FrontMatter":
        written = self._written.get(key, "")
        is_inline = written.lstrip().startswith("{")
        return FrontMatter(re.sub(r"[{},]\s*", "\n", written.strip()) if is_inline else written)


def split(text: str) -> tuple[FrontMatter, str]:
    """The front matter, and all that follows it. Prose between two rules is not front matter."""
    if found := _BLOCK.match(text, endpos=_MAX_CHARS):
        lines = _COMMENT.sub("", textwrap.dedent(found[2])).strip()
        if _KEY.match(lines) or (not lines and "\n\n" not in found[2].strip()):
            return FrontMatter(found[2]), text[found.end() :]
    return FrontMatter(), text


def split_all(text: str) -> tuple[FrontMatter, str]:
    """Some tools put a block of their own above the author's, so a second one of nothing but fields counts too."""
    front, rest = split(text)
    second, after = split(rest)
    block = rest[: len(rest) - len(after)].strip().split("\n")[1:-1]
    if list(second) and all(re.match(r"[a-z][\w-]* ?[:=]|[\s#-]|$", line) for line in block):
        return front | second, after
    return front, rest


def is_unclosed(text: str) -> bool:
    """Of a text that `split` found no front matter in."""
    return bool(re.match(r"\s*+---[ \t]*+\n[a-z][\w-]*+:", text))
