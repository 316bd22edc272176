"""Whether the rule that a reviewer raised has arrived by the end of the edit.

A folder has `rules.jsonl` (`_id`, `title`, `text`) and `tasks.jsonl` (`path`, `hunk`, and the ids of its `rules`).
"""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from cairn_core.text.stop_words import STOP_WORDS
from evals.beir import read_lines
from evals.hooks.project import Conversation, Project
from evals.hooks.results import Outcome

ROOM = 10_000


def _side(hunk: str, mark: str) -> str:
    """The text before (`-`) or after (`+`) the change. A hunk that has lost its marks counts as all new."""
    if not re.search(r"(?m)^\+", hunk):
        return hunk * (mark == "+")
    return "\n".join(line[1:] for line in hunk.split("\n") if line[:1] in (" ", mark))


def _section(rule: Any) -> str:
    return f"## {rule['title']}\n\n{rule['text']}\n\n"


def _ranked_grep(rules: list[Any], task: Any) -> str:
    """Whole rules, those with the most and rarest of the edit's words first."""
    added = set(_side(task["hunk"], "+").split("\n")) - set(_side(task["hunk"], "-").split("\n"))
    sections, scores = list(map(_section, rules)), Counter[str]()
    for word in set(re.findall(r"\w{3,}", " ".join([task["path"], *added]).lower())) - STOP_WORDS:
        found = [section for section in sections if word in section.lower()]
        scores.update(dict.fromkeys(found, round(100 * math.log(len(sections) / (1 + len(found))))))
    text = ""
    for section, _ in scores.most_common():
        text += section if len(text + section) <= ROOM else ""
    return text


def _by_hooks(project: Project, task: Any) -> str:
    conversation = Conversation(project)
    brief = conversation.start()
    return brief + conversation.edit(task["path"], _side(task["hunk"], "-"), _side(task["hunk"], "+"))


def measure(project: Project, folder: Path) -> dict[str, list[Outcome]]:
    """By the way in which the rules reach the agent. A rule has arrived if all of its lines have."""
    rules, client = list(read_lines(folder / "rules.jsonl")), project.cairn.client(project.writers_token)
    for rule in rules:
        fields = {"title": rule["title"], "body": rule["text"], "kind": "convention"}
        client.call("memory_create", scope=project.scope, request_review=True, **fields)
    client.close()
    project.approve_all()
    agents_md = "".join(map(_section, rules))
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    for task in read_lines(folder / "tasks.jsonl"):
        raised = [rule["text"].splitlines() for rule in rules if rule["_id"] in task["rules"]]
        for way, text in {
            "Cairn's hooks": _by_hooks(project, task),
            "Ranked grep, whole rules": _ranked_grep(rules, task),
            "AGENTS.md, its start": agents_md[:ROOM],
            "AGENTS.md, all of it": agents_md,
        }.items():
            has_arrived = any(all(line.strip() in text for line in lines) for lines in raised)
            outcomes[way].append(Outcome(has_arrived, len(text)))
    return outcomes
