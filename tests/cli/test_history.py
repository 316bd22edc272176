"""Hints for recall, from a real git history."""

import asyncio
import subprocess

from cairn_cli.importer.discovery import read_all
from cairn_cli.importer.sync.recall_hints import Imported, changed_together, send_hints
from cairn_client.transport import Server


def guide(charges="hourly", parcels="daily", title="Guide"):
    return f"# {title}\n\n## Charges\n\nRetries come {charges}.\n\n## Parcels\n\nRetries come {parcels}.\n"


def with_history(work):
    for files in (
        {"old/guide.md": guide(title="Notes")},
        {"old/guide.md": guide("twice", title="Notes"), "till.py": "SECRET_CODE = 1\n"},
        {"old/guide.md": guide("twice", "weekly"), "van/é.py": "", "van/b.py": "b", "van/c.py": "c", "van/d.py": "d"},
        {"till.py": "SECRET_CODE = 1\n# alone\n"},
    ):
        work.write(files)
        work.commit()
    work.git("mv", "old", "docs")
    work.git("mv", "till.py", "checkout.py")
    work.commit()


def imported(folder, memory_id="m", is_new=False):
    return [Imported(record, memory_id, is_new) for record in read_all([folder / "docs"]).records]


def test_sections_are_paired_with_paths_across_renames(work):
    with_history(work)
    assert changed_together(work.repo.resolve(), imported(work.repo)) == {
        "m": {("Guide > Charges", "checkout.py"): 1}
        | {("Guide > Parcels", f"van/{name}.py"): 1 / 8**0.5 for name in "ébcd"}
    }


async def test_hints_are_stored_once_and_a_shallow_clone_does_not_replace_them(work, team, tmp_path):
    with_history(work)
    memory, server = await team.note(work.read("docs/guide.md")), Server(team.writer.mcp_url, team.writer.token)

    async def sent(folder):
        return await asyncio.to_thread(send_hints, server, imported(folder, memory["id"]))

    assert [await sent(work.repo) for _ in range(2)] == [(1, []), (0, [])]
    await team.org.instance.embedded()
    for path, section in (("checkout.py", "Guide > Charges"), ("van/b.py", "Guide > Parcels")):
        assert (await team.reader.recall(task="Limit retries", paths=[path]))["passages"][0]["section"] == section

    subprocess.run(["git", "clone", "-q", "--depth=3", work.repo.as_uri(), tmp_path / "shallow"], check=True)
    changed, (note,) = await sent(tmp_path / "shallow")
    assert (changed, "shallow" in note) == (0, True)
