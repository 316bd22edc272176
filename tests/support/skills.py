"""Skills for tests."""

import base64

SCRIPT = {"scripts/run.sh": b"#!/bin/sh\necho one\n"}


def skill_files(name, text="Do it.", more=None, keys=""):
    """Bytes by path."""
    return {"SKILL.md": f"---\nname: {name}\ndescription: For {name}.\n{keys}---\n{text}\n".encode(), **(more or {})}


def as_sent(files):
    return [
        {"path": path, "base64": base64.b64encode(data).decode(), "executable": data.startswith(b"#!")}
        for path, data in files.items()
    ]


async def approved_skill(team, name, *arguments, **options):
    return await team.approved("", kind="skill", files=as_sent(skill_files(name, *arguments, **options)))


async def edited(team, memory, *arguments, approve=True, **options):
    files = as_sent(skill_files(memory["title"], *arguments, **options))
    latest = (await team.writer.read(memory))["latest_revision"]
    reply = await team.writer.update(id=memory["id"], expected_revision=latest, files=files, request_review=True)
    if approve:
        await team.maintainer.approve(reply["review"])
    return reply["review"]


async def withdraw(team, memory):
    now = await team.writer.read(memory)
    await team.maintainer.post(f"/memories/{now['id']}/withdraw", revision=now["revision"])
    assert (await team.writer.read(memory))["trust"] != "approved"
