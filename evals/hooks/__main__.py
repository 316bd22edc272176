"""`python -m evals.hooks FOLDER…`, for folders of reviews and of tasks."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

from evals.hooks import docs, repeats, reviews
from evals.hooks.project import Project
from evals.hooks.results import Outcome, print_heading, print_row
from evals.scratch import Scratch, scratch_cairn
from evals.task_sets import find_task_sets, read_task_set


def _report_reviews(cairn: Scratch, folders: list[Path], scratch: Path) -> None:
    print_heading("Reviews")
    together: dict[str, list[Outcome]] = defaultdict(list)
    for folder in folders:
        for way, outcomes in reviews.measure(Project(cairn, folder.name, scratch), folder).items():
            print_row(folder.name, way, outcomes)
            together[way] += outcomes
    for way, outcomes in together.items():
        print_row("All", way, outcomes)
    repeated, sent = repeats.measure(Project(cairn, f"{folders[0].name}-files", scratch), folders[0])
    print(f"\nOf {sent:,} characters sent beside a CLAUDE.md, {repeated:,} repeated it or the file that it includes.")


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.hooks", description="Measure what the installed hooks send.")
    parser.add_argument("folders", nargs="+", type=Path, help="a folder of reviews or of tasks, or a folder of them")
    named = parser.parse_args().folders
    folders = [found.resolve() for folder in named for found in find_task_sets(folder)]
    of_reviews = [folder for folder in folders if (folder / "rules.jsonl").exists()]
    sets = [read_task_set(folder) for folder in folders if folder not in of_reviews]
    if not folders:
        parser.error("none of these holds a tasks.jsonl, and nor do the folders in them")
    with scratch_cairn(comparer="none") as cairn, tempfile.TemporaryDirectory() as scratch:
        if of_reviews:
            _report_reviews(cairn, of_reviews, Path(scratch))
        if sets:
            print_heading("Tasks")
        for data in sets:
            foreign = [task for other in sets if other is not data for task in other.tasks]
            docs.report(Project(cairn, data.name, Path(scratch)), data, foreign)


main()
