"""`cairn secret add`, `cairn secret list` and `cairn run`."""

import json
import os
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from cairn_cli.memories.reads import headline, review_line
from cairn_cli.output import Json, one_line, print_json, provenance, quoted
from cairn_cli.secrets.child import run_masked
from cairn_client.configuration import find_scope
from cairn_client.secrets import resolve, secrets_in_reach
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.secret_names import require_variable_name
from cairn_core.kinds.secret_references import parse_reference
from cairn_core.scopes import PERSONAL
from cairn_core.vocabulary import NOTICE


def _obstacle(memory: Json) -> str:
    if memory["scope"] == PERSONAL:
        return "" if memory.get("enabled") else "It cannot be used until you confirm it in the portal, under Secrets."
    return "" if memory["trust"] == "approved" else "It cannot be used until a maintainer approves it."


def _checked(name: str, reference: str) -> Json:
    """Checks the name and the reference locally, so that a value typed in their place never leaves this machine."""
    try:
        parse_reference(reference := reference.strip())
        return {"title": require_variable_name(name.strip()), "spec": {"reference": reference}}
    except InvalidArgument as refusal:
        said = refusal.message.replace("`spec.reference`", "REFERENCE").replace("`title`", "NAME")
        raise InvalidArgument(said) from None


def _print_written(verb: str, reply: Json, as_json: bool) -> None:
    if as_json:
        return print_json(reply)
    print(verb, headline(reply["memory"]))
    if obstacle := _obstacle(reply["memory"]):
        print(obstacle)
    return print(review_line(reply["review"])) if reply.get("review") else None


def add(name: str, reference: str, purpose: str, scope: str, as_json: bool) -> None:
    fields = _checked(name, reference)
    made = Server.configured().call(
        "memory_create", kind="secret", body=purpose or fields["title"], scope=scope, request_review=True, **fields
    )
    _print_written("Stored" if made["created"] else "Already stored:", made, as_json)


def move(memory_id: str, reference: str, as_json: bool) -> None:
    server = Server.configured()
    memory = server.call("memory_get", id=memory_id)["memory"]
    if memory["kind"] != "secret":
        raise InvalidArgument(f"That memory is a {memory['kind']}, and not a secret.")
    change = {"id": memory["id"], "expected_revision": memory["latest_revision"], "request_review": True}
    spec = _checked(memory["title"], reference)["spec"]
    _print_written("Updated", server.call("memory_update", spec=spec, **change), as_json)


def list_secrets(scope: str, as_json: bool) -> None:
    secrets = list(secrets_in_reach(Server.configured(), find_scope(scope)))
    if as_json:
        return print_json({"notice": NOTICE, "results": secrets, "total": len(secrets)})
    print(
        NOTICE if secrets else "There are no secrets that you can read. `cairn secret add` records where one is kept."
    )
    for memory in secrets:
        print(f"\n{one_line(memory['title'])}  {one_line(memory.get('spec', {}).get('reference', ''))}")
        if memory["snippet"] != memory["title"]:
            print(f"  {quoted(memory['snippet'])}")
        print(f"  [{provenance(memory)}]")
        if obstacle := _obstacle(memory):
            print(f"  {obstacle}")
    return None


def _end_by(number: int) -> int:
    """Dies of the signal that ended the command, so that a shell's loop stops on Ctrl-C.

    No core file is written, since it would hold the secrets.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError):  # SIGKILL takes no handler
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number  # a container's first process outlives its own signal


def run(names: Sequence[str], command: Sequence[str], scope: str, as_json: bool) -> int:
    secrets = resolve(Server.configured(), find_scope(scope), names)
    if as_json:
        print(
            json.dumps({"notice": NOTICE, "results": [s.memory for s in secrets.values()]}), file=sys.stderr, flush=True
        )
    try:
        status = run_masked(command, {name: secret.value for name, secret in secrets.items()})
    except OSError as failure:
        print(f"cairn: Cannot run {quoted(command[0])}: {failure.strerror}.", file=sys.stderr)
        return 127 if isinstance(failure, FileNotFoundError) else 126
    return _end_by(-status) if status < 0 else status
