"""Text is your own only if you wrote every unapproved revision."""

TASK = {"task": "when do database migrations run in a deploy", "unasked": True}


async def sent_unasked(agent):
    reply = await agent.recall(**TASK)
    return {row["id"] for row in reply["passages"] + reply["more"]}


async def test_an_edit_does_not_make_anothers_text_ones_own(cairn, team):
    editor, text = team.maintainers_agent, "Database migrations run after the deploy."
    theirs, own = await team.note(text, title="Words of another"), await editor.write(f"{text} Always.", team.scope)
    for memory in (theirs, own):
        await editor.update(id=memory["id"], expected_revision=1, tags=["db"])
    await cairn.embedded()
    assert (await sent_unasked(editor), await sent_unasked(team.writer)) == ({own["id"]}, set())

    edit = await editor.update(id=theirs["id"], expected_revision=2, tags=["sql"])
    assert await sent_unasked(editor) == {own["id"]}
    await team.maintainer.reject(await editor.ask_review(edit["memory"]), "No.")
    news = (await editor.brief(scope=team.scope))["news"]
    assert [(one["state"], one.get("title", "")) for one in news] == [("rejected", "")]

    edit = await editor.update(id=theirs["id"], expected_revision=3, tags=["deploys"])
    await team.maintainer.approve(await editor.ask_review(edit["memory"]))
    await cairn.embedded()
    assert await sent_unasked(team.writer) == {theirs["id"]}
