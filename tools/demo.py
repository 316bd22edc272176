"""`make demo`: a throwaway Cairn with sample notes, an account for each role, and a rule that stops a mistake."""

import signal
import sys
import textwrap
import threading
from contextlib import closing, suppress
from typing import Any

from cairn_db.database import Database
from cairn_identity.actions import credentials, grants, principals, scopes
from cairn_identity.policy import TokenTerms
from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import Scratch, scratch_cairn
from tools import demo_agent, demo_notes

_ORG = "acme"
_COMMANDS = ["cd web && npm install zod", "cd web && pnpm add zod"]
# Each account's role, and the scope from which it cascades.
_ACCOUNTS = {
    "admin": ("maintainer", ""),
    "maintainer": ("maintainer", "platform"),
    "writer": ("writer", ""),
    "reader": ("reader", "platform/api"),
}


async def _create_accounts(db: Database, org: str) -> dict[str, str]:
    """Returns their tokens."""
    for path, description in demo_notes.SCOPES.items():
        await scopes.create_scope(db, None, f"{org}/{path}", description)
    for name, (role, path) in _ACCOUNTS.items():
        await principals.create_user(db, org, name)
        await grants.give_grant(db, None, f"{org}/{path}", name, role, cascades=True)
    await principals.create_agent(db, None, f"{org}/platform", "ci-bot")
    return {name: await credentials.create_token(db, None, name, TokenTerms("laptop"), org) for name in _ACCOUNTS}


def seed(cairn: Scratch, org: str) -> dict[str, str]:
    """Agents write over MCP and the admin approves in the portal, as in real use. Returns each account's token."""
    tokens = cairn.as_operator(lambda db: _create_accounts(db, org))
    with (
        closing(cairn.client(tokens["writer"])) as writer,
        closing(cairn.client(tokens["reader"])) as reader,
        closing(PortalClient(sign_in_link(cairn, org, "admin"))) as admin,
    ):

        def write(note: dict[str, Any]) -> str:
            scope = note["scope"] if note["scope"] == "personal" else f"{org}/{note['scope']}"
            return str(writer.call("memory_create", **note | {"scope": scope})["memory"]["id"])

        ids = {name: write(note) for name, note in demo_notes.APPROVED.items()}
        for memory_id in ids.values():
            admin.post(f"/memories/{memory_id}/approve", revision=1)
        for note in demo_notes.UNREVIEWED:
            write(note)
        writer.call("memory_update", id=ids["webhooks"], expected_revision=1, body=demo_notes.WEBHOOKS_EDIT)
        for note in demo_notes.PROPOSED:
            writer.call("memory_approve", id=write(note), revision=1)
        writer.call("memory_promote", id=ids["indexes"], revision=1)
        successor = {"title": "Nightly reports run from the job queue", "body": demo_notes.CRON_SUCCESSOR}
        writer.call("memory_create", **successor, kind="context", supersedes=ids["cron"], supersedes_revision=1)
        reader.call("memory_flag", id=ids["pool"], revision=1, reason="The Helm values now say 25, not 10.")
        for view in ({"title": "Decisions", "kinds": "decision"}, {"title": "Notes by scope", "group_by": "scope"}):
            admin.post("/dashboard/views", kept_in=org, pinned="yes", **view)
    return tokens


def stopped_mistake(cairn: Scratch, org: str, token: str) -> str:
    """What an agent is told, by the real hook."""
    refusals = demo_agent.try_commands(cairn.mcp_url, token, f"{org}/platform/api", _COMMANDS)
    return "\n\n".join(
        f"The agent tries `{command}`" + (f":\n\n{textwrap.indent(refusal, '  ')}" if refusal else ", which may run.")
        for command, refusal in zip(_COMMANDS, refusals, strict=True)
    )


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(KeyboardInterrupt), scratch_cairn() as cairn:
        tokens = seed(cairn, _ORG)
        cairn.wait_until_embedded()
        print(stopped_mistake(cairn, _ORG, tokens["writer"]), end="\n\n")
        print("A demo of Cairn is running. Ctrl-C ends it, and deletes its data.\n")
        print("Each link signs in once. Start as maintainer, and open any other in a private window.\n")
        for name in _ACCOUNTS:
            print(f"  {name:<11}{sign_in_link(cairn, _ORG, name)}")
        print(f"\nTo act as the writer's agent:\n\n  export CAIRN_URL={cairn.mcp_url}")
        print(f"  export CAIRN_TOKEN={tokens['writer']}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
