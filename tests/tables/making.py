"""Tables for tests."""

SERVICES = {"name": "string", "tier": "string", "cost": "number", "pods": "integer"}


def spec_of(types, key=("name",)):
    return {"fields": [{"name": name, "type": kind} for name, kind in types.items()], "primary_key": list(key)}


class Table:
    """One scope's table, as one agent uses it."""

    def __init__(self, agent, memory):
        self.agent, self.memory, self.id = agent, memory, memory["id"]
        self.place = {"table": memory["title"], "scope": memory["scope"]}

    @classmethod
    async def made(cls, agent, scope, rows=(), types=SERVICES, key=("name",), name="services"):
        table = cls(agent, await agent.write("Our rows.", scope, kind="table", title=name, spec=spec_of(types, key)))
        if rows:
            await table.write(*rows)
        return table

    def used_by(self, agent):
        return Table(agent, self.memory)

    async def write(self, *rows, **more):
        return await self.agent.call("table_write", rows=rows, **self.place, **more)

    async def call(self, action, **arguments):
        return await self.agent.call(f"table_{action}", **self.place | arguments)

    async def refusal(self, action, **arguments):
        return await self.agent.refusal(f"table_{action}", **self.place | arguments)

    async def column(self, name, **arguments):
        return [row[name] for row in (await self.call("query", **arguments))["rows"]]
