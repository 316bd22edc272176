"""The commands for shared tasks."""

from typing import Annotated

from typer import Argument, Exit, Option, Typer

from cairn_cli.commands.options import IdArgument, JsonOption, MinTrustOption, ScopeOption, UnusedScopeOption
from cairn_cli.commands.writes import Attach, File, RequestReview, Tags
from cairn_core.kinds.tasks import REPORTS, SETTINGS, TASK_STATES

task_commands = Typer(no_args_is_help=True, help="Share work: add tasks, claim them, hand them over, run schedules.")

Text = Annotated[list[str] | None, Argument(help="What to do, in Markdown.", show_default="standard input")]
Assignee = Annotated[str | None, Option(metavar="NAME", help="Only this person or agent can claim it.")]
Priority = Annotated[int | None, Option(min=0, help="0 comes first, and a task with no priority comes last.")]
DependsOn = Annotated[list[str] | None, Option(metavar="ID", help="A task that must be done first.")]
Due = Annotated[str | None, Option(metavar="DATE", help="When it is due: a date, or a date and time.")]
Schedule = Annotated[
    str | None, Option(metavar="ICAL", help="When it runs, such as 'DTSTART:20260105T023000 RRULE:FREQ=DAILY'.")
]
Branch = Annotated[str | None, Option(help="The git branch that holds the work.")]
Note = Annotated[str, Option(help="A note for whoever takes the task next. - reads standard input.")]
Lease = Annotated[
    int, Option("--lease-s", "--lease", min=1, help="How many seconds the claim lasts, unless it is renewed.")
]


@task_commands.command()
def add(
    text: Text = None,
    file: File = None,
    scope: Annotated[
        str, Option(help="The scope to store it in.", show_default="personal, which only you can read")
    ] = "",
    title: Annotated[str, Option(help="A short title.", show_default="made from the text")] = "",
    assignee: Assignee = None,
    priority: Priority = None,
    depends_on: DependsOn = None,
    due: Due = None,
    schedule: Schedule = None,
    branch: Branch = None,
    attach: Attach = None,
    tags: Tags = None,
    request_review: RequestReview = False,
    as_json: JsonOption = False,
) -> None:
    """Add a task."""
    from cairn_cli.tasks import work

    spec = {"assignee": assignee, "priority": priority, "depends_on": depends_on, "due": due}
    fields = {"scope": scope, "title": title, "tags": tags, "request_review": request_review}
    work.add(text or [], file, fields, spec | {"schedule": schedule, "branch": branch}, attach or [], as_json)


@task_commands.command()
def edit(
    task_id: IdArgument,
    assignee: Assignee = None,
    priority: Priority = None,
    depends_on: DependsOn = None,
    due: Due = None,
    schedule: Schedule = None,
    branch: Branch = None,
    clear: Annotated[list[str] | None, Option(help=f"Remove a setting: {', '.join(SETTINGS)}.")] = None,
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Change the settings that you give, and keep the others. `cairn update` changes the text."""
    from cairn_cli.tasks import work

    spec = {"assignee": assignee, "priority": priority, "depends_on": depends_on, "due": due}
    work.edit(task_id, spec | {"schedule": schedule, "branch": branch}, clear or [], as_json)


@task_commands.command("list")
def list_tasks(
    scope: ScopeOption = "",
    states: Annotated[
        list[str] | None, Option("--state", help=f"Only this state: {', '.join(TASK_STATES)}.", show_default="all")
    ] = None,
    mine: Annotated[
        bool,
        Option(
            "--mine", help="Only tasks that are assigned to you, that you hold, or that you wrote and did not assign."
        ),
    ] = False,
    limit: Annotated[int, Option(min=1, help="How many to list.")] = 50,
    as_json: JsonOption = False,
) -> None:
    """List tasks by state, and then in the order in which they are claimed."""
    from cairn_cli.tasks import work

    work.list_(scope, states or [], mine, limit, as_json)


@task_commands.command()
def show(task_id: IdArgument, scope: UnusedScopeOption = "", as_json: JsonOption = False) -> None:
    """Print a task with its notes and runs, without claiming it."""
    from cairn_cli.tasks import work

    work.show(task_id, as_json)


@task_commands.command()
def claim(
    task_id: Annotated[
        str, Argument(metavar="ID", help="The task to take.", show_default="the next that is ready")
    ] = "",
    scope: ScopeOption = "",
    min_trust: MinTrustOption = "",
    lease_s: Lease = 900,
    request_id: Annotated[
        str, Option(help="An id that you choose. A retry with the same id returns the same claim.")
    ] = "",
    as_json: JsonOption = False,
) -> None:
    """Take a task, and print it with the notes of earlier holders."""
    from cairn_cli.tasks import work

    work.claim(scope, {"id": task_id, "min_trust": min_trust, "lease_s": lease_s, "request_id": request_id}, as_json)


@task_commands.command()
def report(
    claim_id: Annotated[str, Argument(metavar="CLAIM", help="The id that `cairn task claim` printed.")],
    state: Annotated[str, Argument(help=f"One of {', '.join(REPORTS)}. `working` renews the claim.")],
    note: Note = "",
    scope: UnusedScopeOption = "",
    as_json: JsonOption = False,
) -> None:
    """Say that you are still working on a task, have finished it, or give it up."""
    from cairn_cli.tasks import work

    work.report(claim_id, state, note, as_json)


@task_commands.command()
def reopen(task_id: IdArgument, note: Note = "", scope: UnusedScopeOption = "", as_json: JsonOption = False) -> None:
    """Make a finished or failed task ready again."""
    from cairn_cli.tasks import work

    work.reopen(task_id, note, as_json)


@task_commands.command(context_settings={"allow_interspersed_args": False})
def run(
    command: Annotated[
        list[str], Argument(metavar="-- COMMAND", help="The command to run. It gets the task's text on standard input.")
    ],
    once: Annotated[
        bool, Option("--once", help="Run what is due now, then exit. The status is 1 if a run failed or was refused.")
    ] = False,
    scope: Annotated[str, Option(help="Only this scope and those below it.", show_default="all")] = "",
    lease_s: Lease = 900,
    as_json: JsonOption = False,
) -> None:
    """Run a command for each of your scheduled tasks that is due, with CAIRN_SCOPE set to the task's scope."""
    from cairn_cli.tasks.runner import Runner

    raise Exit(Runner(command, scope, lease_s, as_json).run(once))
