"""`cairn rules test` and `cairn rules list`."""

from cairn_cli import git
from cairn_cli.check.edit_rules import hits_in
from cairn_cli.check.patches import changed_by
from cairn_cli.check.reports import place_and_text
from cairn_cli.hooks.counts import send_pending
from cairn_cli.output import Json, counted, one_line, print_json, provenance, quoted
from cairn_client.configuration import find_scope
from cairn_client.files import project_root, repository_of
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument
from cairn_core.triggers.definition import describe
from cairn_core.vocabulary import NOTICE

_HITS_SHOWN = 50
_COUNTS = ("sent", "fired", "heeded", "overridden")


def _newest_commits(limit: int) -> list[str]:
    root = project_root()
    if not (repository_of(root) and git.commit_of(root)):
        raise InvalidArgument("There is no history to try it on. Run this in a git repository that has commits.")
    # The oldest commit of a shallow clone seems to add every line.
    parents = (f"--min-parents={int(git.is_shallow(root))}", "--max-parents=1")
    return git.ask(root, "rev-list", *parents, f"--max-count={limit}", "HEAD", "--").split()


def try_on_history(memory_id: str, limit: int, as_json: bool) -> None:
    server = Server.configured()
    rule = server.call("memory_get", id=memory_id)["memory"]
    if rule["revision"] != rule["latest_revision"]:
        rule = server.call("memory_get", id=rule["id"], revision=rule["latest_revision"])["memory"]
    if not (triggers := rule.get("triggers")):
        raise InvalidArgument(f"Revision {rule['revision']} has no triggers. Add one with `cairn update --on`.")
    untried = [trigger for trigger in triggers if trigger["on"] != "edit"]
    commits = _newest_commits(limit)
    files = changed_by(project_root(), commits) if untried != triggers else []
    hits: list[Json] = [
        {"commit": hit.file.commit, "path": hit.file.path, "line": hit.line, "text": hit.text, "action": hit.action}
        for hit in hits_in(files, [rule])
    ]
    if as_json:
        about = {"notice": NOTICE, "id": rule["id"], "revision": rule["revision"]}
        return print_json(about | {"commits": len(commits), "hits": hits, "not_tried": untried})
    print(f"{NOTICE}\n\n{quoted(rule['title'])}\n  [{provenance(rule)}]")
    for trigger in triggers:
        print(f"  {one_line(describe(trigger, rule.get('anchors', [])))}")
    print()
    for hit in hits[:_HITS_SHOWN]:
        print(hit["commit"][:10], place_and_text(hit["path"], hit["line"], hit["text"]))
    if hits[_HITS_SHOWN:]:
        print(f"And {len(hits) - _HITS_SHOWN:,} more, which --json lists.")
    if untried != triggers:
        share = f"{len({hit['commit'] for hit in hits}):,} of {counted(len(commits), 'commit')}"
        print(f"It would have fired on {counted(len(hits), 'line')}, in {share}.")
    if untried:
        print(f"Not tried: {counted(len(untried), 'trigger')} on a command or an error, which git does not record.")
    return None


def list_(scope: str, as_json: bool) -> None:
    server = Server.configured()
    send_pending(server)
    usage = server.call("memory_rule_usage", scope=find_scope(scope))
    if as_json:
        return print_json(usage)
    if rules := usage["results"]:
        print(f"{usage['notice']}\n\n{'id':8}", *(f"{name:>10}" for name in _COUNTS), " title")
    for rule in rules:
        print(rule["id"][:8], *(f"{rule[name]:10,}" for name in _COUNTS), f" {quoted(rule['title'])}")
    more = f" {usage['omitted']:,} more are not shown: name a narrower --scope." if usage.get("omitted") else ""
    print(f"{counted(len(rules), 'rule')} in force.{more}")
    if skills := usage["skills"]:
        print(*([] if rules else [f"\n{usage['notice']}\n"]), f"\n{'id':8} {'used':>10}  skill", sep="")
    for skill in skills:
        print(f"{skill['id'][:8]} {skill['used']:10,}  {quoted(skill['title'])}")
    if usage["skills_omitted"]:
        print(f"{usage['skills_omitted']:,} more skills are not shown: name a narrower --scope.")
    return None
