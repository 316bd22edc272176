"""What `cairn check` prints: for a terminal, or as GitHub's workflow commands."""

from collections.abc import Iterator

from cairn_cli.check.anchors import WorkingTree
from cairn_cli.check.changes import Changes
from cairn_cli.output import Json, counted, one_line, provenance, quoted
from cairn_core.anchors import parse_anchor

_LEVELS = {"stale": "error", "unchecked": "error", "moved": "warning", "below_min_trust": "warning"}
_FILES_SHOWN = 3
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def _each(report: Json) -> Iterator[tuple[str, str, Json]]:
    """GitHub's level, our word, and the finding."""
    for name, level in _LEVELS.items():
        for finding in report[name]:
            yield level, finding["state"] + " (below --min-trust)" * (name == "below_min_trust"), finding
    yield from (("notice", "touched", finding) for finding in report["touched"] if finding["state"] == "ok")


def _lines(finding: Json, memory: Json) -> list[str]:
    lines = [f"[{provenance(memory)}]", f"{quoted(finding['anchor'])} {one_line(finding['detail'])}".rstrip()]
    if changed := finding.get("changed"):
        more = f" and {len(changed) - _FILES_SHOWN:,} more" if changed[_FILES_SHOWN:] else ""
        lines.append(f"Changed: {', '.join(map(quoted, changed[:_FILES_SHOWN]))}{more}")
        lines.append(f"> {one_line(memory.get('snippet', ''))}")
    return lines


def print_findings(report: Json, memories: dict[str, Json]) -> None:
    if findings := list(_each(report)):
        print(report["notice"])
    for _, word, finding in findings:
        lines = [f"{word}: {one_line(finding['title'])}", *_lines(finding, memories[finding["id"]])]
        print("\n  ".join(lines).replace("##[", "## ["))  # which CI runners obey anywhere in a line


def print_annotations(report: Json, memories: dict[str, Json], tree: WorkingTree, changes: Changes | None) -> None:
    if findings := list(_each(report)):
        print(report["notice"])
    for level, word, finding in findings:
        anchor = parse_anchor(finding["moved_to"] or finding["anchor"])
        message = "\n".join([quoted(finding["title"]), *_lines(finding, memories[finding["id"]])]).translate(
            _IN_MESSAGE
        )
        changed = [path for path in finding.get("changed", []) if anchor.covers(path)]
        for path in changed[:_FILES_SHOWN] or [tree.path_of(anchor) or anchor.path]:
            line = tree.line_of(anchor, path) or (changes.first_line(path) if changes else 1)
            place = f"file={one_line(path).translate(_IN_PROPERTY)},line={line}"
            print(f"::{level} {place},title=Cairn note {word}::{message}")


def print_summary(report: Json, flag: bool, fix: bool, base: str) -> None:
    for edit in report["fixed"]:
        print(f"Proposed new anchors for {edit['id']}: {edit['review']}" if edit["review"] else f"Fixed {edit['id']}.")
    for name, verb in (("not_flagged", "update the flag of"), ("not_fixed", "fix")):
        for refusal in report[name]:
            print(f"Could not {verb} {refusal['id']}: {one_line(refusal['cause'])}")
    counts = [f"{len(report[state])} {state}" for state in ("stale", "unchecked", "moved")]
    counts += [f"{len(report['below_min_trust'])} below --min-trust"] if report["below_min_trust"] else []
    touched = f" touched since {one_line(base)}" if base else ""
    summary = f"{counted(report['anchors'], 'anchor')} in {report['scope']}{touched}: {', '.join(counts)}."
    summary += f" Newly flagged: {len(report['flagged'])}. Cleared: {len(report['cleared'])}." * flag
    print(summary + f" Edits made or proposed: {len(report['fixed'])}." * fix)
