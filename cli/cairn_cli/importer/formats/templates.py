"""A templated page's text without its tags: ERB, Liquid, Jinja, Hugo's shortcodes and MDX. Nothing is executed.

A tag leaves behind what it says to a reader: a value from the front matter, a link, a condition, a quoted sentence.
"""

import re
from itertools import islice

from cairn_cli.importer.formats import markdown
from cairn_cli.importer.formats.components import Components
from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.formats.page import INCLUDES_LEFT_OUT, TEMPLATE_SUFFIXES, Page

# No tag's inside may hold its own opening, so a text full of unclosed ones is still read in one pass.
_ERB = r"<%%|<%(?P<erb>(?:[^%<]++|%(?!>)|<(?!%))*+)%>"
_CURLY = (
    r"\{\{[<%](?P<shortcode>(?:[^{}>%]++|\{(?!\{)|\}|[>%](?!\}\}))*+)[>%]\}\}"
    r"|\{%(?P<statement>(?:[^%{]++|%(?!\})|\{(?!%))*+)%\}"
    r"|(?<!\$)\{\{(?P<value>[^{}]*+)\}\}"
)
_JSX = (
    r"^(?P<module>import\s(?:[^'\"\n]|\n(?=[ \t}])){0,1000}+(?:(?<=from )|(?<=import ))['\"].*+"
    r"|export (?:const|let|default|function|\{).*+(?:\n.++)*+)$"
    r"|\{(?P<field>(?:front[mM]atter|meta|props)\.[\w.]++)\}"
    r"""|(?<![={$])\{(?P<string>"[^"\n\\]{1,300}+"|'[^'\n\\]{1,300}+')\}"""
    r"|</?(?P<component>[A-Z][\w.]*+)(?P<properties>(?:\s(?:[^<>{}\"]++|\"[^\"<]*+\"|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+)?)/?>"
)
_DOCUSAURUS = re.compile(r"^import .{1,200} from ['\"]@(?:theme|site|docusaurus)/", re.MULTILINE)  # its .md is MDX
_MKDOCS_SNIPPET = "--8<--"
_QUOTED = re.compile(r"""(?:([\w-]{1,30})\s?[=:]\s?)?(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')""")
_OWN_FIELD = re.compile(
    r"(?:current_page\.data|page(?:\.meta)?|\$?frontmatter|meta|props|\.params|(?=\.))\.(\w+)", re.IGNORECASE
)
_NAME = re.compile(r"[.$@]?[^\W\d][\w.-]*")
_CONDITION = re.compile(r"(?:if\w*|unless|elsif|elif|else|when)\b")
_INCLUDE = re.compile(r"(?:include\w*|partial|render|readfile|import)\b")
_SAID_TO_READER = ("title", "label", "text", "caption", "summary", "alt", "content", "description", "name", "header")
_MAX_TAGS = 2000
_MAX_TAG_CHARS = 4000


class _Reader:
    def __init__(self, front: FrontMatter, is_template: bool, text: str) -> None:
        self._front, self._is_template = front, is_template
        self._blocks = set(re.findall(r"\{(?:\{[<%] */ *|%-? *(?:end|/))([\w-]+)", text))  # tags that wrap text
        self._blocks |= set(re.findall(r"</([A-Z][\w.]*+)", text))
        self._components = Components(text)
        self._open_conditions = 0
        self.is_incomplete = False
        self.has_includes = False

    def _own(self, name: str) -> str:
        found = _OWN_FIELD.fullmatch(name)
        return self._front.text((found[1] if found else name).lower())[:500]

    def _words_in(self, code: str) -> str:
        said = [
            text
            for name, double, single in _QUOTED.findall(code)
            if (text := double or single) and (name in _SAID_TO_READER if name else " " in text)
        ]
        return re.sub(r"\\(['\"])", r"\1", " ".join(said))

    def value(self, code: str) -> str:
        name = code.partition("|")[0].strip()
        if own := self._own(name):
            return own
        quoted = [double or single for _, double, single in _QUOTED.findall(code)]
        if name in ("site.baseurl", "site.url"):
            return ""
        if quoted and name.startswith(("'", '"')):
            return str(quoted[0])
        if code.startswith("link_to") and len(quoted) > 1:
            return f"[{quoted[0]}]({quoted[1]})"
        if not _NAME.fullmatch(name):
            return self.statement(code)
        self.is_incomplete = True
        return f"[{name.lstrip('.$@')}]"

    def statement(self, code: str) -> str:
        word, _, rest = code.partition(" ")
        if _CONDITION.match(code):
            self._open_conditions += word.startswith(("if", "unless"))
            return f"[{' '.join(code.split())}]"
        if word in ("end", "endif", "endunless") and self._open_conditions:
            self._open_conditions -= 1
            return "[end if]"
        if word in ("link", "post_url", "ref", "relref"):
            return rest.strip(" \"'")
        if word == "param":
            return self.value(rest.strip(" \"'"))
        self.has_includes |= bool(_INCLUDE.match(code))
        if word in ("assign", "set") or word.startswith(("/", "end")):
            return ""
        words = self._words_in(code)
        self.is_incomplete |= not words and word not in self._blocks
        return words

    def _tag(self, code: str, tag: re.Match[str]) -> str:
        word, rest = [*code.split(maxsplit=1), "", ""][:2]
        if word in self._blocks and not _CONDITION.match(code) and not code.endswith("/"):
            return self._components.opened(word, rest, tag.end())
        closed = re.sub(r"^(?:end|/ *)", "", code)
        if closed != code and closed in self._blocks and not _CONDITION.match(closed):
            return self._components.closed(closed, *tag.span())
        return self.statement(code)

    def _component(self, tag: re.Match[str], properties: str, written: str) -> str:
        name = tag["component"]
        if tag[0].startswith("</"):
            return self._components.closed(name, *tag.span())
        if tag[0].endswith("/>"):
            self.is_incomplete |= not self._words_in(properties)
            return self._components.label(name, properties).replace(":**", "**")
        return (
            self._components.opened(name, properties, tag.end())
            if name in self._blocks
            else written[slice(*tag.span())]
        )

    def left_by(self, tag: re.Match[str], written: str) -> str:
        def inside(group: str) -> str:
            return written[tag.start(group) : tag.end(group)][:_MAX_TAG_CHARS].replace("\xa0", " ").strip("-~ \t\n")

        match tag.lastgroup:
            case "erb":
                if (code := inside("erb")).startswith("="):
                    return self.value(code.lstrip("= \n"))
                return self.statement(code) if _CONDITION.match(code) or code == "end" else ""
            case "shortcode" | "statement":
                return self._tag(inside(tag.lastgroup), tag)
            case "string":
                return written[tag.start("string") + 1 : tag.end("string") - 1]
            case "field":
                return self.value(inside("field"))
            case "value":
                if (code := inside("value")).startswith("/*"):
                    return written[tag.start() : tag.end()]  # a comment, which goes with the others
                is_the_sites = re.match(r"(?:site|page|config)\.|['\"].*\| *\w+_url", code) or self._own(code)
                return self.value(code) if self._is_template or is_the_sites else written[tag.start() : tag.end()]
            case "properties":
                return self._component(tag, inside("properties"), written)
        return "<%" if tag[0] == "<%%" else ""


def _verbatim(tag: re.Match[str], text: str) -> tuple[str, int] | None:
    """What a block that holds no tags leaves, and where it ends. An open one runs to the end."""
    kind = tag.lastgroup or ""
    words = tag[kind].strip("- ").split() if kind in ("statement", "shortcode") else []
    if not words or words[0] not in ("raw", "comment", "highlight"):
        return None
    closing = re.compile(rf"\{{%-? *end{words[0]} *-?%\}}|\{{\{{[<%] */ *{words[0]} *[>%]\}}\}}|\Z")
    end = closing.search(text, tag.end())
    assert end
    inside = text[tag.end() : end.start()]
    if words[0] == "highlight":
        inside = markdown.fenced(re.sub(r"\{% ?(?:end)?raw ?%\}", "", inside).strip("\n"), "".join(words[1:2]))
    return "" if words[0] == "comment" and end[0] else inside, end.end()


def has_tags(html: str) -> bool:
    return bool(re.search(r"\{%|\{\{|<%|<\?php", re.sub(r"(?s)<(pre|code|script)\b.*?(?:</\1>|\Z)", "", html)))


def without_tags(front: FrontMatter, text: str, name: str) -> Page:
    """In a file not named as a template, code is left alone: there, tags are what the page is about."""
    name = name.lower()
    is_template = name.endswith(TEMPLATE_SUFFIXES)
    spaced = text.replace("\xa0", " ")
    has_its_keys = any(key in front for key in ("sidebar_label", "sidebar_position", "hide_title"))
    is_mdx = name.endswith(".mdx") or ("import " in spaced and (has_its_keys or bool(_DOCUSAURUS.search(spaced))))
    if name.endswith(".erb"):
        pattern, searched = _ERB, spaced
    elif is_mdx or "}}" in text or "%}" in text:
        pattern = f"{_JSX}|{_CURLY}" if is_mdx else _CURLY
        searched = markdown.with_code_hidden(spaced, indented_is_code=not is_mdx)
    else:
        return Page(front, text, [INCLUDES_LEFT_OUT] if _MKDOCS_SNIPPET in text else [])
    tags, reader, pieces, end = re.compile(pattern, re.MULTILINE), _Reader(front, is_template, text), [], 0
    for tag in islice(tags.finditer(searched), _MAX_TAGS):
        if tag.start() >= end:
            left, tag_end = _verbatim(tag, text) or (reader.left_by(tag, text), tag.end())
            pieces += [text[end : tag.start()], left or "\0"]
            end = tag_end
    # A line that held nothing but tags goes whole.
    body = re.sub(r"(?m)^[ \t]*+\0[\0 \t]*+(?:\n|\Z)", "", "".join(pieces) + text[end:])
    body = body.replace("\0", "")
    if list(front) and not name.endswith(".erb"):  # Jekyll's guard around an example, inside the code
        body = re.sub(r"(?m)^[ \t]*+\{%-? ?(?:end)?raw ?-?%\}[ \t]*+\n", "", body)
    warnings = []
    if reader.has_includes or _MKDOCS_SNIPPET in text:
        warnings.append(INCLUDES_LEFT_OUT)
    elif reader.is_incomplete:
        warnings.append("Its template is not run, so what that would compute is missing.")
    if len(pieces) == 2 * _MAX_TAGS or (pattern != _ERB and text.count("\n") > markdown.MAX_LINES):
        warnings.append(
            f"Template tags past the first {_MAX_TAGS:,}, or {markdown.MAX_LINES:,} lines, stay as written."
        )
    return Page(front, body, warnings)
