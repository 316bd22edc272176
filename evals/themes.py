"""How often the first themes of `cairn learn` are one rule's, and name a right rule.

    python -m evals.themes FOLDER

FOLDER has a folder for each repository, with `rules.jsonl`, and labelled comments in `history.jsonl` and `tasks.jsonl`.
Chatter, replies and bots are mixed in. Each repository is also scored with the recipe that suits the others best.
"""

import argparse
import json
import os
import random
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

from cairn_cli.learn import local_store
from cairn_cli.learn.comments import from_github
from cairn_cli.learn.themes import Embed, Finder, Recipe, Theme
from cairn_cli.learn.vectors import vectors_of
from cairn_cli.output import Json
from cairn_client.transport import Server
from evals.metrics import mean_and_interval
from evals.scratch import scratch_cairn

_FIRST = 5
_RECIPES = [Recipe(*values) for values in product((0.5, 0.6, 0.7), (0.15, 0.2, 0.25), (0, 0.4))]
# Model-written.
_CHATTER = (
    *("Thanks for the quick turnaround!", "Nice one 🎉", "LGTM, thanks!", "Great, thank you for working on this."),
    *("Love this refactor.", "Awesome, this is so much more readable now.", "Addressed in 3fa9c21.", "Same here."),
    *("Oh nice, I didn't know that was possible.", "Never mind, I misread the diff.", "I'll do that in a separate PR."),
    *("Kudos for tracking this down.", "Nice, thanks for adding tests!", "Friendly ping, any news here?", "+1"),
    *("Cool, TIL about this.", "Thanks for bearing with me through all these rounds.", "Rebased on main."),
    *("Well spotted, my mistake.", "That was fast, much obliged.", "No strong opinion, up to you.", "Beautiful!"),
    *("Merging once CI is green.", "Deferring to the others on this.", "Let's chat about it at standup."),
    *("I was wondering the same thing.", "Leaving this open for now.", "Nice use of the new helper here!"),
)


def _lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def as_from_github(folder: Path) -> list[Json]:
    """Each real comment, with its `rules`, and a piece of chatter, a reply and a bot's comment on the same code."""
    chance, made = random.Random(folder.name), []
    for real in _lines(folder / "history.jsonl") + _lines(folder / "tasks.jsonl"):
        pull = f"https://github.example/acme/{folder.name}/pull/{real['pull']}"
        changes: list[Json] = [
            {"body": real["comment"], "rules": real["rules"]},
            {"body": chance.choice(_CHATTER)},
            {"body": "I renamed the variable and added a test.", "in_reply_to_id": int(real["_id"])},
            {"body": "Added lines are not covered by tests.", "user": {"login": "coverage[bot]", "type": "Bot"}},
        ]
        for at, change in enumerate(changes):
            number = int(real["_id"]) + at * 10**11
            place = {"html_url": f"{pull}#discussion_r{number}", "path": real["path"], "diff_hunk": real["hunk"]}
            made.append({"id": number, "pull_request_url": pull, "author_association": "MEMBER"} | place | change)
    return made


@dataclass
class _Repository:
    finder: Finder
    rules: list[Json]
    labels: dict[int, list[str]]

    @classmethod
    def read(cls, folder: Path, embed: Embed) -> "_Repository":
        items = as_from_github(folder)
        finder = Finder([comment for comment in map(from_github, items) if not comment.left_out], embed)
        rules = [
            {"id": rule["_id"], "title": rule["title"], "body": rule["text"]} for rule in _lines(folder / "rules.jsonl")
        ]
        return cls(finder, rules, {item["id"]: item.get("rules", []) for item in items})

    def rules_of(self, theme: Theme) -> Counter[str]:
        return Counter(rule for comment in theme.comments for rule in self.labels[comment.id])

    def is_one_rules(self, theme: Theme) -> bool:
        return max(self.rules_of(theme).values(), default=0) >= max(2, len(theme.comments) / 2)

    def purity(self, recipe: Recipe) -> float:
        return sum(map(self.is_one_rules, self.finder.themes([], recipe)[:_FIRST])) / _FIRST

    def scores(self, recipe: Recipe) -> list[tuple[bool, ...]]:
        themes = self.finder.themes(self.rules, recipe)[:_FIRST]
        right = {rule for theme in themes for rule in self.rules_of(theme)}
        uncovered = self.finder.themes([rule for rule in self.rules if rule["id"] not in right], recipe)
        return [
            (
                self.is_one_rules(theme),
                2 * sum(not self.labels[comment.id] for comment in theme.comments) >= len(theme.comments),
                bool(theme.rule and theme.rule["id"] in self.rules_of(theme)),
                bool(without.rule),
            )
            for theme, without in zip(themes, uncovered, strict=False)
        ]


def report(folder: Path, embed: Embed) -> None:
    repositories = [_Repository.read(own, embed) for own in sorted(folder.iterdir()) if own.is_dir()]
    purity = {recipe: [repository.purity(recipe) for repository in repositories] for recipe in _RECIPES}
    held_out = [
        max(_RECIPES, key=lambda recipe: round(fmean(purity[recipe][:at] + purity[recipe][at + 1 :]), 6))
        for at in range(len(repositories))
    ]
    print("| Recipe | One rule's | Chatter | Names a right rule | Names one with the right ones taken away |")
    print("|---|---|---|---|---|")
    for name, recipes in (("Tuned on the other repositories", held_out), ("As shipped", [Recipe()] * len(held_out))):
        rows = [
            row for repository, recipe in zip(repositories, recipes, strict=True) for row in repository.scores(recipe)
        ]
        cells = ("{:.0%} ({:.0%} to {:.0%})".format(*mean_and_interval(column)) for column in zip(*rows, strict=True))
        print(f"| {name}, {len(rows)} themes | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    with scratch_cairn(comparer="none") as cairn, tempfile.TemporaryDirectory() as state:
        os.environ["XDG_STATE_HOME"] = state
        server = Server(cairn.mcp_url, cairn.new_org("themes"))
        with local_store.opened() as store:
            report(folder, lambda texts: vectors_of(texts, server, store))


if __name__ == "__main__":
    main()
