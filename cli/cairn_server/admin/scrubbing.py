"""What follows a purge or the deletion of a scope: clearing the files, and saying where the text may live on."""

import os
import sys
import time

import typer

from cairn_server.admin.connection import as_operator

_REPORT_S = 10


def finish_erasing(context: typer.Context) -> None:
    """A scrub would copy whatever a deleted scope still has in the tables."""
    from cairn_db import erasure

    due = 0.0

    def report(left: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            more = "" if due else " Nobody can read them. If you stop this command, a running Cairn goes on with it."
            typer.echo(f"Erasing deleted scopes: {left:,} memories are left.{more}", err=True)
            due = time.monotonic() + _REPORT_S

    as_operator(context, lambda db: erasure.finish(db, report))


def scrub_files(context: typer.Context, *, at_any_size: bool = False) -> bool:
    """Returns whether it rewrote every table."""
    from cairn_db.operator import scrubbing

    sys.stdout.flush()  # what was done stands, whatever becomes of this
    left = as_operator(context, lambda db: scrubbing.scrub(db, None if at_any_size else scrubbing.QUICK_TABLE_BYTES))
    if left.is_held_up:
        print(
            "PostgreSQL's files still hold the text, because a long transaction, a backup or a standby is using "
            "them. When that is over, run `cairn admin scrub`."
        )
    elif left.large_tables:
        print(
            f"The files of the large tables ({', '.join(left.large_tables)}) may still hold the text. "
            "Run `cairn admin scrub` in a quiet hour: calls wait while it rewrites a table."
        )
    else:
        print("The text is gone from the files of Cairn's tables and indexes.")
    if left.needs_superuser:
        print(
            "PostgreSQL's earlier statistics may hold a sample of it. "
            "Only a superuser's `cairn admin scrub` can clear those."
        )
    print(
        "Cairn cannot reach PostgreSQL's write-ahead log (WAL), which holds the text until it is overwritten, "
        "nor WAL archives, backups, exports, snapshots and the disk's freed blocks. Replace any secret that was in it."
    )
    if not os.environ.get("CAIRN_DATABASE_URL"):
        for former in sorted(context.obj.path.glob("before-restore-*")):
            print(f"{former} is a whole earlier copy of the data: delete it, or purge there too.")
    return not (left.is_held_up or left.large_tables)
