"""A coordinator's tools: scopes, and their readers and writers."""

from typing import Annotated

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.errors import Forbidden, InvalidArgument
from cairn_core.scopes import scope_path
from cairn_gateway import replies
from cairn_gateway.arguments import Arguments, Count, described, one_of
from cairn_gateway.replies import Json
from cairn_gateway.request import Visit
from cairn_gateway.tools.tool import BOOLEAN, INTEGER, STRING, array_of, object_of, tool

ManagedScope = Annotated[str, described("A scope that you manage, such as acme/platform.")]
_GRANTS = array_of(object_of(scope=STRING, name=STRING, kind=STRING, role=STRING, cascade=BOOLEAN))


async def managed_paths(visit: Visit) -> list[str]:
    found = await visit.call(visit.services.identity.ListScopes, pb.ListScopesRequest(include_managed=True))
    return [scope.path for scope in found.scopes if scope.is_managed]


class _Member(Arguments):
    user: Annotated[str, described("A person's name in Cairn.")] = ""
    agent: Annotated[str, described("A team-owned agent's name.")] = ""

    def member(self, *, required: bool = True) -> Json:
        names = {"user": self.user.strip().lower(), "agent": self.agent.strip().lower()}
        named = [{"kind": kind, "name": name} for kind, name in names.items() if name]
        if len(named) > 1 or (required and not named):
            raise InvalidArgument(
                f"Give {'exactly' if required else 'at most'} one of `user` and `agent`.",
                field="agent" if named else "user",
                allowed=["user", "agent"],
            )
        return named[0] if named else {}


async def _grants(visit: Visit, path: str, member: Json) -> list[Json]:
    found = await visit.call(visit.services.identity.ListGrants, pb.ListGrantsRequest(path=path, **member))
    return [
        {"scope": grant.scope, "name": grant.name, "kind": grant.kind, "role": grant.role, "cascade": grant.cascades}
        | ({} if grant.origin == "direct" else {"origin": grant.origin})
        for grant in found.grants
    ]


class CreateTeam(Arguments):
    """Create a team or project under a scope that you manage, with any missing parents. It adds no members, not even
    you: call team_add_member next. A scope that exists is left as it is."""

    scope: Annotated[str, described("The new path, such as acme/platform/api.")]
    description: Annotated[str, described("What belongs there. Briefs show it once a maintainer confirms it.")] = ""


@tool("team_create", object_of(scope=STRING, created=BOOLEAN), writes=pb.CreateScopeRequest, for_coordinators=True)
async def create_team(visit: Visit, arguments: CreateTeam) -> Json:
    request = pb.CreateScopeRequest(path=arguments.scope, description=arguments.description)
    try:
        made = await visit.call(visit.services.identity.CreateScope, request)
    except InvalidArgument as error:
        if error.details.get("field") == "path":
            error.details["field"] = "scope"
        raise
    reply: Json = {"scope": made.path, "created": made.created}
    if made.path not in await managed_paths(visit):
        reply["note"] = "Your grant does not reach down to it, so an admin must add its members."
    return reply


class AddMember(_Member):
    """Make one user or one agent a reader or writer of a scope, replacing the role that they have there. It holds
    from their next call. Only a person in the portal can make or change a maintainer."""

    scope: ManagedScope
    role: Annotated[str, one_of(("reader", "writer")), described("writer by default.")] = "writer"
    cascade: Annotated[bool, described("Also on the scopes under it, later ones included.")] = False


@tool(
    "team_add_member",
    object_of(scope=STRING, name=STRING, kind=STRING, role=STRING, cascade=BOOLEAN),
    writes=pb.GiveGrantRequest,
    for_coordinators=True,
)
async def add_member(visit: Visit, arguments: AddMember) -> Json:
    member, role = arguments.member(), arguments.role
    request = pb.GiveGrantRequest(path=arguments.scope, role=role, cascades=arguments.cascade, **member)
    given = await visit.call(visit.services.identity.GiveGrant, request)
    reply = {"scope": scope_path(arguments.scope), **member, "role": role, "cascade": arguments.cascade}
    return reply | ({"warning": given.warning} if given.warning else {})


class RemoveMember(_Member):
    """Take away one user's or one agent's grant on a scope, from their next call. `remaining` lists their grants
    above or below it that still give them access. A maintainer stays, and so does an agent in its own team."""

    scope: ManagedScope


@tool(
    "team_remove_member",
    object_of(scope=STRING, name=STRING, removed=BOOLEAN, remaining=_GRANTS),
    writes=pb.RevokeGrantRequest,
    is_destructive=True,
    for_coordinators=True,
)
async def remove_member(visit: Visit, arguments: RemoveMember) -> Json:
    member, path = arguments.member(), scope_path(arguments.scope)
    done = await visit.call(visit.services.identity.RevokeGrant, pb.RevokeGrantRequest(path=path, **member))
    remaining = replies.fitting(await _grants(visit, path, member), visit.settings.max_reply_chars // 2)
    return {"scope": path, **member, "removed": done.revoked, "remaining": remaining}


class ListTeams(_Member):
    """List the scopes that you manage, with their members. Name a user or an agent to list only where they belong."""

    scope: Annotated[str, described("Only this subtree, and the grants that cascade to it.")] = ""
    offset: Annotated[Count, described("The next_offset of the page before.")] = 0


@tool(
    "team_list",
    object_of(teams=array_of(object_of(scope=STRING, members=array_of({"type": "object"}))), next_offset=INTEGER),
    for_coordinators=True,
)
async def list_teams(visit: Visit, arguments: ListTeams) -> Json:
    member, path = arguments.member(required=False), scope_path(arguments.scope)
    grants, managed = await _grants(visit, path, member), await managed_paths(visit)
    if not managed:
        raise Forbidden("You manage no scope. Ask an admin to make you a maintainer of one.", needs="maintainer")
    members: dict[str, list[Json]] = {
        scope: [] for scope in managed if not member and (not path or f"{scope}/".startswith(f"{path}/"))
    }
    for grant in grants:
        members.setdefault(grant.pop("scope"), []).append(grant)
    # A page is counted in grants, so that a team too large for one reply goes on in the next.
    rows = [(scope, grant) for scope in sorted(members) for grant in members[scope] or [{}]]
    offset = arguments.offset
    page = replies.fitting(rows[offset:], visit.settings.max_reply_chars - 200, lambda row: replies.chars(row) + 30)
    teams: dict[str, list[Json]] = {}
    for scope, grant in page:
        teams.setdefault(scope, []).extend([grant] if grant else [])
    reply: Json = {"teams": [{"scope": scope, "members": listed} for scope, listed in teams.items()]}
    return reply | ({"next_offset": offset + len(page)} if offset + len(page) < len(rows) else {})
