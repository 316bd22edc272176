"""A page's other names in Obsidian and Logseq. They are added to the body, where search can find them."""

import re
from pathlib import Path

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_core.text.page_links import page_name

_PROPERTIES = re.compile(r"\s*+(?:- )?(?:[ \t]*+[\w-]++:: .*+(?:\n|\Z))++")
_REDIRECT = re.compile(r"^\.{0,2}/|/$|\.html?$")  # Hugo's aliases are a page's former addresses
_VAULT_MARKS = (".obsidian", "logseq/config.edn")
_MAX_NAMES = 50


def logseq_properties(text: str) -> FrontMatter:
    """From the `name:: value` lines at the top of a page, which stay in its text."""
    block = found[0] if (found := _PROPERTIES.match(text, endpos=4000)) else ""
    fields = dict(re.findall(r"(?m)^[ \t-]*+(title|alias|tags):: (.*)", block))
    return FrontMatter.of({name: re.sub(r"\[\[|\]\]", "", value) for name, value in fields.items()})


def of(front: FrontMatter) -> list[str]:
    names = (name.strip("[]") for key in ("aliases", "alias") for name in front.items(key))
    return list(dict.fromkeys(filter(None, names)))[:_MAX_NAMES]


def with_names(path: Path, title: str, body: str, aliases: list[str]) -> str:
    """Appends the page's other names to its body. In a vault, the file's name is one of them."""
    names = [name for name in aliases if not _REDIRECT.search(name)]
    is_named_otherwise = page_name(path.stem) != title
    if is_named_otherwise and any((folder / mark).exists() for folder in path.parents for mark in _VAULT_MARKS):
        names.append(page_name(path.stem))
    said = f"{title}\n{body}".casefold()
    names = [
        name for name in dict.fromkeys(names) if not re.search(rf"(?<!\w){re.escape(name.casefold())}(?!\w)", said)
    ]
    return f"{body}\n\nAlso known as: {', '.join(names)}" if names else body
