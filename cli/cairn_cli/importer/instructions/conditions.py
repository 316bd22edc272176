"""Where and when a rule file applies."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import bracex

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.importer.instructions.agent_files import TOOL_FOLDERS
from cairn_client.files import repository_of

_GLOB_KEYS = ("globs", "paths", "applyto", "filematchpattern")
_WHEN_KEYS = ("trigger", "inclusion", "type", "apply")
KEYS = (*_GLOB_KEYS, *_WHEN_KEYS, "alwaysapply")
_MAX_ANCHORS = 20


@dataclass(frozen=True)
class Condition:
    anchors: list[str]
    sentence: str  # what the anchors alone would not tell a reader
    is_on_request: bool = False  # its own tool does not load it into every session


def _home(path: Path) -> PurePosixPath:
    """The folder that the file governs, from the top of its repository."""
    folders = path.parent.relative_to(root).parts if (root := repository_of(path.parent)) else ()
    return PurePosixPath(*folders[: next((n for n, name in enumerate(folders) if name in TOOL_FOLDERS), None)])


def _anchors(globs: list[str], home: PurePosixPath, is_from_top: bool) -> list[str]:
    """Turns a rule's globs into anchors, and `folder/**` into the folder. Empty if anchors cannot express them."""
    try:
        patterns = [one for glob in globs if glob[0] != "!" for one in bracex.expand(glob[:500], limit=_MAX_ANCHORS)]
    except bracex.ExpansionLimitException:
        return []
    anchors = []
    for pattern in (pattern.strip().replace("\\", "/") for pattern in patterns):
        if "/" not in pattern and "*" in pattern and home.parts and not is_from_top:
            pattern = f"**/{pattern}"
        if ".." not in (place := home / re.sub(r"(?:^|/)\*\*(?:/\*+)?/?$", "", pattern).lstrip("/")).parts:
            anchors.append(str(place))
    return list(dict.fromkeys(anchors)) if len(set(anchors)) <= _MAX_ANCHORS else []


def condition(path: Path, front: FrontMatter) -> Condition:
    home, when = _home(path), " ".join(map(front.text, _WHEN_KEYS)).lower()
    everywhere = [str(home)] if home.parts else []
    if front.text("alwaysapply").lower() == "true" or "always" in when:
        return Condition(everywhere, "")
    key = next((key for key in _GLOB_KEYS if front.items(key)), "")
    globs = [glob for item in front.items(key) for glob in re.findall(r"(?:\{[^{}]*+\}|[^,])++", item)]
    if globs := [glob.strip() for glob in globs if glob.strip()]:
        anchors = _anchors(globs, home, is_from_top=key == "paths")
        if "." in anchors:
            return Condition([], "")
        says_all = anchors and not re.search(r"[*?\[]", "".join(anchors)) and not any(g[0] == "!" for g in globs)
        named = ", ".join(f"not `{glob[1:]}`" if glob[0] == "!" else f"`{glob}`" for glob in globs)
        return Condition(anchors or everywhere, "" if says_all else f"Applies to {named}.")
    is_on_demand = front.text("alwaysapply").lower() == "false" or re.search("model|agent|auto|manual", when)
    if is_on_demand and front.text("description") and "manual" not in when:
        return Condition(everywhere, f"Applies when relevant: {front.text('description')}", True)
    if is_on_demand:
        return Condition(everywhere, "Applies only when asked for.", True)
    if mode := re.search(r"/\.(?:roo|kilocode|cline)/?rules-([\w-]+)", path.as_posix()):
        return Condition(everywhere, f"Applies in the `{mode[1]}` mode.")
    return Condition(everywhere, "")
