"""Short ways to add, claim and finish tasks."""

NIGHTLY = "DTSTART;TZID=Europe/Berlin:20200101T023000\nRRULE:FREQ=DAILY"


async def add(agent, scope, body, **spec):
    return await agent.write(body, scope, kind="task", spec=spec)


async def claim(agent, **arguments):
    return await agent.call("task_claim", **arguments)


async def report(agent, claimed, state, **more):
    return await agent.call("task_report", claim=claimed["claim"]["id"], state=state, **more)


async def finish(agent, task, state="done"):
    return await report(agent, await claim(agent, id=task["id"]), state)


async def state_of(agent, task):
    return (await agent.read(task)).get("task_state")


async def lapse(cairn, claimed):
    """As if its lease had run out."""
    for table, column in (("tasks", "claim_id"), ("task_claims", "id")):
        await cairn.sql(f"UPDATE {table} SET expires_at = now() WHERE {column} = %(id)s", id=claimed["claim"]["id"])


async def next_night(cairn, task):
    """As if a day had passed since its last run."""
    await cairn.sql(
        "WITH moved AS (UPDATE task_claims SET occurrence = occurrence - interval '1 day' * (1 + 1000 * random()) "
        "WHERE memory_id = %(id)s) "
        "UPDATE tasks SET last_occurrence = last_occurrence - interval '1 day', next_at = now() WHERE memory_id = %(id)s",
        id=task["id"],
    )
