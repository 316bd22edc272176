"""`cairn check`."""

import json
import sys
from dataclasses import dataclass

from cairn_cli.check import annotations, reports
from cairn_cli.check.anchors import WorkingTree
from cairn_cli.check.changes import Changes
from cairn_cli.check.edit_rules import Hit, hits_in
from cairn_cli.check.repository import Repository
from cairn_cli.output import Json, print_json
from cairn_client.configuration import require_scope
from cairn_client.files import project_root
from cairn_client.rules import rules_in_force
from cairn_client.transport import Server
from cairn_core.anchors import parse_anchor
from cairn_core.errors import CairnError, Forbidden, InvalidDestination, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.vocabulary import NOTICE, TRUST_LEVELS

_MAX_REASON_CHARS = 1500
_LISTS = ("stale", "unchecked", "moved", "below_min_trust", "touched", "other_repository")
_OUTCOMES = ("flagged", "cleared", "not_flagged", "fixed", "not_fixed")


@dataclass(frozen=True)
class Options:
    base: str | None
    staged: bool
    format: str  # text, json, github, gitlab or sarif
    flag: bool
    fix: bool
    min_trust: str


def _grant(scope: str, role: str) -> str:
    return f"A maintainer can give it in the portal, or the operator by `cairn admin grant {scope} NAME {role}`."


def _anchored(server: Server, scope: str) -> list[Json]:
    try:
        rows = server.memories_of(scope)
    except InvalidDestination as error:
        needs = f"If {scope} exists, this token needs `reader` there. {_grant(scope, 'reader')}"
        raise InvalidDestination(f"{error.message} {needs}", **error.details) from None
    rows = [row | server.memory(row["id"], row["revision"]) if "anchors" in row.get("cut", []) else row for row in rows]
    return [row for row in rows if row.get("anchors")]


def _findings(tree: WorkingTree, memory: Json, changes: Changes | None) -> list[Json]:
    findings = []
    for anchor in memory["anchors"]:
        finding = {name: memory[name] for name in ("id", "revision", "title", "trust")} | {"anchor": anchor}
        finding |= (verdict := tree.judge(anchor))._asdict()
        if changes:
            places = [parse_anchor(place) for place in (anchor, verdict.moved_to) if place]
            tests = [place.names if tree.path_of(place) else place.covers for place in places]
            finding["changed"] = [path for path in changes.paths if any(test(path) for test in tests)]
        findings.append(finding)
    return findings


def _update_flag(server: Server, memory: Json, findings: list[Json], report: Json) -> None:
    """Flags or unflags the memory. The reason quotes only its own anchors, and nothing from the working tree."""
    stale = [f"{finding['anchor']}: {finding['detail']}" for finding in findings if finding["state"] == "stale"]
    is_flagged = any(known["kind"] == "anchor" for known in memory.get("flags", []))
    flag = {"id": memory["id"], "revision": memory["revision"], "kind": "anchor"}
    try:
        if stale and not is_flagged:
            server.call("memory_flag", reason="\n".join(stale)[:_MAX_REASON_CHARS], **flag)
            report["flagged"].append(memory["id"])
        elif is_flagged and all(finding["state"] in ("ok", "moved") for finding in findings):
            server.call("memory_flag", reason="Its anchors hold again.", holds=True, **flag)
            report["cleared"].append(memory["id"])
    except CairnError as error:
        report["not_flagged"].append({"id": memory["id"], "cause": _cause(error, memory)})


def _cause(error: CairnError, memory: Json) -> str:
    if isinstance(error, Forbidden) and error.details.get("needs") == "writer":
        return f"This token needs `writer` on {memory['scope']}. {_grant(memory['scope'], 'writer')}"
    return error.message


def _propose_moves(server: Server, memory: Json, findings: list[Json], report: Json) -> None:
    """Proposes the new anchors, on top of any waiting edit. A rejected proposal is not repeated."""
    if not (moves := {finding["anchor"]: finding["moved_to"] for finding in findings if finding["moved_to"]}):
        return
    try:
        latest = server.memory(memory["id"], memory["latest_revision"]).get("anchors", [])
        anchors = latest if memory.get("pending_revision") else memory["anchors"]
        if (moved := list(dict.fromkeys(moves.get(anchor, anchor) for anchor in anchors))) != latest:
            edit = server.call(
                "memory_update", id=memory["id"], expected_revision=memory["latest_revision"], anchors=moved
            )
            report["fixed"].append(
                {"id": memory["id"], "anchors": moved, "review": edit.get("review", {}).get("url", "")}
            )
    except CairnError as error:
        report["not_fixed"].append({"id": memory["id"], "cause": _cause(error, memory)})


def _check_anchors(
    server: Server, memories: dict[str, Json], tree: WorkingTree, changes: Changes | None, asked: Options
) -> Json:
    counting = TRUST_LEVELS[TRUST_LEVELS.index(asked.min_trust) :]
    report: Json = {"anchors": 0} | {name: [] for name in (*_LISTS, *_OUTCOMES)}
    repository = Repository(project_root())
    for memory in memories.values():
        if repository.is_foreign(memory):
            report["other_repository"].append(memory["id"])
            continue
        findings = _findings(tree, memory, changes)
        if not (relevant := [finding for finding in findings if not changes or finding["changed"]]):
            continue
        report["anchors"] += len(relevant)
        for finding in relevant:
            is_excused = finding["state"] in ("stale", "unchecked") and memory["trust"] not in counting
            if finding["state"] != "ok":
                report["below_min_trust" if is_excused else finding["state"]].append(finding)
        report["touched"] += relevant if changes else []
        if asked.flag:
            _update_flag(server, memory, findings, report)
        if asked.fix:
            _propose_moves(server, memory, relevant, report)
    return report


def _check_rules(server: Server, scope: str, changes: Changes) -> tuple[Json, list[Hit]]:
    """Fetches the rules from the server each time. The hooks' local copy could be stale, or edited."""
    rules = [rule for rule in rules_in_force(server, scope) if any(t["on"] == "edit" for t in rule.get("triggers", []))]
    report: Json = {"rules": len(rules), "hits": [], "lifted": []}
    standing = []
    for hit in hits_in(changes.files, rules):
        finding = {name: hit.rule[name] for name in ("id", "revision", "title", "trust")}
        finding |= {"action": hit.action, "level": reports.LEVEL_OF_ACTION[hit.action]}
        finding |= {"path": hit.file.path, "line": hit.line, "text": hit.text}
        if reason := hit.reason_to_lift:
            report["lifted"].append(finding | {"reason": reason})
        else:
            report["hits"].append(finding)
            standing.append(hit)
    return report, standing


def run(scope: str, asked: Options) -> int:
    require_one_of("--min-trust", asked.min_trust, TRUST_LEVELS)
    scope, root = require_scope(scope), project_root()
    server, tree = Server.configured(), WorkingTree(root)
    changes = Changes(root, asked.base, asked.staged) if asked.base is not None or asked.staged else None
    memories = {memory["id"]: memory for memory in _anchored(server, scope_path(scope))}
    of_rules, hits = _check_rules(server, scope, changes) if changes else ({}, [])
    report = {"notice": NOTICE, "scope": scope} | of_rules | _check_anchors(server, memories, tree, changes, asked)

    summary = "\n".join(reports.summary(report, asked.flag, asked.fix, changes))
    if asked.format == "json":
        print_json(report)
    elif asked.format == "text":
        found = [text.replace("##[", "## [") for text in reports.as_text(report, memories, hits)]  # runners obey ##[
        print(*[NOTICE] * bool(found), *found, summary, sep="\n")
    else:
        marks = [*reports.of_rules(hits), *reports.of_anchors(report, memories, tree, changes)]
        if asked.format == "github":
            print(*[NOTICE] * bool(marks), *annotations.github(marks), summary, sep="\n")
        else:
            print(json.dumps(annotations.gitlab(marks) if asked.format == "gitlab" else annotations.sarif(marks)))
            print(summary, file=sys.stderr)
    is_blocked = any(hit.action == "block" for hit in hits)
    return int(bool(is_blocked or report["stale"] or report["unchecked"] or report["not_fixed"]))
