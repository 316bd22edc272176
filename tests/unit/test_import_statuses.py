"""A record is ended only by a plain statement about the whole of itself, and what is unclear is said."""

import csv
import tarfile

import pytest

from cairn_cli.importer.decisions.links import Links
from cairn_cli.importer.discovery import read_all
from tests.support.workplace import write_files

REST = "\n\n## Context\n\nLoad grew.\n\n## Decision\n\nUse a queue.\n"
OTHERS = {f"adr/000{number}-other.md": f"# Other {number}{REST}" for number in (2, 3, 9)}


def outcome(folder, text, name="0001-this.md"):
    """Its status, the numbers of its successors and of those that it supersedes, and the notes on it."""
    write_files(folder, OTHERS | {f"adr/{name}": text})
    reading = read_all([folder])
    record, links = next(r for r in reading.records if r.path.name == name), Links(reading.records)

    def numbers(phrases):
        return [int(path.name[:4]) for words in phrases for path in links.meant_by(words, record.path)]

    return record.status, numbers(record.superseded_by), numbers(record.supersedes), [n.cause for n in reading.notes]


def with_status(folder, said):
    return outcome(folder, f"# 1. Queue the mail\n\n## Status\n\n{said}{REST}")


@pytest.mark.parametrize(
    "said",
    [
        "Accepted. Obsolete clients get a warning.",
        "Accepted, deprecated endpoints stay for a year",
        "Accepted (rejected alternatives are below)",
        "Accepted\n\nRejected: polling, and a cron job",
        "Accepted. Deprecated in v3: the old flag.",
        "Accepted. Superseded drafts are in the wiki.",
        "Accepted - replaced by a table is what the old cache was",
        "Accepted\n\n- Kafka: rejected\n- Redis, withdrawn",
        "Deprecated for new services",
        "Deprecated (partially)",
        "Deprecated as of 2999-01-01",
        "Superseded?",
        "Not superseded",
        "To be deprecated once ADR 9 is live",
        "Superseded by ADR 9 for mobile clients",
        "Superseded by ADR 9 (retries only)",
        "Superseded by ADR 9 once that is accepted",
        "Superseded by ADR 9, except for the naming",
        "Superseded by ADR 9; its naming still applies",
        "Superseded by ADR 9 on the matter of retries",
        "Rejected 2021-02-01\n\nAccepted 2022-05-01",
        "2022-05-01 Accepted\n\n2021-02-01 Rejected",
        "Rejected, then accepted",
        "Superseded by ADR 9, later reinstated",
        "- Proposed\n- Accepted\n- Deprecated\n- Superseded",
        "Accepted / Rejected",
        "Rejected/Accepted",
        "Superseded by ADR 9\n(for the kiosks)",
        "Superseded by ADR 9.\n\nThe naming rules remain in force.",
        "Ondersteund",
    ],
)
def test_what_is_not_plain_ends_nothing_and_is_said(tmp_path, said):
    status, _, _, notes = with_status(tmp_path, said)
    assert (status, bool(notes)) == ("active", True)


@pytest.mark.parametrize(
    "said",
    [
        "Accepted",
        "✅ Accepted on 3 March 2024 (by vote) & implemented",
        "Accepted\n\n_Choose Proposed, Accepted, Deprecated or Superseded by ADR-XXXX._",
        "Accepted\n\nValues: draft, accepted, rejected, superseded",
        "Accepted\n\nSuperseded by: ADR-XXXX",
        "Accepted\n\nSuperseded: no\nDeprecated: false",
        "<del>Rejected</del> Accepted",
        "Accepted, see `docs/deprecated/old.md`",
        "Accepted, see [Deprecated routes](0009-other.md)",
        "Aceptado",
    ],
)
def test_a_record_plainly_in_force_gets_no_note(tmp_path, said):
    assert with_status(tmp_path, said) == ("active", [], [], [])


@pytest.mark.parametrize(
    ("said", "status", "successors"),
    [
        ("Rejected: it only works on Linux", "retired", []),
        ("Rejected by the board", "retired", []),
        ("Withdrawn on 4 May 2023, since nobody needed it", "retired", []),
        ("Deprecated in favour of ADR 9", "retired", []),
        ("Proposed → Accepted → Deprecated", "retired", []),
        ("2023-01-01 Deprecated\n\n2020-01-01 Accepted", "retired", []),
        ("Proposed\n\nRejected (too slow)", "retired", []),
        ("![state](https://img.example.net/badge/status-deprecated-grey)", "retired", []),
        ("[![Withdrawn](w.svg)](https://example.net)", "retired", []),
        ('<span class="label red"><b>Rejected</b></span>', "retired", []),
        ('<img src="r.png" alt="Rejected">', "retired", []),
        (":x: Rejected", "retired", []),
        ("Abgelehnt", "retired", []),
        ('Superseded by <a href="0009-other.md">the new one</a>', "superseded", [9]),
        ("[Superseded by ADR 9](0009-other.md)", "superseded", [9]),
        ("Superseded by [[0009-other]]", "superseded", [9]),
        ("Superseded by ADR-0009 Keep one queue for each tenant", "superseded", [9]),
        ("Superseded by ADR 9: one queue for each tenant", "superseded", [9]),
        ("Superseded by ADR 3 and ADR 9", "superseded", [3, 9]),
        ("Superseded by ADR 9 (previously accepted)", "superseded", [9]),
        ("Superseded by “Other 9”", "superseded", [9]),
        ("Superseded by ADR 9, which adds retries for uploads", "superseded", [9]),
        ("Accepted. This ADR was later superseded by ADR 9.", "superseded", [9]),
        ("Deprecated, superseded by ADR 9", "superseded", [9]),
        ("superseded-by 9", "superseded", [9]),
        ("accepted\nsuperseded by ADR 9", "superseded", [9]),
        ("Superseded (2024-06-16) by [it](0009-other.md) — we split it", "superseded", [9]),
        ("Superseded by [it](0009-other.md)\n(2024-06-16): search is live. Until then, wait", "superseded", [9]),
        ("Remplacé par [ADR 9](0009-other.md)", "superseded", [9]),
        ("Ersetzt durch ADR-0009", "superseded", [9]),
    ],
)
def test_a_plain_ending(tmp_path, said, status, successors):
    for badge in ("w.svg", "r.png"):
        (tmp_path / badge).write_text("A badge.")
    assert with_status(tmp_path, said) == (status, successors, [], [])


@pytest.mark.parametrize(
    ("said", "numbers", "is_noted"),
    [
        ("Accepted. Supersedes ADR 2, and the naming part of ADR 3.", [2], True),
        ("Accepted. Supersedes ADR 2 and ADR 3's naming.", [2], True),
        ("Accepted. Supersedes ADR 2 and ADR 3 (section 4).", [2], True),
        ("Accepted. Supersedes ADR 2 and partly ADR 3.", [], True),
        ("Accepted. Supersedes ADR 2 and amends ADR 3.", [2], False),
        ("Accepted. Supersedes sections 2 and 3 of ADR 9.", [], True),
        ("Accepted. Supersedes ADR 2 for the mobile app.", [], True),
        ("Accepted. Replaces 2 cron jobs.", [], True),
        ("Accepted\nSupersedes: ADR-0002 (`old/superseded/0002-other.md`)", [2], False),
        ("Accepted\n\nSupersedes:\n\n- [Two](0002-other.md)\n- [Three](0003-other.md)", [2, 3], False),
        ("Pending. Supersedes ADR 2.", [], False),
        ("Rejected. Supersedes ADR 2.", [], False),
    ],
)
def test_only_records_named_whole_are_superseded(tmp_path, said, numbers, is_noted):
    _, successors, supersedes, notes = with_status(tmp_path, said)
    assert (successors, supersedes, bool(notes)) == ([], numbers, is_noted)


@pytest.mark.parametrize(
    "text",
    [
        "# Log\n\n## ADR 1: cron\n\nStatus: superseded by ADR 2\n\n## ADR 2: queue\n\nStatus: accepted",
        "# Log\n\n## Cron\n\n### Status\n\nRejected\n\n## Queue\n\n### Status\n\nAccepted",
        "# Cron\n\n## Status\n\nRejected\n\n# Queue\n\n## Status\n\nAccepted",
        "# Log\n\n## Cron\n\nThis decision was superseded by ADR 9.\n\nStatus: superseded\n\n## Queue\n\nStatus: accepted",
        "# Log\n\n| What | Status |\n|--|--|\n| Cron | Rejected |\n| Queue | Accepted |",
        "# Mail\n\n## Option A\n\n### Status\n\nRejected\n\n## Decision\n\nOption B.",
    ],
)
def test_an_entrys_status_is_not_the_files(tmp_path, text):
    status, _, _, (note,) = outcome(tmp_path, text)
    assert (status, "entries" in note) == ("active", True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "0001-a.rst",
            "1. Mail\n=======\n\nStatus\n------\n\nSuperseded by :doc:`0009-other`\n\nContext\n-------\n\nX.",
        ),
        ("0001-a.rst", "=======\n1. Mail\n=======\n\n:Status: Superseded by\n   `ADR 9 <0009-other.md>`_\n\nText."),
        ("0001-a.adoc", "= 1. Mail\n\n== Status\n\nSuperseded by xref:0009-other.md[9. Other]\n\n== Context\n\nX."),
        ("0001-a.adoc", "= 1. Mail\n:status: superseded by ADR 9\n\nText."),
        ("0001-a.adoc", '= 1. Mail\n\n[cols="1,3"]\n|===\n|Date\n|2020\n\n|Status\n|Superseded by ADR 9\n|===\n'),
        ("0001-a.html", "<h1>1. Mail</h1><h2>Status</h2><p>Superseded by <a href='0009-other.md'>it</a></p>"),
        ("0001-a.md", "# 1. Mail\n\n<table><tr><th>Status</th>\n<td>Superseded by ADR 9</td></tr></table>"),
        ("0001-a.md", "# 1. Mail\n\nDate: 2024-01-05. Status: superseded by ADR 9."),
        ("0001-a.md", "# 1. Post\n\n* **Estado:** sustituido por ADR 9\n\n## Contexto\n\nNada."),
        ("0001-a.md", "---\nstatus: superseded\nsuperseded_by: [ADR-0009]\n---\n# 1. Mail\n\nText."),
    ],
)
def test_a_status_in_any_markup(tmp_path, name, text):
    assert outcome(tmp_path, text, name) == ("superseded", [9], [], [])


def test_a_record_in_an_unknown_language_says_that_its_status_was_not_read(tmp_path):
    status, _, _, notes = outcome(tmp_path, "# 1. Posti\n\nTila: korvattu\n\n## Tausta\n\nKuorma kasvoi.")
    assert (status, notes) == ("active", ["No status was understood in it, so it stays active."])


def test_real_records_are_superseded_as_labelled(tmp_path, outside_data):
    with tarfile.open(outside_data / "samples" / "team-files.tar.gz") as samples:
        samples.extractall(tmp_path, filter="data")
    with (outside_data / "samples" / "superseded.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] != "partial"]
    records = read_all([tmp_path]).records
    links = Links(records)
    found = {(r.path, new) for r in records for words in r.superseded_by for new in links.meant_by(words, r.path)}
    found |= {(old, r.path) for r in records for words in r.supersedes for old in links.meant_by(words, r.path)}
    assert found == {(tmp_path / row["folder"] / row["old"], tmp_path / row["folder"] / row["new"]) for row in rows}
    assert {r.path for r in records if r.status == "superseded"} <= {old for old, _ in found}
