"""Sphinx's roles and directives, in reStructuredText or MyST. None is run: each shows its arguments and its content."""

import re
import textwrap
from collections.abc import Callable

from markupsafe import escape

from cairn_portal.text.reading import Writer, callout

_OPTIONS = re.compile(r"(?::[\w -]+:(?: .*)?(?:\n +\S.*)*(?:\n|\Z))*")
_TITLED = re.compile(r"(?s)(.*\S)\s*<([^<>]+)>")
_CODE = ("code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "ipython", "math", "mermaid", "raw")
_UNSEEN = ("currentmodule", "module", "highlight", "index", "role", "default-role", "default-domain", "tabularcolumns")
_LABELS = {"versionadded": "Added in version", "versionchanged": "Changed in version", "seealso": "See also"}
_LABELS |= {"deprecated": "Deprecated since version", "versionremoved": "Removed in version", "todo": "To do"}
_LABELS |= dict.fromkeys(("admonition", "tab", "group-tab", "tab-item", "dropdown", "card", "grid-item-card"), "")
_LAYOUT = ("tabs", "tab-set", "grid", "grid-item", "glossary", "hlist", "rst-class", "cssclass")
_PLAIN_ROLES = ("term", "abbr", "dfn", "guilabel", "menuselection")
_ADVICE = ("seealso", "note", "tip", "hint", "important", "attention", "caution", "warning", "danger", "error")


def code_block(text: str) -> str:
    return f"<pre><code>{escape(text)}</code></pre>"


def role(name: str, text: str, writer: Writer) -> str:
    titled = _TITLED.fullmatch(text)
    words, target = titled.groups() if titled else ("", text)
    if name in ("doc", "ref", "download"):
        address = " ".join(target.split()) + writer.suffix * (name == "doc" and "://" not in target)
        link = writer.links.to(address, "ref" if name == "ref" else "path")
        writer.spend(len(link.title))
        return f"{writer.opening(link.url)}{escape(words or link.title or target)}</a>"
    words = words or (target[1:].rpartition(".")[2] if target.startswith("~") else target.lstrip(".!"))
    tag = "em" if name in _PLAIN_ROLES else "kbd" if name == "kbd" else "code"
    return f"<{tag}>{escape(text if name in ('file', 'samp', 'command') else words)}</{tag}>"


def _directive(name: str, arguments: str, content: str, writer: Writer, render: Callable[[str], str]) -> str:
    if name in _CODE:
        return code_block(content)
    if name == "toctree":
        entries = filter(None, map(str.strip, content.split("\n")))
        return "<ul>" + "".join(f"<li>{role('doc', entry, writer)}</li>" for entry in entries) + "</ul>"
    if name in _LAYOUT or name in _UNSEEN:
        return render(content) if content and name != "index" else ""
    if name in ("image", "figure"):
        return f"<p>{writer.image(arguments, '')}</p>{render(content)}"
    if name in _ADVICE:
        arguments, content = "", f"{arguments}\n{content}"
    inside = render(content) if content else ""
    if name in _LABELS or name in _ADVICE:
        title = f"{_LABELS.get(name, name.capitalize())} {arguments}".strip().replace("`", "")
        return f"{callout(name, escape(title))}{inside}</div>"
    term = f"<em>{escape(name.removeprefix('py:'))}</em> " + (arguments and f"<code>{escape(arguments)}</code>")
    return f"<dl><dt>{term}</dt><dd>{inside}</dd></dl>"


def directive(name: str, arguments: str, block: str, writer: Writer, render: Callable[[str], str]) -> str:
    """The block has its options and its content, which `render` makes HTML of."""
    block = textwrap.dedent(block)
    options = found[0] if (found := _OPTIONS.match(block)) else ""
    caption = "".join(re.findall(r"(?m)^:caption: (.*)", options)).replace("`", "")
    html = _directive(name.lower(), arguments.strip(), block[len(options) :].strip("\n"), writer, render)
    return (caption and f'<p class="callout-title">{escape(caption)}</p>') + html
