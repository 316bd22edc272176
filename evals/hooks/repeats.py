"""How much of what the hooks send repeats a file that the client has loaded."""

from pathlib import Path

from evals.beir import read_lines
from evals.hooks.project import Conversation, Project

_EDITS = 10
_TELLING_LINE_CHARS = 30


def measure(project: Project, folder: Path) -> tuple[int, int]:
    """The characters repeated, and all that were sent, where a third of a set's rules stand in CLAUDE.md, a third in
    a file that it includes, and a third only in Cairn."""
    sections = [f"## {rule['title']}\n\n{rule['text']}\n\n" for rule in read_lines(folder / "rules.jsonl")]
    loaded = {"CLAUDE.md": "".join(sections[::3]) + "@docs/style.md\n", "docs/style.md": "".join(sections[1::3])}
    for path, text in (loaded | {"GEMINI.md": "".join(sections[2::3])}).items():
        project.write(path, text)
    project.git("add", "--all")
    project.git("commit", "--quiet", "--message", "Add the rules")
    project.import_files(["CLAUDE.md", "GEMINI.md"])
    project.approve_all()
    project.cairn.wait_until_embedded(patience_s=600)
    sent = ""
    for task in list(read_lines(folder / "tasks.jsonl"))[:_EDITS]:
        conversation = Conversation(project)
        sent += conversation.start() + conversation.prompt(task["comment"])
        sent += conversation.edit(task["path"], "", task["hunk"])
    known = {line.strip() for text in loaded.values() for line in text.splitlines()}
    repeated = [line for line in sent.splitlines() if line.strip() in known and len(line) >= _TELLING_LINE_CHARS]
    return sum(map(len, repeated)), len(sent)
