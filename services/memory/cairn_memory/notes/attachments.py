"""Fills in what follows from a write's files: their sizes, and a skill's title and body."""

from dataclasses import replace

from cairn_core.attachments import LocalFile, as_text, refusal, require_room
from cairn_core.content import Content
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.skills import SKILL_FILE, read_skill, rewritten
from cairn_core.text.validation import require_storable
from cairn_db.database import Session
from cairn_memory.notes.store import file_store

_MAX_SKILL_FILE_BYTES = 256 * 1024
_MAX_NAME_CHARS = 200


async def _sized(session: Session, content: Content) -> Content:
    held = await file_store.sizes(session, [file["sha256"] for file in content.files])
    for file in content.files:
        if file["sha256"] not in held:
            raise refusal(file["path"], "is not among your uploads or the files that you can read. Send its bytes")
    require_room({file["path"]: held[file["sha256"]] for file in content.files})
    return replace(content, files=[file | {"size": held[file["sha256"]]} for file in content.files])


def _skill_file(content: Content) -> str:
    """Returns the hash of `SKILL.md`, if there is such a file."""
    return next((file["sha256"] for file in content.files if file["path"] == SKILL_FILE), "")


async def _skill_text(session: Session, sha256: str) -> str:
    (part,) = await file_store.read_parts(session, [sha256], 0, _MAX_SKILL_FILE_BYTES)
    if part["size"] > _MAX_SKILL_FILE_BYTES:
        raise refusal(SKILL_FILE, f"has {part['size']:,} bytes; the limit is {_MAX_SKILL_FILE_BYTES:,}")
    if (text := as_text(part["data"])) is None:
        raise refusal(SKILL_FILE, "is not UTF-8 text. Save it as UTF-8")
    return text


async def _with_skill_file(session: Session, content: Content, former: str) -> tuple[Content, str]:
    """Writes the title and the body into `SKILL.md`."""
    if not (content.title and content.body):
        raise InvalidArgument(
            f"A skill needs {SKILL_FILE} among its `files`, or a `title` and a `body`.", field="files"
        )
    text = rewritten(former, content.title, content.body)
    made = LocalFile(SKILL_FILE, text.encode())
    await file_store.add_upload(session, made.sha256, made.data, 0, is_text=True)
    files = [made.entry, *(file for file in content.files if file["path"] != SKILL_FILE)]
    return Content.of(vars(content) | {"files": files}), text


async def _as_skill(session: Session, content: Content, base: Content | None) -> Content:
    """Keeps the body and `SKILL.md` the same, since a reviewer reads one and a client loads the other."""
    sha256 = _skill_file(content)
    if not sha256 and (lower := [file["path"] for file in content.files if file["path"].lower() == "skill.md"]):
        raise refusal(lower[0], f"must be named {SKILL_FILE}, or clients will not load it")
    if not sha256 and base and _skill_file(base):
        raise refusal(SKILL_FILE, "is missing. `files` replaces the whole list: keep a file by its `path` and `sha256`")
    text = await _skill_text(session, sha256) if sha256 else ""
    skill = read_skill(text)
    is_kept = base is not None and base.kind == "skill" and sha256 == _skill_file(base)
    if not sha256 or (is_kept and (content.title, content.body) != (skill.name or content.title, skill.body)):
        content, text = await _with_skill_file(session, content, text)
        skill = read_skill(text)
    if not skill.body:
        raise refusal(SKILL_FILE, "has no description and no text")
    if len(skill.name) > _MAX_NAME_CHARS:
        raise refusal(SKILL_FILE, f"has a `name` of over {_MAX_NAME_CHARS} characters")
    return replace(content, title=skill.name or content.title, body=require_storable("files", skill.body))


async def with_files(session: Session, content: Content, base: Content | None = None) -> Content:
    """Returns the content with its files checked. For an edit, `base` is the revision that it starts from."""
    if content.files:
        content = await _sized(session, content)
    return await _as_skill(session, content, base) if content.kind == "skill" else content
