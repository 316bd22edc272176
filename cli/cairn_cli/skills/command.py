"""`cairn skills sync`. People put it in scripts that run often, so it imports little."""

import argparse
import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from cairn_cli.hooks import client_formats
from cairn_cli.output import Json, counted, one_line, print_json
from cairn_cli.skills import places
from cairn_cli.skills.ledger import ledger_path
from cairn_cli.skills.sync import Outcome, Sync, name_of
from cairn_client.configuration import find_scope
from cairn_client.files import shown
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument

_CHANGES = ("added", "updated", "removed")
_VERBS = {False: ("Added", "Updated", "Removed"), True: ("Would add", "Would update", "Would remove")}


def command_line() -> argparse.ArgumentParser:
    about = "Write the approved skills into the connected clients' folders, and remove those that have ended."
    parser = argparse.ArgumentParser("cairn skills sync", description=about)
    add = parser.add_argument
    add("--scope", default="", help="a scope, such as acme/web (default: this repository's)")
    add(
        "--client",
        action="append",
        default=[],
        help=f"also install them for this client: {', '.join(client_formats.HOOKS)}",
    )
    add("--dry-run", action="store_true", help="say what would change, and change nothing")
    add("--json", action="store_true", help="print JSON")
    return parser


def _row(outcome: Outcome, base: Path, path: str) -> Json:
    skill = outcome.listed.get(name_of(path), {})
    labels = {name: skill[name] for name in ("id", "revision", "scope", "trust", "replaces") if name in skill}
    return {"name": name_of(path), "path": shown(base / path)} | labels


def _origin(row: Json) -> str:
    if "scope" not in row:
        return ""
    replaced = f", in place of that of {' and '.join(row['replaces'])}" if "replaces" in row else ""
    return " (built in)" if row["trust"] == "builtin" else f" ({row['scope']}, revision {row['revision']}{replaced})"


def _kept_lines(outcome: Outcome, base: Path) -> list[str]:
    advice = {True: "To get Cairn's, move it away and sync again.", False: "Cairn no longer offers it here."}
    return [
        f"Kept {shown(base / path)} as it is, since {reason}. {advice[name_of(path) in outcome.listed]}"
        for path, reason in outcome.kept.items()
    ]


def _report(outcome: Outcome, base: Path, dry_run: bool, as_json: bool) -> None:
    if as_json:
        rows = {
            name: [_row(outcome, base, path) for path in getattr(outcome, name)] for name in (*_CHANGES, "unchanged")
        }
        kept = [_row(outcome, base, path) | {"reason": reason} for path, reason in outcome.kept.items()]
        return print_json({"scope": outcome.scope, "dry_run": dry_run, **rows, "kept": kept, "faults": outcome.faults})
    for change, verb in zip(_CHANGES, _VERBS[dry_run], strict=True):
        for row in (_row(outcome, base, path) for path in getattr(outcome, change)):
            print(one_line(f"{verb} {row['path']}{_origin(row)}"))
    for line in _kept_lines(outcome, base):
        print(line)
    current = set(
        map(name_of, outcome.unchanged if dry_run else (*outcome.unchanged, *outcome.added, *outcome.updated))
    )
    reach = outcome.scope or "all your scopes, since this repository has none set"
    return print(f"{counted(len(current), 'skill is', 'skills are')} up to date, for {reach}.")


def remove_all_but_for(clients: Collection[str]) -> list[str]:
    """Removes the synced skills that none of these clients reads. Returns what to tell the user."""
    if not ledger_path(base := places.base_folder()).exists():
        return []
    outcome = Sync(base).clear(places.folders_for(clients, base))
    removed = [f"Removed {counted(len(outcome.removed), 'synced skill')}."] if outcome.removed else []
    return [*removed, *_kept_lines(outcome, base), *outcome.faults]


def main(arguments: Sequence[str]) -> None:
    options, base = command_line().parse_args(arguments), places.base_folder()
    if not (clients := places.connected_clients().union(map(client_formats.client_name, options.client))):
        raise InvalidArgument("No client is connected here. Run `cairn connect`, or name one with --client.")
    sync = Sync(base, dry_run=options.dry_run)
    outcome = sync.run(Server.configured(), find_scope(options.scope), find_scope(), places.folders_for(clients, base))
    _report(outcome, base, options.dry_run, options.json)
    if outcome.faults:
        print(*(f"cairn: {fault}" for fault in outcome.faults), sep="\n", file=sys.stderr)
        sys.exit(1)
