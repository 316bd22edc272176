"""Secrets: their references come from Cairn, and their values from the user's own stores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cairn_client.results import Json
from cairn_client.secret_stores import read_value
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument, SetupError
from cairn_core.kinds.secret_names import require_variable_name
from cairn_core.kinds.secret_references import parse_reference
from cairn_core.scopes import PERSONAL


@dataclass(frozen=True)
class Secret:
    memory: Json
    value: str = field(repr=False)


def secrets_in_reach(server: Server, scope: str) -> Iterator[Json]:
    return server.results("secret_list", scope=scope)


def _value(memory: Json) -> str:
    text = memory.get("spec", {}).get("reference", "")
    reference = parse_reference(text)
    try:
        if reference.store == "keyring" and memory["scope"] != PERSONAL:
            raise SetupError("Only a personal secret may be read from your keychain.")
        if "\0" in (value := read_value(reference)):
            raise SetupError("Its value holds a NUL, which no variable can.")
    except SetupError as failure:
        raise SetupError(f"Cannot read {memory['title']} from {text}. {failure}") from None
    return value


def resolve(server: Server, scope: str, names: Sequence[str]) -> dict[str, Secret]:
    """Reads the values of these secrets. It looks only in that one scope."""
    try:
        wanted = list(dict.fromkeys(map(require_variable_name, names)))
    except InvalidArgument as refusal:
        raise InvalidArgument(refusal.message.replace("`title`", "name"), field="names") from None
    found = {memory["title"]: memory for memory in server.call("secret_resolve", scope=scope, names=wanted)["results"]}
    return {name: Secret(found[name], _value(found[name])) for name in wanted}
