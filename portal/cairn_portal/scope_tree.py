"""The scopes that a visitor reaches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cairn_api.v1 import identity_pb2
from cairn_api.v1.types_pb2 import Scope
from cairn_core.scopes import PERSONAL
from cairn_portal.visitor import Visit


@dataclass(frozen=True)
class Node:
    scope: Scope
    name: str
    children: list["Node"] = field(default_factory=list)


async def list_scopes(visit: Visit, include_managed: bool = False) -> Sequence[Scope]:
    request = identity_pb2.ListScopesRequest(include_managed=include_managed)
    return (await visit.call(visit.services.identity.ListScopes, request)).scopes


def writable(scopes: Iterable[Scope]) -> list[str]:
    return [scope.path for scope in scopes if scope.role in ("writer", "maintainer")]


def maintained(scopes: Iterable[Scope]) -> list[str]:
    return [scope.path for scope in scopes if scope.role == "maintainer" and scope.path != PERSONAL]


def as_tree(scopes: Iterable[Scope]) -> list[Node]:
    """Parents must come before their children."""
    roots: list[Node] = []
    nodes: dict[str, Node] = {}
    for scope in scopes:
        parent, _, name = scope.path.rpartition("/")
        nodes[scope.path] = Node(scope, name)
        (nodes[parent].children if parent in nodes else roots).append(nodes[scope.path])
    return roots
