"""Prints themes for a terminal, an agent or a CI summary. Comments are quoted, so none can pose as our own text."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cairn_cli import git
from cairn_cli.learn.command import NOTICE
from cairn_cli.learn.comments import code_at
from cairn_cli.output import Json, block_quote, code_span, counted, one_line, quoted

_QUOTED_CHARS = 200
_QUOTES = 3
_SHOWN_IN_FULL = 12
_CHARS_IN_FULL = 1500


def shortened(text: str, chars: int) -> str:
    line = one_line(text)
    return line if len(line) <= chars else f"{line[: chars - 1]}…"


def code_of(comment: Json, root: Path) -> str:
    """The code that a comment is on. GitLab's saved files lack it, so it is then read from the clone."""
    if comment.get("code") or not re.fullmatch("[0-9a-f]{40,64}", comment.get("commit", "")):
        return str(comment.get("code", ""))
    with suppress(git.GitFailed):
        file = git.ask(root, "cat-file", "blob", f"{comment['commit']}:{comment.get('path')}")
        return code_at(file, comment.get("line", 0))
    return ""


def narrowed(found: Json, since: str, limit: int) -> Json:
    """Keeps the first `limit` themes that have a comment from the day `since` or later. Both are optional."""
    themes = [theme for theme in found["themes"] if any(one.get("day", "") >= since for one in theme["comments"])]
    shown = themes[: limit or None]
    return found | {"themes": shown, "omitted": len(themes) - len(shown)} | ({"since": since} if since else {})


def _size(theme: Json) -> str:
    return f"{counted(len(theme['comments']), 'comment')} on {counted(theme['pulls'], 'pull request')}"


def _standing(theme: Json, quote: Callable[[str], str] = quoted) -> list[str]:
    lines = []
    if "rule" in theme:
        since = f"{counted(theme['since_approved'], 'comment')} came after its approval"
        advice = since if theme["rule_has_triggers"] else f"{since}, and it has no trigger"
        lines.append(f"Covered by rule {theme['rule'][:8]}, {quote(theme['rule_title'])}. {advice}.")
    if (earlier := theme.get("earlier")) and earlier["new_comments"]:
        what = f"{earlier['state']} before{' as ' + earlier['id'][:8] if earlier['id'] else ''}"
        lines.append(f"It was {what}, and has {counted(earlier['new_comments'], 'new comment')}.")
    return lines


def _heading(theme: Json) -> str:
    where = "".join(f", in {quoted(path)}" for path in theme["paths"])
    return "\n  ".join([f"Theme {theme['id']}: {_size(theme)}{where}", *_standing(theme)])


def _summary(found: Json) -> list[str]:
    def listed(counts: dict[str, int], form: str) -> str:
        return ", ".join(form.format(name=name, count=count) for name, count in counts.items())

    themes = counted(len(found["themes"]) + found["omitted"], "theme")
    lines = [
        f"{themes}{' with a recent comment' if found.get('since') else ''} in {counted(found['read'], 'comment')}."
    ]
    if found["omitted"]:
        lines[0] += f" {found['omitted']:,} more {'shows' if found['omitted'] == 1 else 'show'} with --limit 0."
    if found["left_out"]:
        lines.append(f"Left out: {listed(found['left_out'], '{name} ({count:,})')}.")
    if found["hidden"]:
        lines.append(f"Hidden until they get new comments: {listed(found['hidden'], '{count:,} {name}')}.")
    return [*lines, *found["remarks"]]


def print_list(found: Json, root: Path) -> None:
    if found["themes"]:
        print(NOTICE, end="\n\n")
    for theme in found["themes"]:
        print(_heading(theme))
        for comment in theme["comments"][:_QUOTES]:
            print(f"  - {quoted(shortened(comment['text'], _QUOTED_CHARS))}")
            if line := code_of(comment, root).rpartition("\n")[2].removeprefix("+").strip():
                print(f"    on {quoted(shortened(line, 100))}")
            print(f"    {comment['url']}")
        print()
    print(*_summary(found), sep="\n")
    if found["themes"]:
        print("Next: `cairn learn --show THEME`, then --propose THEME or --dismiss THEME.")


def print_theme(theme: Json, root: Path) -> None:
    print(f"{NOTICE}\n\n{_heading(theme)}")
    for comment in theme["comments"][:_SHOWN_IN_FULL]:
        text = comment["text"][:_CHARS_IN_FULL] + "…" * (len(comment["text"]) > _CHARS_IN_FULL)
        print(f"\n{comment['url']}\n{block_quote(text)}")
        if code := code_of(comment, root):
            print(f"On the last of these lines of {quoted(comment.get('path', ''))}:\n{block_quote(code)}")
    if more := len(theme["comments"][_SHOWN_IN_FULL:]):
        print(f"\nAnd {more:,} more, which --json lists.")


def print_markdown(found: Json) -> None:
    """Prints comments in code spans, so that they mention nobody, load no image and make no link."""
    print("## What reviewers keep saying\n")
    for theme in found["themes"]:
        where = "".join(f", in {code_span(path)}" for path in theme["paths"])
        print(f"### Theme `{theme['id']}`: {_size(theme)}{where}\n")
        for line in _standing(theme, code_span):
            print(line, end="\n\n")
        for comment in theme["comments"][:_QUOTES]:
            print(f"- [Comment](<{comment['url']}>): {code_span(shortened(comment['text'], _QUOTED_CHARS))}")
        print()
    print(*_summary(found), sep="\n\n")
    if found["themes"]:
        print("\nTo make a rule of one, run `cairn learn`, then `cairn learn --propose THEME`.")
