"""A brief as Markdown: the standing rules whole, then an index of the rest, then news."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence

from cairn_cli.output import Json, counted, fenced, named, one_line, provenance, quoted, warnings_of
from cairn_cli.tasks.brief_lines import task_lines
from cairn_core.briefs import COMMIT_IN_LINK, file_link
from cairn_core.vocabulary import NOTICE

_INDEX_CHARS = 1500
_NEWS_CHARS = 1000
_REASON_CHARS = 300
_WARNINGS_CHARS = 50
_LAST_LINE_CHARS = 250
_SCOPES_HEADING = "Your scopes:"

Size = Callable[[str], int]
Label = Callable[[Sequence[Json]], str]


class HookText:
    def __init__(self, text: str, rules: list[Json], has_scopes: bool) -> None:
        self.text, self.rules = text, rules
        self.has_scopes = has_scopes  # all that take writes, with their descriptions


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _label(rules: Sequence[Json]) -> str:
    """The sections of one file share a label, or the labels would outweigh them."""
    if len(rules) == 1:
        return provenance(rules[0])
    revisions = [str(rule["revision"]) for rule in rules]
    labels = [
        counted(len(rules), rules[0]["kind"]),
        f"approved by {', '.join(_distinct(named(rule['approved_by']) for rule in rules))}",
        rules[0]["scope"],
        f"by {', '.join(_distinct(named(rule['author']['name']) for rule in rules))}",
        f"revision {revisions[0]}" if len(set(revisions)) == 1 else f"revisions {', '.join(revisions)}",
    ]
    if flagged := [rule for rule in rules if warnings_of(rule)]:
        others = f" and {len(flagged) - 1} more" if flagged[1:] else ""
        warning = "STALE" if flagged[0].get("quotes_gone") else "FLAGGED"
        labels.append(f"{warning}: {quoted(flagged[0]['title'][-40:])}{others}")
    return "; ".join([*labels, f"source {quoted(file_link(rules[0]['source']))}"])


def _short_label(rules: Sequence[Json]) -> str:
    """An imported file of one section is named as one of several is: by its link, with no id or commit."""
    if len(rules) > 1 or not COMMIT_IN_LINK.search(rules[0].get("source", "")):
        return _label(rules)
    return provenance(rules[0] | {"source": file_link(rules[0]["source"])}).replace(f"id {rules[0]['id']}, ", "", 1)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _with_title(rule: Json) -> str:
    """Unless the body opens with it, or with the heading that it was made from."""
    body, title = str(rule["body"]).strip("\r\n").rstrip(), _words(rule["title"])
    heading = _words(body.partition("\n")[0]) if re.match(r"#|.*\n(?:===|---)", body) else ""
    is_said = title in _words(body[:1000]) or (heading and title.endswith(heading))
    return body if is_said else f"## {one_line(rule['title'])}\n{body}"


def rule_blocks(rules: Sequence[Json], label: Label = _label) -> list[str]:
    groups: dict[object, list[Json]] = {}
    for rule in rules:
        can_share = rule.get("source") and rule.get("approved_by")
        groups.setdefault(
            (rule["scope"], rule["kind"], file_link(rule["source"])) if can_share else rule["id"], []
        ).append(rule)
    return [f"[{label(group)}]\n" + fenced("\n\n".join(map(_with_title, group))) for group in groups.values()]


def _steady_size(rules: Sequence[Json], size: Size) -> int:
    """The same whatever a token flags or proposes, which must not take a rule out of a brief."""
    blocks = rule_blocks(
        [rule | {"flags": [], "conflicts_with": [], "pending_revision": 0} for rule in rules], _short_label
    )
    return sum(size(block) + _WARNINGS_CHARS for block in blocks)


def _fitting_rules(rules: Sequence[Json], room: int, size: Size) -> list[Json]:
    """Each whole or not at all. A bulky one is passed over, and hides no others."""
    if _steady_size(rules, size) <= room:
        return list(rules)
    kept: list[Json] = []
    for rule in rules:
        if _steady_size([*kept, rule], size) <= room:
            kept.append(rule)
    return kept


def _fitting_lines(lines: Iterable[str], room: int, size: Size) -> list[str]:
    kept = []
    for line in lines:
        if (room := room - size(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def index_line(entry: Json) -> str:
    section = f", section {quoted(entry['section'])}" if entry.get("section") else ""
    labels = [entry["trust"], *warnings_of(entry), f"id {entry['id']}"]
    return f"- {quoted(entry['title'])}{section} [{'; '.join(labels)}]"


def _with_snippet(hit: Json) -> str:
    return f"- {one_line(hit['title'])}\n  [{provenance(hit)}]\n  > {one_line(hit.get('snippet', ''))}"


def _news_line(news: Json) -> str:
    outcome = "lapsed" if news["state"] == "void" else f"was {news['state']}"
    by = f" by {named(news['decided_by'])}" if news.get("decided_by") else ""
    reason = news.get("reason", "")
    why = f": {quoted(reason[:_REASON_CHARS] + '…' * (len(reason) > _REASON_CHARS))}" if reason else ""
    return f"- Your request to {news['action']} {quoted(news['title'])} (id {news['memory_id']}) {outcome}{by}{why}"


def _news_lines(news: Sequence[Json], rules: Sequence[Json]) -> list[str]:
    """A bare approval of a rule that stands above needs no line of its own."""
    ids = {rule["id"] for rule in rules}
    told = [one for one in news if one["state"] != "approved" or one.get("reason") or one["memory_id"] not in ids]
    rest = [f"- Approved at your request: {len(news) - len(told)} of the rules above."] if len(told) < len(news) else []
    return [*map(_news_line, told), *rest]


def _scope_line(scope: Json) -> str:
    description = f": {quoted(scope['description'])}" if scope["description"] else ""
    return f"- {scope['path']} ({scope['role']}){description}"


def scopes_text(scopes: Sequence[Json], room: int, size: Size = len) -> str:
    """The first scope, which is the project's, and those that take writes. What does not fit whole is only named."""
    own = [scope for place, scope in enumerate(scopes) if not place or scope["role"] != "reader"]
    lines = _fitting_lines(map(_scope_line, own), room - size(_SCOPES_HEADING), size)
    if len(lines) < len(own):
        lines = _fitting_lines(lines, room // 2, size)
        names = _fitting_lines((f" {scope['path']}" for scope in own[len(lines) :]), room // 2 - 40, size)
        unnamed = len(own) - len(lines) - len(names)
        lines.append(f"- also{','.join(names)}" + (f" {unnamed:,} more" if unnamed else ""))
    return "\n".join([_SCOPES_HEADING, *lines]) if own else ""


def _section(heading: str, parts: Sequence[str], between: str = "\n") -> list[str]:
    return [f"{heading}\n{between.join(parts)}"] if parts else []


def _left_out(rules: int, memories: int, news: int = 0, scopes: int = 0, by_hook: bool = False) -> list[str]:
    lines = []
    if rules:
        later = " Those that match your work will follow." * by_hook
        lines.append(f"{counted(rules, 'standing rule')} did not fit.{later} memory_list has all, as kind convention.")
    counts = [(memories, "approved memory", "approved memories"), (news, "news item", ""), (scopes, "scope", "")]
    if others := [counted(*count) for count in counts if count[0] > 0]:
        lines.append(f"Left out: {' and '.join(others)}.{' Use memory_search.' * (memories > 0)}")
    return ["\n".join(lines)] if lines else []


def _split(brief: Json) -> tuple[list[Json], list[Json]]:
    return [hit for hit in brief["results"] if "body" in hit], [hit for hit in brief["results"] if "body" not in hit]


def _is_empty(brief: Json) -> bool:
    return not any(brief.get(name) for name in ("results", "index", "omitted", "rules_omitted"))


def whole(brief: Json) -> str:
    """Shorter than the JSON that the server fitted to the budget."""
    rules, others = _split(brief)
    index = [entry for entry in brief["index"] if all(entry["id"] != hit["id"] for hit in others)]
    parts = [brief["notice"], *(["Nothing is approved yet."] if _is_empty(brief) else [])]
    parts += _section("# Standing rules", rule_blocks(rules), "\n\n")
    parts += _section("Approved (memory_get has the whole text):", list(map(_with_snippet, others)))
    parts += _section("# Index", list(map(index_line, index)))
    parts += _section("# News", list(map(_news_line, brief.get("news", []))))
    parts += _section("# Tasks (task_claim takes one)", task_lines(brief))
    routing = [brief["routing"]] if brief.get("routing") else []
    parts += _section("Your scopes in Cairn:", [*map(_scope_line, brief["scopes"]), *routing])
    rules_omitted = brief.get("rules_omitted", 0)
    unlisted = brief["omitted"] - rules_omitted - len(index)
    parts += _left_out(rules_omitted, unlisted, brief.get("news_omitted", 0), brief.get("scopes_omitted", 0))
    return "\n\n".join(parts)


def for_hook(
    brief: Json, all_rules: Sequence[Json], room: int, size: Size = len, remark: str = "", has_others: bool = False
) -> HookText:
    """`all_rules` are those of the brief that the agent lacks. They all fit a hook's usual room.

    `has_others` says that the brief was asked to leave some rules out.
    """
    others = _split(brief)[1]
    parts = [brief["notice"], *(["Nothing is approved yet."] if _is_empty(brief) and not has_others else [])]
    room -= size(brief["notice"] + remark) + _LAST_LINE_CHARS
    rules = _fitting_rules(all_rules, room, size)
    parts += _section("# Standing rules", rule_blocks(rules, _short_label), "\n\n")
    room -= size("".join(parts[1:]))

    scopes = scopes_text(brief["scopes"], room, size)
    has_scopes = scopes == scopes_text(brief["scopes"], sys.maxsize)
    room -= size(scopes)
    all_news = _news_lines(brief.get("news", []), rules)
    news = _fitting_lines(all_news, min(room, _NEWS_CHARS), size)
    room -= size("\n".join(news))
    tasks = _section(
        "# Tasks (task_claim takes one)", _fitting_lines(task_lines(brief), min(room - 40, _NEWS_CHARS), size)
    )
    room -= size("".join(tasks))

    # The rules that were left out lead the index. They arrive when they match, so they need no line.
    rules_omitted = brief.get("rules_omitted", 0)
    index = _fitting_lines(map(index_line, brief["index"][rules_omitted:]), min(room, _INDEX_CHARS), size)
    unlisted = brief["omitted"] - rules_omitted + len(others) - len(index)
    parts += [remark, *_section("# Index (read with memory_get)", index), *_section("# News", news), *tasks, scopes]
    news_omitted = brief.get("news_omitted", 0) + len(all_news) - len(news)
    parts += _left_out(rules_omitted + len(all_rules) - len(rules), unlisted, news_omitted, by_hook=True)
    return HookText("\n\n".join(filter(None, parts)), rules, has_scopes)


def for_rules(heading: str, rules: Sequence[Json], remark: str = "") -> str:
    """Whole memories that arrive while the agent works. Empty where there is nothing to say."""
    parts = [*_section(f"# {heading}", rule_blocks(rules), "\n\n"), *([remark] if remark else [])]
    return "\n\n".join([NOTICE, *parts]) if parts else ""
