"""A brief as Markdown: the standing rules whole, then an index of the rest, then news."""

import re
from collections.abc import Callable, Iterable, Sequence

from cairn_cli.output import Json, counted, fenced, named, one_line, provenance, quoted, warnings_of

HOOK_CHARS = 9500  # past 10,000, clients show the model a preview only
ASKED_CHARS = 30_000  # the server's JSON is far larger than this text of it

_INDEX_CHARS = 1500
_NEWS_CHARS = 1000
_REASON_CHARS = 300
_SCOPES_NAMED = 4
_WARNINGS_CHARS = 70
_LAST_LINE_CHARS = 250
_COMMIT = re.compile(r"/[0-9a-f]{40,64}/")

Size = Callable[[str], int]
Label = Callable[[Sequence[Json]], str]


def _distinct(values: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _file_of(rule: Json) -> str:
    """The same for every section and version of an imported file."""
    return re.sub(r"\?revision=\d+$", "", _COMMIT.sub("/HEAD/", rule["source"].partition("#")[0]))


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
        labels.append(f"FLAGGED: {quoted(flagged[0]['title'][-40:])}{others}")
    return "; ".join([*labels, f"source {quoted(_file_of(rules[0]))}"])


def _short_label(rules: Sequence[Json]) -> str:
    """An imported file of one section is named as one of several is: by its link, with no id or commit."""
    if len(rules) > 1 or not _COMMIT.search(rules[0].get("source", "")):
        return _label(rules)
    return provenance(rules[0] | {"source": _file_of(rules[0])}).replace(f"id {rules[0]['id']}, ", "", 1)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def _with_title(rule: Json) -> str:
    """Unless the body opens with it, or with the heading that it was made from."""
    body, title = str(rule["body"]).strip("\r\n").rstrip(), _words(rule["title"])
    heading = _words(body.partition("\n")[0]) if re.match(r"#|.*\n(?:===|---)", body) else ""
    is_said = title in _words(body[:1000]) or (heading and title.endswith(heading))
    return body if is_said else f"## {one_line(rule['title'])}\n{body}"


def _rules(rules: Sequence[Json], label: Label = _label) -> list[str]:
    groups: dict[object, list[Json]] = {}
    for rule in rules:
        can_share = rule.get("source") and rule.get("approved_by")
        groups.setdefault((rule["scope"], rule["kind"], _file_of(rule)) if can_share else rule["id"], []).append(rule)
    return [f"[{label(group)}]\n" + fenced("\n\n".join(map(_with_title, group))) for group in groups.values()]


def _steady_size(rules: Sequence[Json], size: Size, label: Label) -> int:
    """The same whatever a token flags or proposes, which must not take a rule out of a brief."""
    blocks = _rules([rule | {"flags": [], "conflicts_with": [], "pending_revision": 0} for rule in rules], label)
    return sum(size(block) + _WARNINGS_CHARS for block in blocks)


def _fitting_rules(rules: Sequence[Json], room: int, size: Size, label: Label = _label) -> list[Json]:
    """Each whole or not at all. A bulky one is passed over, and hides no others."""
    if _steady_size(rules, size, label) <= room:
        return list(rules)
    kept: list[Json] = []
    for rule in rules:
        if _steady_size([*kept, rule], size, label) <= room:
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


def _scopes(brief: Json, room: int, size: Size) -> str:
    """With their descriptions where those fit, or else the nearest by name."""
    scopes, omitted = brief["scopes"], brief.get("scopes_omitted", 0)
    described = "\n".join(["# Your scopes", *map(_scope_line, scopes)])
    if not scopes or (not omitted and size(described) <= room):
        return described if scopes else ""
    others = f" and {count:,} more" if (count := len(scopes[_SCOPES_NAMED:]) + omitted) else ""
    return f"Your scopes: {', '.join(scope['path'] for scope in scopes[:_SCOPES_NAMED])}{others}."


def _section(heading: str, parts: Sequence[str], between: str = "\n") -> list[str]:
    return [f"{heading}\n{between.join(parts)}"] if parts else []


def _left_out(rules: int, memories: int, news: int = 0, scopes: int = 0) -> list[str]:
    lines = []
    if rules:
        lines.append(
            f"{counted(rules, 'standing rule')} did not fit. Read the rest with memory_list, kinds convention."
        )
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
    parts += _section("# Standing rules", _rules(rules), "\n\n")
    parts += _section("Approved (memory_get has the whole text):", list(map(_with_snippet, others)))
    parts += _section("# Index", list(map(index_line, index)))
    parts += _section("# News", list(map(_news_line, brief.get("news", []))))
    routing = [brief["routing"]] if brief.get("routing") else []
    parts += _section("Your scopes in Cairn:", [*map(_scope_line, brief["scopes"]), *routing])
    rules_omitted = brief.get("rules_omitted", 0)
    unlisted = brief["omitted"] - rules_omitted - len(index)
    parts += _left_out(rules_omitted, unlisted, brief.get("news_omitted", 0), brief.get("scopes_omitted", 0))
    return "\n\n".join(parts)


def for_hook(brief: Json, room: int = HOOK_CHARS, size: Size = len) -> tuple[str, list[Json]]:
    """The text, and the rules in it. The rule for where to write is left to the server's MCP instructions."""
    all_rules, others = _split(brief)
    room -= size(brief["notice"]) + _LAST_LINE_CHARS
    rules = _fitting_rules(all_rules, room, size, _short_label)
    rules_text = _section("# Standing rules", _rules(rules, _short_label), "\n\n")
    room -= (rules_size := size("".join(rules_text)))

    all_news = _news_lines(brief.get("news", []), rules)
    news = _fitting_lines(all_news, min(room, _NEWS_CHARS), size)
    room -= size("\n".join(news))
    scopes = _scopes(brief, min(room, rules_size // 12 if rules else _NEWS_CHARS), size)  # small beside the rules
    room -= size(scopes)

    passed_over = [rule for rule in all_rules if rule not in rules]
    listed = {entry["id"]: entry for entry in (*passed_over, *brief["index"])}
    index = _fitting_lines(map(index_line, listed.values()), min(room, _INDEX_CHARS), size)
    unlisted = brief["omitted"] - brief.get("rules_omitted", 0) + len(others) - max(len(index) - len(passed_over), 0)

    parts = [brief["notice"], *(["Nothing is approved yet."] if _is_empty(brief) else []), *rules_text]
    parts += _section("# Index (read with memory_get)", index) + _section("# News", news)
    parts += [scopes] if scopes else []
    rules_omitted = brief.get("rules_omitted", 0) + len(passed_over)
    news_omitted = brief.get("news_omitted", 0) + len(all_news) - len(news)
    return "\n\n".join(parts + _left_out(rules_omitted, unlisted, news_omitted)), rules


def for_files(found: Json, paths: Sequence[str], room: int, size: Size = len) -> tuple[str, list[Json]]:
    """What is anchored to the paths, and the memories in that text. Empty where nothing is."""
    all_rules, others = _split(found)
    heading = f"# Anchored to {', '.join(map(quoted, paths[:3]))}{' and more' * (len(paths) > 3)}"
    room -= size(found["notice"] + heading) + _LAST_LINE_CHARS
    rules = _fitting_rules(all_rules, room, size)
    room -= size("\n\n".join(blocks := _rules(rules)))
    lines = _fitting_lines(map(_with_snippet, others), min(room, 2 * _INDEX_CHARS), size)
    if not found["results"]:
        return "", []
    parts = [found["notice"], heading, *blocks, *_section("Approved (memory_get has the whole text):", lines)]
    if missing := len(found["results"]) - len(rules) - len(lines) + found["omitted"]:
        parts.append(f"{missing:,} more did not fit. Call memory_brief with these paths.")
    return "\n\n".join(parts), [*rules, *others[: len(lines)]]
