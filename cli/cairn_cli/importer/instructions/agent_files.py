"""Tells from a file's name and place what coding agents and code hosts use it for."""

import re
from contextlib import suppress
from pathlib import Path

from cairn_cli.importer.formats import front_matter
from cairn_client.files import BadFile, read_text, repository_of, with_lf

TOOL_FOLDERS = (
    *(".agent", ".agents", ".aiassistant", ".amazonq", ".augment", ".claude", ".cline", ".clinerules", ".codex"),
    *(".continue", ".cursor", ".gemini", ".github", ".gitlab", ".junie", ".kilocode", ".kiro", ".opencode", ".roo"),
    *(".trae", ".windsurf"),
)
_TOOL = f"(?:{'|'.join(map(re.escape, TOOL_FOLDERS))})"
INSTRUCTION_NAME = re.compile(
    r"(?:agents?|claude|gemini|qwen|warp)(?:\.\w+)?\.md|copilot-instructions\.md"
    r"|\.(?:cursor|windsurf|cline|roo|kilocode|continue)?rules(?:-[\w-]+)?|\.goosehints|\.augment-guidelines"
)
_RULE_FILE = re.compile(
    rf"(?:\.mdc|\.instructions\.md|/\.junie/guidelines\.md|/\.gemini/styleguide\.md)$"
    rf"|/(?:{_TOOL}/(?:rules(?:-[\w-]+)?|steering)|\.clinerules)/(?:.*\.(?:md|markdown|mdx|txt)|(?:.*/)?[^./]+)$"
)
_NOT_KNOWLEDGE = {
    "A template for pull requests or issues.": re.compile(
        r"/(?:(?:pull_request|merge_request|issue|discussion)_templates?(?:/.*|\.\w+)?|pull-request-template\.md)$"
    ),
    "A slash command or a prompt, which is not documentation.": re.compile(
        rf"/{_TOOL}/(?:commands?|prompts|workflows|hooks)/|\.prompt\.md$"
    ),
    "An agent's persona.": re.compile(rf"/{_TOOL}/(?:agents?|chatmodes|output-styles)/|\.chatmode\.md$"),
}
DOCS_FOLDER = re.compile(
    r"(?:\w+[-_])?docs?(?:[-_]\w+)?|documentation|content|pages|wiki|website|guides?|manual|\w*book|_posts|blog|vault"
)
_SETTINGS_ABOVE_PAGES = ("mkdocs.yml", "mkdocs.yaml", "book.toml", "conf.py", "_config.yml", "hugo.toml", ".vitepress")
_BESIDE_PAGES = ("SUMMARY.md", "_sidebar.md", "_Sidebar.md", "Home.md", "docs.json", "mint.json", ".obsidian")
_SITE_KEYS = re.compile(r"sidebar\w*|slug|layout|permalink|nav_order|weight|linktitle|pagination_\w+")


def _folders_above(path: Path) -> list[Path]:
    """The folders above a file, nearest first: up to its repository's top, or three if it is in none."""
    root = repository_of(path.parent)
    return [folder for folder in path.parents if folder.is_relative_to(root)] if root else list(path.parents[:3])


def lies_in_docs(path: Path) -> bool:
    folders = _folders_above(path)
    if any(folder.name in TOOL_FOLDERS for folder in folders):
        return False
    marks = _BESIDE_PAGES if (path.parent / ".git").exists() else (*_BESIDE_PAGES, *_SETTINGS_ABOVE_PAGES)
    return any(
        (DOCS_FOLDER.fullmatch(folder.name.lower()) and not (folder / ".git").exists())
        or any((folder / name).exists() for name in marks)
        for folder in folders
    )


def _is_published(path: Path) -> bool:
    """Whether its front matter or MkDocs's navigation shows that it is a site's page."""
    with suppress(BadFile):
        if any(map(_SITE_KEYS.fullmatch, front_matter.split(with_lf(read_text(path)))[0])):
            return True
        for settings in filter(Path.exists, (folder / "mkdocs.yml" for folder in _folders_above(path))):
            listed = re.findall(r"""(?m)^ *- (?:.*: )?["']?([^\s"']+\.md)""", read_text(settings))
            return any(path == settings.parent / "docs" / name for name in listed)
    return False


def _is_a_page(path: Path) -> bool:
    """Whether a file such as docs/agents.md is a plain page. Tools look for the name in capitals."""
    if not path.name.lower().endswith(".md") or not lies_in_docs(path):
        return False
    return not path.name.partition(".")[0].isupper() or _is_published(path)


def has_an_instruction_name(path: Path) -> bool:
    is_rule = bool(INSTRUCTION_NAME.fullmatch(path.name.lower()) or _RULE_FILE.search(path.as_posix().lower()))
    return is_rule and not is_skill(path)


def is_instructions(path: Path) -> bool:
    return has_an_instruction_name(path) and not _is_a_page(path)


def is_memory_index(path: Path) -> bool:
    """Claude Code's MEMORY.md, as opposed to a page about memory."""
    return path.name.lower() == "memory.md" and (path.parent.name == "memory" or not lies_in_docs(path))


def is_skill(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def why_not_knowledge(path: Path) -> str:
    """Why a file is skipped, as a template, a prompt or a persona. Empty for any other file."""
    place = path.as_posix().lower()
    return next((cause for cause, pattern in _NOT_KNOWLEDGE.items() if pattern.search(place)), "")
