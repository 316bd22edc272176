"""MCP's skills extension, for a client that has no disk to sync them to."""

import asyncio
import base64
import mimetypes
from collections.abc import Sequence
from urllib.parse import quote, unquote

import mcp_types
from mcp.extensions.skills import types
from mcp.extensions.skills.catalog import SkillCatalog

from cairn_api.v1 import files_pb2
from cairn_api.v1 import skills_pb2 as pb
from cairn_core.attachments import as_text
from cairn_core.errors import NotFound
from cairn_core.kinds.skills import SKILL_FILE
from cairn_gateway import replies
from cairn_gateway.attachments import read_bytes
from cairn_gateway.request import Visit

SCHEME = "skill://"

_PAGE_SKILLS = 50
_LABELS = ("id", "revision", "scope", "trust", "author", "source")
_MIME_TYPES = mimetypes.MimeTypes().types_map[True] | {".md": "text/markdown"}


def _labels(skill: pb.ActingSkill) -> replies.Json:
    """Returns the labels that go beside a file.

    A client checks each file against its digest, so the notice cannot go in the text.
    """
    fields = replies.plain(skill)
    return {"cairn/memory": replies.with_notice({name: fields.get(name, "") for name in _LABELS})}


def _entry(skill: pb.ActingSkill, text: bytes) -> types.Skill:
    """Returns a skill's entry in the list. Raises ValueError if the skill breaks the Agent Skills specification."""
    (checked,) = SkillCatalog({f"{skill.name}/{SKILL_FILE}": text}).skills.values()
    resources = [
        types.SkillResource(
            uri=f"{SCHEME}{skill.name}/{quote(file.path)}", digest=f"sha256:{file.sha256}", size=file.size
        )
        for file in skill.files
    ]
    return types.Skill(uri=checked.uri, frontmatter=checked.frontmatter, resources=resources, _meta=_labels(skill))


async def _skill_files(visit: Visit, skills: Sequence[pb.ActingSkill]) -> list[bytes]:
    hashes = [next(file.sha256 for file in skill.files if file.path == SKILL_FILE) for skill in skills]
    found = await visit.call(visit.services.files.ReadFiles, files_pb2.ReadFilesRequest(sha256=hashes))
    whole = {part.sha256: part.data for part in found.parts if len(part.data) == part.size}
    return [whole[each] if each in whole else await read_bytes(visit, each) for each in hashes]


async def _page(visit: Visit, start: str, limit: int) -> pb.ListSkillsResponse:
    request = pb.ListSkillsRequest(
        scope=visit.default_scope, cursor=start.encode(errors="replace").decode(), limit=limit
    )
    return await visit.call(visit.services.skills.ListSkills, request)


async def _located(visit: Visit, uri: str) -> tuple[pb.ActingSkill, str]:
    """Returns the skill that a URI names, and the path inside it."""
    name, _, path = unquote(uri.removeprefix(SCHEME)).partition("/")
    for skill in (await _page(visit, name, 1)).results:
        if uri.startswith(SCHEME) and skill.name == name and any(file.path == path for file in skill.files):
            return skill, path
    raise NotFound("No approved skill in your reach has this file. List the skills to see their files.")


async def list_skills(visit: Visit, cursor: str) -> types.ListSkillsResult:
    """Lists the skills.

    An invalid one is left out and named in `_meta`, since some clients would refuse the whole list.
    """
    page, skills, left_out = await _page(visit, cursor, _PAGE_SKILLS), [], []
    for skill, text in zip(page.results, await _skill_files(visit, page.results), strict=True):
        try:
            skills.append(await asyncio.to_thread(_entry, skill, text))
        except ValueError:
            left_out.append(skill.name)
    meta = {"cairn/left_out": left_out} if left_out else None
    return types.ListSkillsResult(skills=skills, next_cursor=page.next_cursor or None, _meta=meta)


async def get_skill(visit: Visit, uri: str) -> types.GetSkillResult:
    skill, _ = await _located(visit, uri)
    if uri != f"{SCHEME}{skill.name}/{SKILL_FILE}":
        raise NotFound(f"A skill's URI is {SCHEME}NAME/{SKILL_FILE}. Read its other files as resources.")
    (text,) = await _skill_files(visit, [skill])
    try:
        return types.GetSkillResult(skill=await asyncio.to_thread(_entry, skill, text))
    except ValueError as fault:
        raise NotFound(f"This is not a valid Agent Skill. Read it with memory_get, id {skill.id}. {fault}") from None


async def read_file(visit: Visit, uri: str) -> mcp_types.TextResourceContents | mcp_types.BlobResourceContents:
    skill, path = await _located(visit, uri)
    data = await read_bytes(visit, next(file.sha256 for file in skill.files if file.path == path))
    if path == SKILL_FILE:
        visit.uses.count_served(visit.proof, [{"id": skill.id}])
    kind, labels = _MIME_TYPES.get(f".{path.rpartition('.')[2].lower()}"), _labels(skill)
    if (text := as_text(data)) is not None:
        return mcp_types.TextResourceContents(uri=uri, text=text, mime_type=kind or "text/plain", _meta=labels)
    blob = base64.b64encode(data).decode()
    return mcp_types.BlobResourceContents(
        uri=uri, blob=blob, mime_type=kind or "application/octet-stream", _meta=labels
    )
