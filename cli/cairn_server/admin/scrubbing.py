"""Finishes a purge or a scope's deletion: clears PostgreSQL's files, and says where the text may remain."""

import os
import time

import typer

from cairn_core.errors import Unavailable
from cairn_server.admin.connection import as_operator

_REPORT_S = 10


def finish_erasing(context: typer.Context) -> None:
    """Erases what deleted scopes still hold. A scrub would otherwise copy those rows into its new files."""
    from cairn_db import erasure

    due = 0.0

    def report(left: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            more = "" if due else " Nobody can read them. If you stop this command, a running Cairn goes on with it."
            typer.echo(f"Erasing deleted scopes: {left:,} memories are left.{more}", err=True)
            due = time.monotonic() + _REPORT_S

    as_operator(context, lambda db: erasure.finish(db, report))


def scrub_files(context: typer.Context, done: str = "") -> bool:
    """Clears PostgreSQL's files, and returns whether the text is gone. It prints `done` only in that case."""
    from cairn_db import scrubbing

    typer.echo("Rewriting PostgreSQL's files. If you stop this command, a running Cairn goes on with it.", err=True)
    try:
        scrubbed = as_operator(context, scrubbing.scrub)
    except (scrubbing.HeldUp, Unavailable) as obstacle:
        print(
            f"Nobody can read the text, but PostgreSQL's files still hold it. {obstacle} "
            "A running Cairn clears it by itself as soon as it can, and `cairn admin status` shows it until then."
        )
        return False
    print(f"{done} The text is gone from the files of Cairn's tables and indexes.".lstrip())
    if not scrubbed.cleared_statistics:
        print("The statistics may keep the hash of a word. Only a superuser's `cairn admin scrub` can clear those.")
    if scrubbed.cleared_wal:
        print("It is gone from PostgreSQL's write-ahead log (WAL) too.")
    else:
        print("This server keeps it in its write-ahead log (WAL) until that is overwritten, and in any WAL archive.")
    print(
        "Cairn cannot reach backups, exports, snapshots and the disk's freed blocks. Replace any secret that was in it."
    )
    if not os.environ.get("CAIRN_DATABASE_URL"):
        for former in sorted(context.obj.path.glob("before-restore-*")):
            print(f"{former} is a whole earlier copy of the data: delete it, or purge there too.")
    return True
