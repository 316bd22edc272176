"""Tables that most teams want, with the same fields everywhere, so that all scopes' rows read as one."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ReadyMade:
    description: str
    types: dict[str, str]
    key: tuple[str, ...]

    @property
    def spec(self) -> dict[str, Any]:
        fields = [{"name": name, "type": kind} for name, kind in self.types.items()]
        return {"fields": fields, "primary_key": list(self.key)}


def _texts(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "string")


READY_MADE = {
    "contacts": ReadyMade(
        "People, teams and vendors: what to ask each about, and how to reach them. `kind` is person, team or vendor. "
        "Do not contact anyone whose `do_not_contact` is true; `instead` says where to turn.",
        _texts("name kind role organization ask_about email phone chat time_zone")
        | {"do_not_contact": "boolean"}
        | _texts("instead notes"),
        ("name",),
    ),
    "owners": ReadyMade(
        "Who owns each service and path. `cairn import` fills it from CODEOWNERS and catalog-info.yaml. Where `kind` "
        "is path, `name` is a pattern, and of those that match a file, the one with the highest `line` decides.",
        _texts("name kind owner description system type lifecycle section repository file") | {"line": "integer"},
        ("repository", "file", "kind", "name"),
    ),
}


def usual_types(name: str) -> dict[str, str]:
    return READY_MADE[name.lower()].types if name.lower() in READY_MADE else {}
