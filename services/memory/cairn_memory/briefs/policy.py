"""Which approved memories are standing rules, and which of those fit a brief."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from cairn_core.anchors import parse_anchor
from cairn_core.briefs import DEFAULT_RULE_BYTES, RULE_SLACK

# The files that a brief replaces. An agent would have read them whole, so their rules outrank other conventions.
_MAIN_FILE = re.compile(
    r"(?:^|[/:])(?:agents?|claude|gemini|copilot-instructions)(?:\.[a-z]+)?\.md(?:$|#)", re.IGNORECASE
)
_RULE_FILE = re.compile(r"\.mdc?#|\.mdc$|(?:^|[/:])\.[a-z]*(?:rules|hints)(?:$|[#/])|/\.[a-z]+/(?:rules|steering)")
ON_REQUEST = "on-request"  # the tag of a rule that its own tool loads only when asked, and so no standing rule
_ALWAYS_CHARS = 5000  # of such files' text, which a default brief holds even where its JSON then passes 8 KB
_ALWAYS_JSON = 26_000


@dataclass(frozen=True)
class Candidate:
    id: UUID
    key: int
    kind: str
    is_pinned: bool
    tags: list[str]
    anchors: list[str]
    source: str
    depth: int
    text_chars: int
    json_chars: int  # as a rule, at its leanest
    json_bytes: int

    def bears_on(self, paths: Sequence[str]) -> bool:
        return any(parse_anchor(anchor).bears_on(path) for anchor in self.anchors for path in paths)

    @property
    def stands_everywhere(self) -> bool:
        return self.is_pinned or (self.kind == "convention" and not self.anchors and ON_REQUEST not in self.tags)

    @property
    def is_from_instructions(self) -> bool:
        return self.stands_everywhere and bool(_MAIN_FILE.search(self.source) or _RULE_FILE.search(self.source))


@dataclass(frozen=True)
class Plan:
    rules: list[Candidate]
    omitted_rules: list[Candidate]
    anchored: list[Candidate]
    others: list[Candidate]


def _precedence(rule: Candidate) -> tuple[int, int, int]:
    """Rules for the paths in hand come last, so that editing a file pushes no other out. Keys keep a file's order."""
    is_main = rule.stands_everywhere and bool(_MAIN_FILE.search(rule.source))
    tiers = (is_main, rule.is_pinned, rule.is_from_instructions, rule.stands_everywhere, True)
    return tiers.index(True), -rule.depth, rule.key


def _fitting(rules: Sequence[Candidate], budget_chars: int) -> list[Candidate]:
    """A bulky one is passed over, and hides no others."""
    kept, spent, spent_text = [], 0, 0
    for rule in rules:
        size = RULE_SLACK + (rule.json_chars if budget_chars else rule.json_bytes)
        is_owed = not budget_chars and rule.is_from_instructions and spent_text + rule.text_chars <= _ALWAYS_CHARS
        if spent + size <= (_ALWAYS_JSON if is_owed else budget_chars or DEFAULT_RULE_BYTES):
            kept.append(rule)
            spent, spent_text = spent + size, spent_text + rule.text_chars
    return kept


def plan(candidates: Sequence[Candidate], paths: Sequence[str], budget_chars: int, only_anchored: bool) -> Plan:
    """The candidates come most important first, which orders all but the rules."""
    rules: list[Candidate] = []
    anchored: list[Candidate] = []
    others: list[Candidate] = []
    for candidate in candidates:
        is_anchored = candidate.bears_on(paths)
        if only_anchored and not is_anchored:
            continue
        if candidate.stands_everywhere or (is_anchored and candidate.kind == "convention"):
            rules.append(candidate)
        else:
            (anchored if is_anchored else others).append(candidate)
    rules.sort(key=_precedence)
    kept = _fitting(rules, budget_chars)
    kept_ids = {rule.id for rule in kept}
    omitted = sorted((rule for rule in rules if rule.id not in kept_ids), key=lambda rule: rule.stands_everywhere)
    return Plan(kept, omitted, anchored, others)
