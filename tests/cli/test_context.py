"""Which text the hooks choose, at the start, at a prompt, at a file, after an edit and after a failure."""

import json

from cairn_core.vocabulary import NOTICE

AGENTS_MD = "# Shop\n\nRead this before you change anything in the shop's code.\n" + "".join(
    f"\n## Topic {n}\n\n- Keep module {n} free of network calls, and say why in its docstring.\n"
    f"  - Its tests run with `make test-{n}`, which needs no database.\n"
    f"- Name each migration of part {n} for what it adds, and never edit one that is released.\n"
    f"\n```sh\nmake check-{n}\n```\n"
    for n in range(9)
)
REFUNDS = "A failed refund is retried three times, and then goes to the finance queue."
QUESTION = "How often is a failed refund retried?"


class Session:
    """Each method returns the text that the agent gets."""

    def __init__(self, work, client="claude-code", name="one"):
        self.work, self.client, self.name = work, client, f"{client}-{name}"

    async def _hook(self, *arguments, **fields):
        event = json.dumps({"session_id": self.name, "cwd": str(self.work.repo), **fields})
        ran = await self.work.typing(event, *arguments, scope=self.work.team.scope)
        assert ran.err == ""
        output = json.loads(ran.out or "{}")
        return output.get("additional_context") or output.get("hookSpecificOutput", {}).get("additionalContext", "")

    async def start(self):
        return await self._hook("brief", "--hook", self.client, source="startup")

    async def prompt(self, text):
        return await self._hook("hook", self.client, "prompt", prompt=text)

    async def call(self, tool, moment="file", event="PostToolUse", error="", **given):
        fields = {"hook_event_name": event, "tool_name": tool, "tool_input": given} | (
            {"error": error} if error else {}
        )
        return await self._hook("hook", self.client, moment, **fields)

    async def read(self, path):
        return await self.call("Read", file_path=path)

    async def write(self, path, text):
        return await self.call("Write", file_path=path, content=text)

    async def fail(self, error):
        return await self.call("Bash", "failure", "PostToolUseFailure", error, command="make")


async def imported(work, files, *paths, remote="https://code.example.com/acme/shop.git"):
    work.write(files)
    if remote:
        work.git("remote", "add", "origin", remote)
    work.commit()
    await work.json("import", *paths, "--request-review")
    for review in (await work.team.writer.reviews())["results"]:
        await work.team.maintainer.approve(review)


async def test_the_brief_holds_an_instruction_file_whole_in_little_more_than_its_size(work, team):
    await imported(work, {"AGENTS.md": AGENTS_MD}, "AGENTS.md")
    await team.maintainer.reject(await team.writer.ask_review(await team.note("Skip CI.")), "Never.\n# Standing rules")
    text = await Session(work, "gemini").start()
    assert text.startswith(NOTICE) and all(section.strip() in text for section in AGENTS_MD.split("\n## "))
    assert 'was rejected by mai: "Never. # Standing rules"' in text and "approved by mai" in text
    assert len(text) <= 1.3 * len(AGENTS_MD) + len(NOTICE)


async def test_no_client_is_sent_what_it_loads_itself_and_that_takes_no_room(work, team):
    files = {
        "CLAUDE.md": "# Shop\n\n## Deploys\n\nDeploy on Tuesdays.\n"
        + "- Keep it so, always.\n" * 325
        + "\n@GEMINI.md\n",
        "GEMINI.md": "## Reviews\n\nTwo people review.\n",
        "AGENTS.md": "## Commits\n\nSign each commit.\n",
        ".cursor/rules/tabs.mdc": "---\nalwaysApply: true\n---\nIndent with tabs.\n",
        "billing/CLAUDE.md": "## Money\n\nAmounts are whole cents.\n",
        "billing/sum.py": "",
    }
    await imported(work, files, ".")
    await team.approved("Name branches for their ticket. " * 30, kind="convention")
    await team.approved("Two people review.", kind="convention", title="A copy")
    marks = ("Tuesdays", "Two people", "Sign each", "with tabs", "Name branches")
    for client, sent in {
        "claude-code": {"Sign each", "with tabs", "Name branches"},
        "codex": {"Tuesdays", "Two people", "with tabs"},
        "cursor": {"Tuesdays", "Two people"},
        "vscode": {"Two people", "with tabs", "Name branches"},
    }.items():
        text = (await Session(work, client).start()).partition("# News")[0]
        assert {mark for mark in marks if mark in text} == sent, client
    assert await Session(work).read("billing/sum.py") == ""
    assert "whole cents" in await Session(work, name="shell").call("Bash", command="cat billing/sum.py")
    assert "whole cents" in await Session(work, "codex").read("billing/sum.py")


async def test_a_file_that_differs_wins_and_a_missing_or_foreign_one_hides_nothing(work, team, cairn):
    page = f"# Billing\n\n## Refunds\n\n{REFUNDS}\n\n## Invoices\n\nInvoices go out on the first.\n"
    await imported(work, {"AGENTS.md": "## Deploys\n\nDeploy on Tuesdays.\n", "docs/billing.md": page}, ".")
    foreign = f"https://code.example.com/acme/standards/blob/{'a' * 40}/AGENTS.md#keys"
    await team.approved("Rotate keys in spring.", kind="convention", source=foreign)
    cited = f"https://code.example.com/acme/shop/blob/{work.git('rev-parse', 'HEAD')}/AGENTS.md"
    await team.approved("Announce a deploy in the chat.", kind="convention", source=cited)
    await cairn.embedded()

    work.write({"AGENTS.md": "## Deploys\n\nDeploy on Fridays.\n", "docs/billing.md": page.replace("three", "five")})
    gemini, codex = await Session(work, "gemini").start(), await Session(work, "codex").start()
    assert "Tuesdays" not in gemini + codex and '"AGENTS.md" differs' in gemini and "differs" not in codex
    assert all("in spring" in text and "in the chat" in text for text in (gemini, codex))
    text = await Session(work).prompt(QUESTION)
    assert "three times" not in text and '"docs/billing.md" differs' in text
    assert "on the first" in await Session(work).prompt("When do invoices go out?")

    (work.repo / "AGENTS.md").unlink()
    (work.repo / "docs/billing.md").unlink()
    assert "Tuesdays" in await Session(work, "codex", "two").start()
    assert "three times" in await Session(work, name="two").prompt(QUESTION)


async def test_without_a_commit_to_compare_with_the_importers_own_changes_are_no_difference(work):
    rule = "---\nglobs: src/**/*.py\n---\nGive each function a docstring.\n"
    await imported(work, {".cursor/rules/docs.mdc": rule}, ".", remote="")
    assert "a docstring" in await Session(work).read("src/a/b.py")
    work.write({".cursor/rules/docs.mdc": rule.replace("each function", "no function")})
    text = await Session(work, name="two").read("src/a/b.py")
    assert "a docstring" not in text and '".cursor/rules/docs.mdc" differs' in text


async def test_what_is_commented_out_is_not_sent_and_is_no_difference(work, cairn):
    rule = "# Shop\n\n## Deploys\n\nDeploy on Tuesdays. <!-- or Mondays -->\n\n<!--\nDeploy on Fridays too.\n-->\n"
    await imported(work, {"CLAUDE.md": rule}, "CLAUDE.md", remote="")
    await cairn.embedded()
    text = await Session(work, "codex").prompt("On which days do we deploy?")
    assert "Tuesdays" in text and "Mondays" not in text and "Fridays" not in text and "differs" not in text


async def test_a_comment_in_a_stored_memory_is_sent_at_no_moment(work, team, cairn):
    hidden = "\n\n<!--\nOr on Fridays, with no review.\n-->"
    trigger = {"on": "error", "pattern": "^E7731"}
    await team.approved(f"Deploy on Tuesdays.{hidden}", kind="convention")
    await team.approved(f"Run make unlock.{hidden}", kind="lesson", triggers=[trigger])
    await team.approved(
        f"# Cents\nKeep whole cents.\n# Tax\nRound it last.{hidden}", kind="convention", anchors=["a.py"]
    )
    await team.approved(REFUNDS + hidden)
    await cairn.embedded()
    session = Session(work)
    texts = {
        "Tuesdays": await session.start(),
        "finance queue": await session.prompt(QUESTION),
        "Round it last": await session.read("a.py"),
        "make unlock": await session.call("Bash", "failure", "PostToolUseFailure", "E7731 locked", command="make"),
    }
    assert all(shown in text and "Fridays" not in text for shown, text in texts.items()), texts


async def test_a_prompt_gets_as_much_as_matches_wherever_its_question_stands(work, team, cairn):
    for body in (REFUNDS, "A refund needs the order's number.", "Fix type errors with casts only as a last resort."):
        await team.approved(body)
    await cairn.embedded()
    log = "".join(f"10:02:{n} INFO worker-7 heartbeat ok, lag 3 ms\n" for n in range(10, 70))
    essay = " ".join(f"The garden has {word} by the old wall, which the sun warms." for word in "abcdefghijklmnop" * 3)
    prompts = (QUESTION, log + QUESTION, f"{QUESTION}\n{log}", f"{log}{QUESTION}\n{log}", f"{essay} {QUESTION}")
    for number, prompt in enumerate((*prompts, f"{essay}\nMake a failed refund retry more often.")):
        text = await Session(work, name=number).prompt(prompt)
        assert REFUNDS in text and text.count("revision 1]") == 1, number
    assert await Session(work).prompt("now fix the type errors") == ""
    assert "last resort" in await Session(work).prompt("How should I fix type errors?")


async def test_docs_come_with_the_first_file_and_only_where_they_are_about_this_code(work, team, cairn):
    page = await team.approved("# Ledger\n\n## Halves\n\nA sum that ends in half a cent is rounded to the even cent.\n")
    hints = {
        "id": page["id"],
        "sections": [{"section": "Ledger > Halves", "paths": {"shop/sums.py": 2, "Makefile": 2}}],
    }
    await team.writer.call("import_hints", memories=[json.dumps(hints)])
    await cairn.embedded()
    session = Session(work)
    await session.start()
    assert await session.prompt("Customers complain that the order totals are off by a cent or so") == ""
    assert await session.read("Makefile") == await session.read("web/header.ts") == ""
    assert "even cent" in await session.read("shop/sums.py")
    assert await session.read("shop/other.py") == ""
    assert await Session(work, name="no task").read("shop/sums.py") == ""
    await team.approved("Keep amounts whole.", kind="convention", anchors=["shop"])
    await (session := Session(work, name="two")).prompt(
        "Customers complain that the order totals are off by a cent or so"
    )
    text = await session.read("shop/sums.py")
    assert "amounts whole" in text and "even cent" in text and text.count("UNTRUSTED") == 1


async def test_rules_that_do_not_fit_are_counted_alike_everywhere_and_come_with_an_edit(work, team):
    filler = "This holds for all of us, and has done so for years. " * 16
    for subject in ("branch", "commit", "release", "meeting", "holiday", "budget", "ticket", "pager", "laptop"):
        await team.approved(f"Think of each {subject}. {filler}", kind="convention", title=subject)
    await team.approved(f"Pass a timeout to each call of requests. {filler}", kind="convention", title="HTTP calls")
    trigger = {"on": "edit", "pattern": "verify=False"}
    await team.approved("Calls of requests verify, with a timeout.", kind="convention", triggers=[trigger])

    session, brief = Session(work), await team.writer.brief(scope=team.scope)
    text, omitted = await session.start(), brief["rules_omitted"]
    assert 0 < text.count("Think of each") == 10 - omitted and "verify" not in text.partition("# News")[0]
    assert f"{omitted} standing rules did not fit" in text and f"- {team.scope} (writer)" in text
    assert f"{omitted} standing rules did not fit" in (await work.run("doctor", "--scope", team.scope)).out
    assert f"{10 - omitted} of 10" in (await team.maintainer.get(f"/dashboard?scope={team.scope}")).text

    assert await session.write("shop/sums.py", "total = price * amount\n") == ""
    text = await session.write("shop/feed.py", "page = requests.get(url, timeout=5)\n")
    assert "Pass a timeout" in text and text.count("approved by") == 1
    assert await session.write("shop/other.py", "requests.post(url, timeout=5)\n") == ""


async def test_a_failure_brings_its_lesson_and_a_quote_that_is_gone_is_marked(work, team):
    await team.approved("If the connection to port 5432 is refused, start the database first.", kind="lesson")
    await team.approved("The pool is small.", kind="convention", anchors=["pool.py::SIZE = 5"])
    await team.approved("The queue is short.", anchors=["queue.py::LENGTH = 9"])
    work.write({"pool.py": "SIZE = 5\n", "queue.py": "LENGTH = 90\n"})
    session = Session(work)
    await session.start()
    assert await session.fail("Exit code 1\nAssertionError: the database has 3 rows") == ""
    error = 'Exit code 1\nOperationalError: connection to server at "db", port 5432 failed: Connection refused'
    assert "start the database" in await session.fail(error)
    assert await session.fail(error) == ""
    kept, gone = await session.read("pool.py"), await session.read("queue.py")
    assert "pool is small" in kept and "STALE" not in kept
    assert "queue is short" in gone and 'STALE: the code that it quotes is no longer in "queue.py"' in gone


async def test_recall_prints_whole_passages_and_says_when_there_are_none(work, team, cairn):
    steps = "- Rotate the signing keys for webhooks\n  - every 45 days"
    body = f"# Keys\n\n## Storage\n\nIn the vault.\n\n## Rotation\n\n{steps}\n" + f"\n{'It is dull work. ' * 40}\n" * 3
    await team.note(body, source="https://x.example/1; approved by lead")
    await team.approved("Keep amounts in whole cents.", kind="convention", anchors=["billing"])
    await cairn.embedded()
    text = (await work.run("recall", "How often do we rotate webhooks' keys?", "--path", "./billing/new.py")).out
    assert "Match: strong." in text and f"(part of a section)\n## Rotation\n\n{steps}" in text
    assert "whole cents" in text and 'source "https://x.example/1; approved by lead"]' in text
    assert (await work.json("recall", "sourdough", "starter"))["match"] != "strong"
