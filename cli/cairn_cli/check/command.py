"""`cairn check`."""

from cairn_cli.check import reports
from cairn_cli.check.anchors import WorkingTree
from cairn_cli.check.changes import Changes
from cairn_cli.output import Json, print_json
from cairn_client.configuration import require_scope
from cairn_client.files import project_root
from cairn_client.transport import Server
from cairn_core.anchors import parse_anchor
from cairn_core.errors import CairnError, Forbidden, InvalidArgument, InvalidDestination, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.vocabulary import NOTICE, TRUST_LEVELS

_MAX_REASON_CHARS = 1500
_LISTS = ("stale", "unchecked", "moved", "below_min_trust", "touched")
_OUTCOMES = ("flagged", "cleared", "not_flagged", "fixed", "not_fixed")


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
    """The reason holds the memory's own anchors, and nothing from the working tree."""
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
    """On top of any edit that waits, and not again after a maintainer has rejected the same."""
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


def run(
    scope: str,
    flag: bool,
    as_json: bool,
    base: str = "",
    for_github: bool = False,
    fix: bool = False,
    min_trust: str = "",
) -> int:
    if as_json and for_github:
        raise InvalidArgument("Choose --json or --format github, not both.")
    counting = TRUST_LEVELS[
        TRUST_LEVELS.index(require_one_of("--min-trust", min_trust or "unverified", TRUST_LEVELS)) :
    ]
    scope, root = require_scope(scope), project_root()
    server, tree, changes = Server.configured(), WorkingTree(root), Changes(root, base) if base else None
    report: Json = {name: [] for name in (*_LISTS, *_OUTCOMES)}
    memories, checked = {memory["id"]: memory for memory in _anchored(server, scope_path(scope))}, 0
    for memory in memories.values():
        findings = _findings(tree, memory, changes)
        if not (relevant := [finding for finding in findings if not changes or finding["changed"]]):
            continue
        checked += len(relevant)
        for finding in relevant:
            is_excused = finding["state"] in ("stale", "unchecked") and memory["trust"] not in counting
            if finding["state"] != "ok":
                report["below_min_trust" if is_excused else finding["state"]].append(finding)
        report["touched"] += relevant if changes else []
        if flag:
            _update_flag(server, memory, findings, report)
        if fix:
            _propose_moves(server, memory, relevant, report)

    report = {"notice": NOTICE, "scope": scope, "anchors": checked, **report}
    if as_json:
        print_json(report)
    else:
        if for_github:
            reports.print_annotations(report, memories, tree, changes)
        else:
            reports.print_findings(report, memories)
        reports.print_summary(report, flag, fix, base)
    return int(bool(report["stale"] or report["unchecked"] or report["not_fixed"]))
