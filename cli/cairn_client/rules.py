"""The rules in force."""

from cairn_client.results import Json
from cairn_client.transport import Server


def rules_in_force(server: Server, scope: str) -> list[Json]:
    """The whole rules of the scope, its ancestors and `personal`."""
    page = server.call("memory_rules", scope=scope)
    rules: list[Json] = page["results"]
    while cursor := page.get("next_cursor"):
        page = server.call("memory_rules", scope=scope, cursor=cursor)
        rules += page["results"]
    return rules
