"""What coding agents and code hosts take a file for, by its name and place."""

import re
from pathlib import Path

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
    "A slash command or a prompt, which is run and not known.": re.compile(
        rf"/{_TOOL}/(?:commands?|prompts|workflows|hooks)/|\.prompt\.md$"
    ),
    "An agent's persona.": re.compile(rf"/{_TOOL}/(?:agents?|chatmodes|output-styles)/|\.chatmode\.md$"),
}


def is_instructions(path: Path) -> bool:
    name = path.name.lower()
    is_rule = bool(INSTRUCTION_NAME.fullmatch(name) or _RULE_FILE.search(path.as_posix().lower()))
    return is_rule and not is_skill(path)


def is_skill(path: Path) -> bool:
    return path.name.lower() == "skill.md"


def why_not_knowledge(path: Path) -> str:
    """Empty for a file that may be knowledge."""
    place = path.as_posix().lower()
    return next((cause for cause, pattern in _NOT_KNOWLEDGE.items() if pattern.search(place)), "")
