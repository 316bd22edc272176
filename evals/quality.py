"""Search quality on BEIR folders, and recall on folders of tasks, through the real MCP endpoint."""

import argparse
from dataclasses import dataclass
from pathlib import Path

from cairn_core.vocabulary import SEARCH_MODES
from evals import conflicts, tasks
from evals.beir import DataSet, Question, find_sets, read_set
from evals.loading import LoadedSet, load
from evals.metrics import MEASURES, mean_and_interval, measure, p50_p95_ms
from evals.plot import draw
from evals.scratch import Scratch, scratch_cairn
from evals.task_sets import find_task_sets, read_task_set

_OFF_TOPIC_PER_SET = 100


@dataclass(frozen=True)
class Report:
    name: str
    mode: str
    measures: list[tuple[float, float, float]]  # mean, low and high of each of MEASURES
    silent: dict[str, float | None]  # the share of each kind of question that got no hit
    latency_ms: tuple[float, float]

    def row(self) -> str:
        measures = [f"{mean:.3f} ({low:.2f}-{high:.2f})" for mean, low, high in self.measures]
        silent = ["-" if share is None else f"{share:.1%}" for share in self.silent.values()]
        return " | ".join(
            ["", self.name, self.mode, *measures, *silent, "{:.1f} / {:.1f}".format(*self.latency_ms), ""]
        ).strip()


def off_topic_questions(data: DataSet, every_set: list[DataSet]) -> list[Question]:
    """The other sets' questions, spread over this one's groups."""
    groups, others = data.groups, [other.questions for other in every_set if other is not data]
    texts = [q.text for questions in others for q in questions[:: -(-len(questions) // _OFF_TOPIC_PER_SET)]]
    return [Question(text, groups[number % len(groups)], {}) for number, text in enumerate(texts)]


def evaluate(cairn: Scratch, data: DataSet, loaded: LoadedSet, mode: str, off_topic: list[Question]) -> Report:
    client, seconds = cairn.client(loaded.token), []
    for _ in range(20):  # the reranker is downloaded on first use
        warming = client.call("memory_search", **loaded.search_arguments(data.questions[0], mode))
        if "still loading" not in warming.get("degraded", ""):
            break

    def ask(question: Question) -> list[str]:
        reply = client.call("memory_search", **loaded.search_arguments(question, mode), limit=10)
        if reply.get("degraded"):
            raise SystemExit(f"The search was degraded, so its figures would mislead: {reply['degraded']}")
        seconds.append(client.last_call_s)
        return loaded.document_ids(reply["results"])

    answers = list(map(ask, data.questions))
    latency = p50_p95_ms(seconds)
    scores = [measure(answer, question.grades) for answer, question in zip(answers, data.questions, strict=True)]
    # Silence is decided before reranking, so `precise` would only repeat `hybrid`, slowly.
    kinds = {
        "answerable": answers,
        "unanswerable": [] if mode == "precise" else list(map(ask, data.unanswerable)),
        "off-topic": [] if mode == "precise" else list(map(ask, off_topic)),
    }
    client.close()
    silent = {kind: replies.count([]) / len(replies) if replies else None for kind, replies in kinds.items()}
    return Report(data.name, mode, list(map(mean_and_interval, zip(*scores, strict=True))), silent, latency)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make eval", description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="a BEIR folder, one of tasks or of conflicts, or a folder of them"
    )
    parser.add_argument("--modes", nargs="+", choices=SEARCH_MODES, default=SEARCH_MODES)
    parser.add_argument("--plot", type=Path, default=Path("build/eval.png"))
    parser.add_argument("--keep", type=Path, help="a data folder to keep, which spares later runs the embedding")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        if not (find_sets(folder) or find_task_sets(folder) or conflicts.find_sets(folder)):
            parser.error(f"{folder} holds no corpus.jsonl, and nor do the folders in it")
    with_tasks = [found for folder in arguments.folders for found in find_task_sets(folder)]
    with_tasks = [found for found in with_tasks if (found / "corpus.jsonl").exists()]  # reviews are for evals.hooks
    sets = [read_set(found) for folder in arguments.folders for found in find_sets(folder) if found not in with_tasks]
    if with_tasks:
        tasks.report(list(map(read_task_set, with_tasks)), arguments.keep)
    if with_conflicts := [found for folder in arguments.folders for found in conflicts.find_sets(folder)]:
        conflicts.report(with_conflicts)
    if not sets:
        return

    columns = ["Set", "Mode", *MEASURES, "Silent: answerable", "unanswerable", "off-topic", "p50 / p95 ms"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    results = {}
    with scratch_cairn(arguments.keep, comparer="none") as cairn:
        for data in sets:
            loaded = load(cairn, data)
            cairn.wait_until_embedded()
            for mode in arguments.modes:
                report = evaluate(cairn, data, loaded, mode, off_topic_questions(data, sets))
                results[data.name, mode] = report.measures
                print(report.row(), flush=True)
    draw(results, arguments.plot)
    print(f"\nThe plot is in {arguments.plot}. Brackets are 95% bootstrap intervals.")


if __name__ == "__main__":
    main()
