"""Reading a skill's folder."""

import pytest

from cairn_core.attachments import LocalFile
from cairn_core.kinds.skills import folder_name, is_only_text, powers, problems, read_skill

PLAIN = "---\nname: a\ndescription: Does it.\n---\nSay `hello!` and then `bye`.\n"


@pytest.mark.parametrize(
    "written",
    [
        "---\nname: a\ndescription: 'Use when: it fails.'\n---\nText.",
        "\ufeff\r\n--- \r\nname: a\r\ndescription: Use when: it fails.\r\n---\r\n\r\nText.\r\n",
        "---\rname: a\rdescription: Use when: it fails.\r---\rText.",
        "---\ndescription: >-\n  Use when:\n  it fails.\nname: a\nargument-hint: [a] [b]\n---\nText.",
    ],
)
def test_front_matter_is_read_as_people_write_it(written):
    assert (read_skill(written).name, read_skill(written).body) == ("a", "Use when: it fails.\n\nText.")


@pytest.mark.parametrize(
    ("path", "content", "kind"),
    [
        ("SKILL.md", PLAIN.replace("name:", "allowed-tools: Bash\nname:"), "allowed-tools"),
        ("SKILL.md", '---\n{name: a, "hook\\u0073": {Stop: []}}\n---\n', "hooks"),
        ("SKILL.md", "---\nname: a\n<<: {hooks: x}\n---\n", "setting"),
        ("SKILL.md", "---\nname: a: b\n---\n", "setting"),
        ("SKILL.md", PLAIN + "Now: !`git status`", "command"),
        ("more/steps.md", "```!\ndate\n```", "command"),
        ("tool.PY", "", "script"),
        ("notes.md", "#!/bin/sh", "script"),
    ],
)
def test_what_can_act_is_found(path, content, kind):
    files = [LocalFile(path, content.encode())]
    assert ([power.kind for power in powers(files)], is_only_text(files)) == ([kind], False)


def test_only_plain_markdown_is_only_text():
    plain = LocalFile("SKILL.md", PLAIN.encode())
    assert is_only_text([plain]) and not problems(PLAIN)
    assert not is_only_text([plain, LocalFile("a.png", b"")])
    assert not is_only_text([LocalFile("SKILL.md", plain.data, executable=True)])


def test_any_name_gives_a_safe_folder():
    names = ("pdf-tools", "PDF Tools", "../x", "..", "nul")
    assert list(map(folder_name, names)) == ["pdf-tools", "pdf-tools", "x", "skill", "nul-skill"]
