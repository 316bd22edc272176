"""An Agent Skill's `SKILL.md` as people write it, and what in its folder can act."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

import yaml

from cairn_core.attachments import LocalFile, as_text

SKILL_FILE = "SKILL.md"

_MAX_NAME_CHARS = 64
_MAX_DESCRIPTION_CHARS = 1024
_MAX_YAML_CHARS = 64_000
_MAX_BRACKETS = 200  # deep nesting costs the parser quadratic time
_FRONT_MATTER = re.compile(r"\A\ufeff?\s*+---[ \t]*+\n(.*?)^---[ \t]*+(?:\n|\Z)", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""^["']?([\w-]++)["']?[ \t]*+:""", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(?<![`\w])!`[^`]++`|(?:```|~~~)!\s*+[^\n]*+")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")
# These say what a skill is, or when to load it. Any other key may mean something to some client.
_HARMLESS_KEYS = {
    *("name", "description", "license", "compatibility", "metadata", "version", "author", "tags", "category"),
    *("when_to_use", "when-to-use", "argument-hint", "paths", "user-invocable", "disable-model-invocation"),
}
_MARKDOWN = (".md", ".markdown")
_PROGRAMS = {
    *(".py", ".pyc", ".sh", ".bash", ".zsh", ".fish", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php"),
    *(".lua", ".r", ".go", ".ps1", ".bat", ".cmd", ".vbs", ".exe", ".dll", ".so", ".jar", ".wasm", ".ipynb", ".mk"),
}
_PROGRAM_NAMES = ("makefile", "justfile", "dockerfile", "package.json")
_CLIENT_SETTINGS = ("hooks.json", ".mcp.json", "mcp.json", "plugin.json", "openai.yaml")


@dataclass(frozen=True)
class Skill:
    text: str  # all that follows the front matter
    keys: dict[str, str] = field(default_factory=dict)  # a list or a mapping is as it was written
    is_yaml: bool = False

    @property
    def name(self) -> str:
        return " ".join(self.keys.get("name", "").split())

    @property
    def description(self) -> str:
        return self.keys.get("description", "").strip()

    @property
    def body(self) -> str:
        """The body of the skill's memory: the description, then the text."""
        return "\n\n".join(filter(None, (self.description, self.text.strip())))


class Power(NamedTuple):
    kind: str  # script, allowed-tools, hooks, command or setting
    path: str
    detail: str = ""


def _with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _yaml_keys(block: str) -> dict[str, str] | None:
    if len(block) > _MAX_YAML_CHARS or block.count("[") + block.count("{") > _MAX_BRACKETS:
        return None
    with suppress(yaml.YAMLError, RecursionError, ValueError):
        if isinstance(root := yaml.compose(block, yaml.BaseLoader), yaml.MappingNode):
            return {_spelt(key, block): _spelt(value, block) for key, value in root.value}
    return None


def _spelt(node: yaml.Node, block: str) -> str:
    if isinstance(node, yaml.ScalarNode):  # JSON writes an emoji as two escapes, which YAML leaves apart
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace").replace("\0", "")
    return block[node.start_mark.index : node.end_mark.index].strip()


def read_skill(text: str) -> Skill:
    """Front matter that is not YAML, such as a description with a colon in it, is read a key at a time."""
    if not (found := _FRONT_MATTER.match(text := _with_lf(text))):
        return Skill(text.removeprefix("\ufeff"))
    block, rest = found[1], text[found.end() :]
    if (keys := _yaml_keys(block)) is not None:
        return Skill(rest, keys, is_yaml=True)
    keys, pieces = {}, _KEY.split(block[:_MAX_YAML_CHARS])
    for key, written in zip(pieces[1::2], pieces[2::2], strict=True):
        keys |= _yaml_keys(f"{key}:{written}") or {key: " ".join(written.split())}
    return Skill(rest, keys)


def rewritten(former: str, name: str, body: str) -> str:
    """A `SKILL.md` with this name and body, which keeps the other keys of the former one."""
    old, found = read_skill(former), _FRONT_MATTER.match(_with_lf(former))
    body = _with_lf(body).strip()
    if old.description and f"{body}\n\n".startswith(f"{old.description}\n\n"):
        description, text = old.description, body.removeprefix(old.description)
    else:
        description, _, text = body.partition("\n\n")
    block = found[1] if found else ""
    for key, value in (("description", description), ("name", name)):
        if value != getattr(old, key):
            others = re.sub(rf"""(?m)^["']?{key}["']?[ \t]*:.*\n(?:(?:[ \t].*)?\n)*""", "", block)
            block = f"{key}: {json.dumps(value, ensure_ascii=False)}\n{others}"
    return f"---\n{block}---\n\n{text.strip()}".rstrip() + "\n"


def folder_name(title: str) -> str:
    """The folder for a skill: its name if that is valid, or else a form of it that is safe on every system."""
    name = "-".join(re.findall(r"[^\W_]+", title.lower())).encode()[:200].decode(errors="ignore")
    name = name[:_MAX_NAME_CHARS].rstrip("-") or "skill"
    return f"{name}-skill" if _WINDOWS_DEVICE.fullmatch(name) else name


def problems(text: str) -> list[str]:
    """Why a client that follows the Agent Skills specification would not load this `SKILL.md`."""
    skill, found = read_skill(text), []
    if not skill.keys:
        return ["it has no front matter with a `name` and a `description`"]
    if not text.startswith("---"):
        found.append("a byte order mark or a blank line stands before its front matter")
    if not skill.is_yaml:
        found.append("its front matter is not valid YAML (a value with a colon needs quotes)")
    if not skill.name:
        found.append("it has no `name`")
    elif skill.name != folder_name(skill.name):
        found.append(f"its `name` is not up to {_MAX_NAME_CHARS} lower-case letters, digits and single hyphens")
    if not skill.description:
        found.append("it has no `description`")
    elif len(skill.description) > _MAX_DESCRIPTION_CHARS:
        found.append(f"its `description` has over {_MAX_DESCRIPTION_CHARS:,} characters")
    return found


def _markdown_powers(path: str, text: str) -> Iterator[Power]:
    if PurePosixPath(path).name.lower() == SKILL_FILE.lower():  # clients also load one in a folder below
        skill = read_skill(text)
        for key, value in skill.keys.items():
            if key not in _HARMLESS_KEYS:
                is_known = key in ("allowed-tools", "hooks")
                yield Power(key, path, value) if is_known else Power("setting", path, f"{key}: {value}")
        if not skill.is_yaml and text.lstrip("\ufeff \t\r\n").startswith("---"):
            yield Power("setting", path, "front matter that is not valid YAML, which each client reads its own way")
    for command in _INLINE_COMMAND.finditer(text):
        yield Power("command", path, command[0])


def powers(files: Iterable[LocalFile]) -> list[Power]:
    """Lists everything in a skill that can run, or can change what a client allows."""
    found = []
    for file in files:
        path = PurePosixPath(file.path.lower())
        is_program = (
            path.suffix in _PROGRAMS or path.name in _PROGRAM_NAMES or file.data.startswith((b"#!", b"\x7fELF"))
        )
        if file.executable or is_program or (path.parts[0] in ("scripts", "bin") and path.suffix not in _MARKDOWN):
            found.append(Power("script", file.path, "executable" if file.executable else ""))
        if path.name in _CLIENT_SETTINGS:
            found.append(Power("hooks" if path.name == "hooks.json" else "setting", file.path, "a client's settings"))
        if path.suffix in _MARKDOWN:
            found += _markdown_powers(file.path, file.data.decode(errors="replace"))
    return found


def is_only_text(files: Iterable[LocalFile]) -> bool:
    """Whether the skill is Markdown alone, with harmless keys and no inline command."""
    files = list(files)
    is_markdown = all(file.path.lower().endswith(_MARKDOWN) and as_text(file.data) is not None for file in files)
    return is_markdown and not powers(files)
