"""`cairn learn --propose`: stores a rule, with a theme's comments as its evidence."""

import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cairn_cli.learn import wording
from cairn_cli.learn.reports import code_of, shortened
from cairn_cli.memories.reads import given, headline, print_triggers, review_line
from cairn_cli.output import Json, counted, print_json, quoted
from cairn_client.files import project_root, read_text
from cairn_client.transport import Server
from cairn_core.errors import CairnError, InvalidArgument, SetupError
from cairn_core.learning import MAX_LINK_CHARS, MAX_LINKS, MAX_QUOTE_CHARS, MAX_QUOTES
from cairn_core.triggers.definition import MAX_CHARS, Trigger, parse_triggers
from cairn_core.triggers.matching import first_match

_EXAMPLES = 3
_COMMENTS_FOR_EXAMPLES = 50
_SCISSORS = "------ Write the rule above this line: what to do, where, and why. The rest is not stored. ------"


@dataclass(frozen=True)
class Draft:
    title: str
    text: str
    trigger: Json  # the options that were given
    request_review: bool


def _from_editor(theme: Json) -> str:
    """Lets the user write the rule in their editor, starting from the most typical comment."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InvalidArgument("Give the rule with --text. In a terminal, your editor opens instead.")
    others = [f"- {quoted(shortened(comment['text'], 300))}" for comment in theme["comments"][1:MAX_QUOTES]]
    typical = wording.prose(theme["comments"][0]["text"])
    start = "\n".join([shortened(typical, 1000), "", _SCISSORS, "Reviewers also said:", *others, ""])
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "rule.md").write_text(start, encoding="utf-8")
        try:
            subprocess.run([*shlex.split(editor, posix=os.name != "nt"), path], check=True)
        except (OSError, ValueError, subprocess.CalledProcessError):
            raise SetupError("The editor failed, so nothing was stored. Set EDITOR, or give --text.") from None
        edited = read_text(path)
    if edited.split() == start.split() or not (text := edited.partition(_SCISSORS)[0].strip()):
        raise InvalidArgument("The text is unchanged or empty, so nothing was stored. Say the rule in your own words.")
    return text


def _triggers(theme: Json, options: Json) -> list[Trigger]:
    """Builds the trigger. Unless examples are given, the reviewed lines that it matches become its examples."""
    if not options:
        return []
    if "pattern" not in options:
        raise InvalidArgument("A trigger needs --pattern.")
    (trigger,) = parse_triggers([{"on": "edit"} | options])
    if trigger["on"] == "edit" and "examples" not in trigger:
        root, comments = project_root(), theme["comments"][:_COMMENTS_FOR_EXAMPLES]
        lines = [line for comment in comments for line in code_of(comment, root).split("\n")[::-1]]
        added = dict.fromkeys(line[1:MAX_CHARS] for line in lines if line.startswith("+"))
        trigger["examples"] = [line for line in added if first_match(trigger, line) is not None][:_EXAMPLES]
        if added and not trigger["examples"]:
            raise InvalidArgument(
                "The pattern matches none of the added lines that this theme's comments were about. "
                "Correct it, or give an --example of your own."
            )
    return [trigger]


def _evidence(theme: Json) -> Json:
    comments = [comment for comment in theme["comments"] if len(comment["url"]) <= MAX_LINK_CHARS]
    quotes = [
        {"url": comment["url"]} | {name: shortened(comment.get(name, ""), MAX_QUOTE_CHARS) for name in ("text", "path")}
        for comment in comments[:MAX_QUOTES]
    ]
    return {"links": [comment["url"] for comment in comments[:MAX_LINKS]], "quotes": quotes, "pulls": theme["pulls"]}


def propose(theme: Json, draft: Draft, scope: str, as_json: bool) -> None:
    server, triggers = Server.configured(), _triggers(theme, given(draft.trigger))
    text = draft.text.strip() or _from_editor(theme)
    fields = given({"title": draft.title, "triggers": triggers, "request_review": draft.request_review})
    try:
        made = server.call("memory_create", body=text, kind="convention", scope=scope, **fields)
    except (CairnError, SetupError):
        if not draft.text.strip():
            print(f"Not stored. You wrote:\n\n{text}\n", file=sys.stderr)
        raise
    memory, evidence = made["memory"], _evidence(theme)
    try:
        server.call("learn_evidence", id=memory["id"], **evidence)
    except (CairnError, SetupError) as failure:
        raise SetupError(f"The rule is stored as {memory['id'][:8]}, but its evidence is not. {failure}") from None
    if as_json:
        return print_json(made)
    print("Stored" if made["created"] else "Already stored:", headline(memory))
    print_triggers(memory)
    for example in (line for trigger in triggers for line in trigger.get("examples", [])):
        print(f"  Example: {quoted(example)}")
    print(f"  Evidence: {counted(len(evidence['links']), 'comment')}")
    if twin := made.get("rejected_before"):
        print(f"A maintainer rejected a similar text before (id {twin['id']}): {quoted(twin.get('reason', ''))}")
    for other in made.get("similar", []):
        print(f"Similar: {headline(other)}")
    short = memory["id"][:8]
    print(
        f"Try it: cairn rules test {short}"
        if triggers
        else f"Add a trigger: cairn update {short} --on edit --pattern PATTERN"
    )
    return print(
        review_line(made["review"]) if made.get("review") else f"Ask for review: cairn update {short} --request-review"
    )
