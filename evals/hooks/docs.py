"""Whether the section that a commit changed arrives, for the commit's subject and its first five files."""

from collections.abc import Sequence
from urllib.parse import unquote

from cairn_core.text.passages import split
from evals.hooks.project import Conversation, Project
from evals.hooks.results import Outcome, print_row
from evals.task_sets import Change, Place, TaskSet
from evals.tasks import grep, send_hints

ROOM = 7000

_FILES = 5
_TELLING_LINE_CHARS = 20


def _load(project: Project, data: TaskSet) -> None:
    """Imports the docs, with the hints that `cairn import` would take from the repository's own history."""
    for page in data.pages:
        project.write(page.path, page.text)
    project.git("add", "--", *(page.path for page in data.pages))
    project.git("commit", "--quiet", "--allow-empty", "--message", "Add the docs")
    project.import_files(page.path for page in data.pages)
    project.approve_all()
    client, by_path = project.cairn.client(project.writers_token), {page.path: page for page in data.pages}
    sources = {listed["id"]: unquote(listed["source"]) for listed in client.list_all(scope=project.scope)}
    pages = {memory_id: by_path[source.split("/blob/")[1].partition("/")[2]] for memory_id, source in sources.items()}
    send_hints(client, pages, data.history)
    client.close()
    project.cairn.wait_until_embedded(patience_s=600)


def _work(project: Project, task: Change) -> str:
    """All that arrives after the brief."""
    conversation = Conversation(project)
    conversation.start()
    return "".join([conversation.prompt(task.text), *map(conversation.read, task.paths[:_FILES])])


def _has_arrived(data: TaskSet, task: Change, text: str) -> bool:
    """A whole passage of a right section, under its heading. The importer rewrites a few lines, so most will do."""
    for page in (page for page in data.pages if any(place.doc == page.path for place in task.places)):
        for passage in split(page.text):
            lines = [line.strip() for line in passage.text.splitlines()]
            lines = [line for line in lines if len(line) >= _TELLING_LINE_CHARS] or lines
            is_right = Place.of(page.path, passage.section) in task.places
            if is_right and page.path in text and sum(line in text for line in lines) >= 0.8 * len(lines):
                return True
    return False


def report(project: Project, data: TaskSet, foreign: Sequence[Change]) -> None:
    _load(project, data)
    texts = [_work(project, task) for task in data.tasks]
    outcomes = [
        Outcome(_has_arrived(data, task, text), len(text)) for task, text in zip(data.tasks, texts, strict=True)
    ]
    print_row(data.name, "Cairn's hooks", outcomes, [not _work(project, task) for task in foreign])
    ranked_grep = grep(data, is_sorted=True, room=ROOM)
    print_row(
        data.name, "Ranked grep, any one line", [Outcome(ranked_grep(task).is_shown, ROOM) for task in data.tasks]
    )
    print_row(data.name, "All of it in AGENTS.md", [Outcome(True, sum(len(page.text) for page in data.pages))])
