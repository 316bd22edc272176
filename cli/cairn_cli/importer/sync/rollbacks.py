"""Keeps a sync from an older checkout from taking a scope back in time."""

from cairn_cli import git
from cairn_cli.importer.sync import sources
from cairn_cli.importer.sync.inventory import Inventory
from cairn_cli.importer.sync.repositories import Repository
from cairn_cli.importer.sync.upload import Writer
from cairn_cli.output import Json


def _last_sync(repository: Repository, inventory: Inventory, places: sources.Sources) -> Json | None:
    def is_its_own(sync: Json) -> bool:
        return places.path_of(sync["repository"]) == repository.root or repository.shares_history([sync["commit"]])

    return next(filter(is_its_own, inventory.syncs), None)


def _lacks_the_work_of(repository: Repository, sync: Json) -> bool:
    """Whether the checkout misses the last sync's commit.

    A commit that a rebase rewrote does not count: it is on no branch, and older than its new version.
    """
    commit, lead_s = sync["commit"], repository.committed_at_s - sync.get("committed_at_s", 0)
    if repository.follows(commit):
        return False
    if not repository.has(commit):  # this clone is stale or shallow, and only the times can tell
        return lead_s < 0 or (lead_s == 0 and not repository.is_shallow)
    if repository.is_shallow:
        return lead_s < 0 or repository.precedes([commit])
    branches = ("refs/heads", "refs/remotes")
    return repository.precedes([commit]) or bool(
        git.ask(repository.root, "for-each-ref", "--contains", commit, *branches)
    )


def why_behind(repository: Repository, inventory: Inventory, places: sources.Sources) -> str:
    """Says how the checkout is behind what the scope holds. Empty if it is not."""
    if sync := _last_sync(repository, inventory, places):
        is_behind, known = _lacks_the_work_of(repository, sync), f"the last sync, which was of {sync['commit'][:12]}"
    else:  # before the first recorded sync, the sources name the commits
        imported = (entry for entry in reversed(inventory.entries) if entry.get("is_imported"))
        commits = dict.fromkeys(filter(None, (sources.commit_in(entry["source"]) for entry in imported)))
        is_behind, known = repository.precedes(commits), "what was imported before"
    return (
        f"This checkout, at {repository.commit[:12]}, is behind {known}, so it would bring older text back." * is_behind
    )


def record(writer: Writer, repository: Repository, inventory: Inventory, places: sources.Sources) -> None:
    last = _last_sync(repository, inventory, places) or {"repository": sources.top_of(repository), "commit": ""}
    if last["commit"] != repository.commit:
        now = {"commit": repository.commit, "committed_at_s": repository.committed_at_s}
        writer.server.call(
            "import_synced", scope=writer.scope, repository=last["repository"], follows=last["commit"], **now
        )
