"""`cairn import`."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from cairn_cli.importer import report
from cairn_cli.importer.discovery import read_all
from cairn_cli.importer.owners import Owners
from cairn_cli.importer.record import Reading, Remark
from cairn_cli.importer.sync.credentials import masked
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.item import Item
from cairn_cli.importer.sync.recall_hints import Imported, send_hints
from cairn_cli.importer.sync.reconcile import Import
from cairn_cli.output import Json, counted, one_line, print_json
from cairn_client.configuration import find_scope
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, SetupError
from cairn_core.scopes import PERSONAL, scope_path

_SECRET = "It seems to hold a credential, so it was not stored. Rotate that if it is real."


@contextmanager
def _progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=total)
        yield lambda: bar.advance(task)


def _keep_private_notes_out(reading: Reading, scope: str) -> None:
    private = {record.path for record in reading.records if record.is_private}
    cause = f"It holds one person's notes. Say where they go: --scope personal, or --scope {scope}."
    reading.skipped += [Remark(path, cause) for path in private]
    reading.records = [record for record in reading.records if not record.is_private]
    reading.read_whole -= private


def _keep_scopes_apart(reading: Reading, scope: str) -> None:
    """Skips exported memories of the scopes below this one, which would reach every team from here."""
    exported = {record.exported_scope for record in reading.records} - {""}
    if len(exported) < 2:
        return
    below = {other for other in exported if other.startswith(f"{scope}/")} if scope in exported else set()
    for path, other in {(r.path, r.exported_scope) for r in reading.records if r.exported_scope in below}:
        reading.skipped.append(
            Remark(path, f"It was exported from {other}, and stays out of {scope}.", is_routine=True)
        )
    reading.records = [record for record in reading.records if record.exported_scope not in below]
    if len(exported - below) > 1:
        reading.notes.append(Remark(reading.roots[0], f"Memories of {len(exported - below)} scopes go into this one."))


def _agrees_to_mask(places: list[str]) -> bool:
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    from rich.console import Console
    from rich.prompt import Confirm

    for place in places:
        print(one_line(f"{place}: This seems to be a credential."), file=sys.stderr)
    question = f"Import with {counted(len(places), 'value')} masked? Your files stay as they are"
    return Confirm.ask(question, console=Console(stderr=True), default=False)


def _offer_masking(job: Import, reading: Reading, mask_secrets: bool) -> None:
    """Offers to import refused files with credentials masked. One that was stored so before is not asked about."""
    if not find_spec("kingfisher_sdk"):  # the scanner would be two fifths of cairn-client's size
        for item, failure in job.writer.with_secrets.items():
            reading.failed.remove(failure)
            job.writer.fail(item, f"{_SECRET} To mask it, install cairn-client[masking].", with_title=False)
        return
    copies = {item: copy for item in job.writer.with_secrets if (copy := masked(item.record)).places}
    for item in copies:
        reading.failed.remove(job.writer.with_secrets.pop(item))
    waiting = job.write_instead({item: copy.record for item, copy in copies.items()}, may_store=False)
    if waiting and (mask_secrets or _agrees_to_mask([place for item in waiting for place in copies[item].places])):
        job.write_instead({item: item.record for item in waiting}, may_store=True)
        for item in (item for item in waiting if item.action != "failed"):
            reading.notes.append(Remark(item.record.path, f"Masked the value at {', '.join(copies[item].places)}."))
    else:
        for item in waiting:
            offer = f"To import it with the value at {', '.join(copies[item].places)} masked, add --mask-secrets."
            job.writer.fail(item, f"{_SECRET} {offer}", with_title=False)


def _check_sync(job: Import, reading: Reading, force: bool, dry_run: bool) -> None:
    deleted = set(filter(job.was_deleted, reading.roots))
    reading.failed = [remark for remark in reading.failed if remark.path not in deleted]
    if force:
        return
    danger, advice = job.why_behind(), "Pull, or check out the main branch"
    if not danger and (most := job.ends_most()):
        danger = f"This would end {most[0]:,} of {most[1]:,} active memories, whose files or sections are not there."
        advice = "Check the paths and the checkout"
    if danger and not dry_run:
        raise SetupError(
            f"{danger} Nothing was changed. {advice}; --dry-run lists the changes, and --force goes ahead."
        )
    if danger:
        reading.notes.append(Remark(reading.roots[0], f"{danger} That needs --force."))


def _send_hints(server: Server, items: list[Item], sync: bool) -> Json:
    """Sends search hints from git's history. A sync reads only that of changed files: the others gained none."""
    owned = [(item, item.memory) for item in items if item.memory and (item.owns_memory or item.action == "created")]
    if sync:
        changed = {
            item.record.path for item, entry in owned if item.action != "unchanged" or not entry.get("is_imported")
        }
        owned = [(item, entry) for item, entry in owned if item.record.path in changed]
    hinted = send_hints(server, (Imported(item.record, entry["id"], item.action == "created") for item, entry in owned))
    is_news = not sync or any(item.action == "created" for item in items)
    return {"changed": hinted.changed, "notes": hinted.notes if is_news else []}


def run(
    paths: Sequence[Path],
    given_scope: str,
    request_review: bool,
    dry_run: bool,
    as_json: bool,
    *,
    sync: bool = False,
    force: bool = False,
    mask_secrets: bool = False,
) -> int:
    scope = scope_path(find_scope(given_scope)) or PERSONAL
    if request_review and scope == PERSONAL:
        raise InvalidArgument("Personal memories have no reviews. Name a shared scope with --scope.")
    if force and not sync:
        raise InvalidArgument("--force works only with --sync. Add --sync, or leave --force out.")
    server = Server.configured()
    with ThreadPoolExecutor(1) as pool:  # the server lists while the files are read
        listing, reading = pool.submit(Inventory, server, scope), read_all(paths)
    owners = Owners(reading)
    is_empty = not (reading.records or reading.failed or any(not remark.is_routine for remark in reading.skipped))
    if scope != PERSONAL and not given_scope.strip():
        _keep_private_notes_out(reading, scope)
    _keep_scopes_apart(reading, scope)

    job = Import(
        server,
        scope,
        reading,
        dry_run,
        request_review=request_review,
        sync=sync,
        force=force,
        inventory=listing.result(),
    )
    if is_empty and not owners.files and not (sync and any(map(job.has_memories_from, reading.roots))):
        others = f" Its {counted(len(reading.skipped), 'file or folder', 'files and folders')} held no document."
        raise SetupError(f"There is nothing there to import.{others if reading.skipped else ''}")
    job.match()
    job.link()
    job.find_gone()
    if sync:
        _check_sync(job, reading, force, dry_run)
        if not dry_run:
            job.record_sync()
    with _progress("Importing", len(job.items)) as advance:
        job.write(advance)
    if job.writer.with_secrets:
        _offer_masking(job, reading, mask_secrets)
    job.send_rows(server, scope, dry_run)
    if request_review and not dry_run:
        with _progress("Requesting review", len(job.items)) as advance:
            job.request_reviews(advance)
    job.end_old_ones()
    if not dry_run:
        job.refer()
    owner_rows = owners.store(server, scope, dry_run, sync)
    summary = report.summarize(scope, job.items, reading, dry_run) | {"owners": owner_rows}
    summary["files"]["imported"] += owners.files
    summary["hints"] = _send_hints(server, [] if dry_run else job.items, sync)
    if as_json:
        print_json(summary)
    else:
        report.print_summary(summary, request_review)
    return int(bool(reading.failed))
