"""Reads the skills in force: the approved ones, and the personal ones that their owner confirmed."""

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_memory.skills.policy import MAX_USAGE_ROWS, version_of, winners
from cairn_runtime import catalogue

_SQL = load_queries(__file__)
_OF_A_BUILTIN = ("id", "revision", "title", "scope", "trust", "author", "files")


async def list_skills(session: Session, known: str, cursor: str, limit: int) -> Row:
    """Returns the fields of the gRPC message ListSkillsResponse. If nothing changed, it reads no revision."""
    builtin = [{name: each.whole[name] for name in _OF_A_BUILTIN} for each in catalogue.by_id().values()]
    skills = winners(await session.rows(_SQL["acting"]), builtin)
    if (version := version_of(skills)) == known:
        return {"version": version, "unchanged": True}
    later = [skill for skill in skills if skill["name"] >= cursor]
    page = later[:limit]
    asked = {"ids": [skill["id"] for skill in page], "revisions": [skill["revision"] for skill in page]}
    contents = {row["id"]: row for row in await session.rows(_SQL["contents"], **asked)}
    page = first_that_fit([skill | contents.get(skill["id"], {}) for skill in page])
    return {
        "version": version,
        "results": [skill for skill in page if "files" in skill],  # or it left the caller's reach meanwhile
        "next_cursor": later[len(page)]["name"] if later[len(page) :] else "",
    }


async def get_skill_usage(session: Session, weeks: int) -> Row:
    """Returns the fields of the gRPC message GetSkillUsageResponse."""
    rows = await session.rows(_SQL["usage"], weeks=weeks, limit=MAX_USAGE_ROWS)
    total = max((row.pop("total") for row in rows), default=0)
    return {"results": rows, "omitted": total - len(rows)}
