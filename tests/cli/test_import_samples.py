"""Importing the files of real teams."""

import csv
import re
import tarfile
from urllib.parse import unquote

import pytest

from tests.support.instance import running_instance


@pytest.fixture(scope="module")
async def cairn(tmp_path_factory, migrated_database, outside_data):
    """Without a model, which would take a core for vectors that nothing here reads."""
    data = tmp_path_factory.mktemp("samples") / "data"
    async with running_instance(data, migrated_database(), embedder="none") as cairn:
        yield cairn
    assert "Traceback" not in (log := cairn.log()), log


async def test_real_teams_files(work, org, outside_data):
    samples = outside_data / "samples"
    with tarfile.open(samples / "team-files.tar.gz") as archive:
        archive.extractall(work.home, filter="data")
    readme = (samples / "README.md").read_text()
    expected = {name: int(count) for name, count in re.findall(r"^\| `(\S+)` \| (\d+)", readme, re.MULTILINE)}
    links = list(csv.DictReader((samples / "superseded.tsv").read_text().splitlines(), delimiter="\t"))
    await org.grant("wren", "", "writer", cascade=True)
    assert expected
    for folder in filter(lambda path: path.is_dir(), work.home.glob("*__*")):
        scope = await org.scope(folder.name.replace("__", "-"))
        summary = await work.json("import", folder, scope=scope)
        assert summary["created"] == expected.get(folder.name, summary["created"]) > 0
        rows = (await work.team.writer.list(scope=scope, status="superseded"))["results"]
        names = {memory["id"]: memory["path"].partition(f"{folder.name}/")[2] for memory in summary["memories"]}
        found = {(unquote(row["source"]).partition(f"{folder.name}/")[2], names[row["superseded_by"]]) for row in rows}
        assert found == {(r["old"], r["new"]) for r in links if r["folder"] == folder.name and r["kind"] != "partial"}
