"""Prints the findings of `cairn check`: as text, as annotations, and as a summary."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from cairn_cli.check.anchors import WorkingTree
from cairn_cli.check.annotations import Annotation, Level
from cairn_cli.check.changes import Changes
from cairn_cli.check.edit_rules import Hit
from cairn_cli.output import Json, block_quote, counted, one_line, provenance, quoted
from cairn_core.anchors import parse_anchor

LEVEL_OF_ACTION: dict[str, Level] = {"block": "error", "stop": "warning", "tell": "notice"}
_LEVELS: dict[str, Level] = {"stale": "error", "unchecked": "error", "moved": "warning", "below_min_trust": "warning"}
_FILES_SHOWN = 3
_RULE_CHARS = 1000
_LINE_CHARS = 200


def _each(report: Json) -> Iterator[tuple[Level, str, Json]]:
    """Yields each finding about an anchor, with its level and its label."""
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


def _rule_lines(rule: Json, action: str) -> list[str]:
    short_id, body = rule["id"][:8], rule["body"].strip()
    lines = [] if body == rule["title"] else block_quote(body[:_RULE_CHARS]).split("\n")
    if body[_RULE_CHARS:]:
        lines.append(f"`cairn get {short_id}` prints the rest.")
    lines.append(f"[{provenance(rule)}]")
    if action != "block":
        lines.append(f"If it does not apply, say why in a comment on the line: cairn-ignore {short_id}: REASON")
    return lines


def _by_rule(hits: list[Hit]) -> Iterator[tuple[Level, list[str], list[Hit]]]:
    """Groups the hits by rule, errors first. Each group comes with the lines that describe its rule."""

    def group(hit: Hit) -> tuple[int, str]:
        return list(LEVEL_OF_ACTION).index(hit.action), hit.rule["id"]

    for _, alike in groupby(sorted(hits, key=group), group):
        first, *others = alike
        yield LEVEL_OF_ACTION[first.action], _rule_lines(first.rule, first.action), [first, *others]


def place_and_text(path: str, line: int, text: str) -> str:
    """Formats `path:line: text`, which editors link. A path that looks like a CI command is quoted."""
    name = path if one_line(path) == path and not path.startswith(":") else quoted(path)
    return f"{name}:{line}: {one_line(text[:_LINE_CHARS])}{'…' * (len(text) > _LINE_CHARS)}"


def as_text(report: Json, memories: dict[str, Json], hits: list[Hit]) -> Iterator[str]:
    for level, about, alike in _by_rule(hits):
        places = [place_and_text(hit.file.path, hit.line, hit.text) for hit in alike]
        yield "\n  ".join([f"{level}: {one_line(alike[0].rule['title'])}", *places, *about])
    for _, word, finding in _each(report):
        yield "\n  ".join([f"{word}: {one_line(finding['title'])}", *_lines(finding, memories[finding["id"]])])


def of_rules(hits: list[Hit]) -> Iterator[Annotation]:
    for level, about, alike in _by_rule(hits):
        rule = alike[0].rule
        heading, message = f"Cairn rule {rule['id'][:8]}", "\n".join([quoted(rule["title"]), *about])
        yield from (Annotation(level, rule, heading, message, hit.file.path, hit.line, hit.text) for hit in alike)


def of_anchors(
    report: Json, memories: dict[str, Json], tree: WorkingTree, changes: Changes | None
) -> Iterator[Annotation]:
    for level, word, finding in _each(report):
        anchor, memory = parse_anchor(finding["moved_to"] or finding["anchor"]), memories[finding["id"]]
        message = "\n".join([quoted(finding["title"]), *_lines(finding, memory)])
        changed = [path for path in finding.get("changed", []) if anchor.covers(path)]
        for path in changed[:_FILES_SHOWN] or [tree.path_of(anchor) or anchor.path]:
            line = tree.line_of(anchor, path) or (changes.first_line(path) if changes else 1)
            yield Annotation(level, memory, f"Cairn note {word}", message, path, line, finding["anchor"])


def summary(report: Json, flag: bool, fix: bool, changes: Changes | None) -> Iterator[str]:
    for edit in report["fixed"]:
        yield f"Proposed new anchors for {edit['id']}: {edit['review']}" if edit["review"] else f"Fixed {edit['id']}."
    for name, verb in (("not_flagged", "update the flag of"), ("not_fixed", "fix")):
        for refusal in report[name]:
            yield f"Could not {verb} {refusal['id']}: {one_line(refusal['cause'])}"
    if changes:
        found = Counter(hit["level"] for hit in report["hits"])
        counts = [counted(found[level], level) for level in LEVEL_OF_ACTION.values()]
        counts += [f"{len(report['lifted']):,} silenced by a comment"] if report["lifted"] else []
        yield f"{counted(report['rules'], 'rule')} on the added lines: {', '.join(counts)}."
    counts = [f"{len(report[state])} {state}" for state in ("stale", "unchecked", "moved")]
    counts += [f"{len(report['below_min_trust'])} below --min-trust"] if report["below_min_trust"] else []
    touched = f" touched {one_line(changes.description)}" if changes else ""
    line = f"{counted(report['anchors'], 'anchor')} in {report['scope']}{touched}: {', '.join(counts)}."
    if foreign := report["other_repository"]:
        line += f" Left out: {counted(len(foreign), 'note')} from another repository."
    line += f" Newly flagged: {len(report['flagged'])}. Cleared: {len(report['cleared'])}." * flag
    yield line + f" Edits made or proposed: {len(report['fixed'])}." * fix
