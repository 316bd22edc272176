"""What `--help` shows."""

import re

import typer.main
from typer.testing import CliRunner

from cairn_cli.commands.app import app
from cairn_cli.commands.help_pages import JOBS


def help_of(*words):
    result = CliRunner().invoke(app, [*words, "--help"], env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return re.sub(r"\x1b\[[\d;]*m", "", result.output)


def test_every_command_is_listed_under_one_job():
    assert sorted(name for names in JOBS.values() for name in names) == sorted(typer.main.get_command(app).commands)
    assert re.findall(r"╭─ (.*?) ─", help_of()) == ["Options", *JOBS]


def test_an_option_shows_what_to_type_and_no_python_type():
    for words in ([], ["add"], ["check"], ["serve"], ["admin"], ["admin", "token", "create"], ["task", "add"]):
        assert not re.search(r"<\S+( range)?>|x[<>]=|\{\w+\}|default: \(", help_of(*words)), words
    add = help_of("add")
    assert re.search(r"--json +Print JSON", add)
    assert re.search(r"--file +PATH ", add)
    assert re.search(r"--review-by +DATE ", add)
    assert re.search(r"--tag +TEXT .*\. Can be repeated\. +│", add)
    assert "text|github|gitlab|sarif" in help_of("check")
    assert re.search(r"--limit +N +.* At most 200\.", help_of("table", "query"))


def test_the_usage_line_names_each_argument_in_capitals():
    assert "create [OPTIONS] ORG NAME " in help_of("admin", "token", "create")
    assert "claim [OPTIONS] [ID] " in help_of("task", "claim")
    assert "run [OPTIONS] -- COMMAND... " in help_of("run")
