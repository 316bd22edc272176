"""Decides which standing rules fit a brief. The hooks, memory_brief, `cairn doctor` and the dashboard all use it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from uuid import UUID

from cairn_core.anchors import bears_on
from cairn_core.briefs import file_link, is_standing

# The budget, in bytes of a hook's text. With the notice and the scopes, it stays under the 10,000 that clients show.
_RULES_BYTES = 8100
# Where the rules do not all fit, the brief leaves room for those that match the agent's edits.
_CROWDED_BYTES = 3500
_VERY_CROWDED_BYTES = 800
_LABEL_BYTES = 160  # besides its names and source: the id, the revision, a fence and room for a warning
_HEADING_BYTES = 6

_MAX_JSON_CHARS = 24_000  # many tiny rules fit the budget, but not a reply
_JSON_SLACK = 120  # for a rule's latest revision, a few words of snippet, and the names of what was cut

_MAIN_FILE = re.compile(
    r"(?:^|[/:])(?:agents?|claude|gemini|copilot-instructions)(?:\.[a-z]+)?\.md(?:$|[#?])", re.IGNORECASE
)
_RULE_FILE = re.compile(r"\.mdc?#|\.mdc$|(?:^|[/:])\.[a-z]*(?:rules|hints)(?:$|[#/])|/\.[a-z]+/(?:rules|steering)")


class _Tier(IntEnum):
    MAIN_FILE = 0  # such as AGENTS.md, which an agent would have read whole
    PINNED = 1
    RULE_FILE = 2
    OTHER = 3
    FOR_PATHS = 4  # last, so that editing a file pushes no other rule out


@dataclass(frozen=True)
class Candidate:
    id: UUID
    key: int
    kind: str
    pinned: bool
    tags: list[str]
    anchors: list[str]
    triggers: int  # how many
    source: str
    scope: str
    text_bytes: int  # of its title and body
    names_bytes: int  # of its author and approver
    json_chars: int  # as a rule, at its leanest

    @cached_property
    def label(self) -> tuple[object, int]:
        """What the rules that share its label have in common, and that label's size."""
        link = file_link(self.source)
        size = _LABEL_BYTES + self.names_bytes + len(f"{self.scope}{link}".encode())
        return (self.scope, self.kind, link or self.id), size

    @cached_property
    def tier(self) -> _Tier:
        if not is_standing(vars(self)):
            return _Tier.FOR_PATHS
        if _MAIN_FILE.search(self.source):
            return _Tier.MAIN_FILE
        return _Tier.PINNED if self.pinned else _Tier.RULE_FILE if _RULE_FILE.search(self.source) else _Tier.OTHER


@dataclass(frozen=True)
class Plan:
    rules: list[Candidate]
    omitted_rules: list[Candidate]
    anchored: list[Candidate]
    others: list[Candidate]


def _text_bytes(rules: Sequence[Candidate]) -> int:
    return sum(dict(rule.label for rule in rules).values()) + sum(rule.text_bytes + _HEADING_BYTES for rule in rules)


def _json_chars(rules: Sequence[Candidate]) -> int:
    return sum(rule.json_chars + _JSON_SLACK for rule in rules)


def _within(kept: list[Candidate], more: Sequence[Candidate], text_bytes: int, json_chars: int) -> list[Candidate]:
    """Adds the rules that fit. A large one is skipped, so it does not keep later ones out."""
    for rule in more:
        if _json_chars(tried := [*kept, rule]) <= json_chars and _text_bytes(tried) <= text_bytes:
            kept = tried
    return kept


def _within_budget(rules: Sequence[Candidate]) -> list[Candidate]:
    rules = [rule for rule in rules if _text_bytes([rule]) <= _RULES_BYTES]  # one that never fits crowds nothing
    standing = [rule for rule in rules if rule.tier < _Tier.FOR_PATHS]
    shortest = min((_text_bytes([rule]) for rule in standing), default=0)
    crowded = _VERY_CROWDED_BYTES if _text_bytes(standing) > 2 * _RULES_BYTES else _CROWDED_BYTES
    crowded = min(max(crowded, shortest), _RULES_BYTES)
    kept: list[Candidate] = []
    for tier in _Tier:
        own = [rule for rule in rules if rule.tier is tier]
        shrinks = tier in (_Tier.RULE_FILE, _Tier.OTHER) and _text_bytes([*kept, *own]) > _RULES_BYTES
        kept = _within(kept, own, crowded if shrinks else _RULES_BYTES, _MAX_JSON_CHARS)
    return kept


def plan(candidates: Sequence[Candidate], paths: Sequence[str], asked_chars: int, only_anchored: bool) -> Plan:
    """Chooses what goes into a brief.

    Pass the candidates with the most important first, which orders everything but the rules. If the caller asked for a
    size, `asked_chars` has it in characters of JSON, and it replaces the default budget.
    """
    rules: list[Candidate] = []
    anchored: list[Candidate] = []
    others: list[Candidate] = []
    for candidate in candidates:
        is_anchored = bears_on(candidate.anchors, paths)
        if only_anchored and not is_anchored:
            continue
        if is_standing(vars(candidate)) or (is_anchored and candidate.kind == "convention"):
            rules.append(candidate)
        else:
            (anchored if is_anchored else others).append(candidate)
    rules.sort(key=lambda rule: (rule.tier, -rule.scope.count("/"), rule.key))  # keys keep a file's order
    kept = _within([], rules, 4 * asked_chars, asked_chars) if asked_chars else _within_budget(rules)
    kept_ids = {rule.id for rule in kept}
    omitted = [rule for rule in rules if rule.id not in kept_ids]
    return Plan(kept, sorted(omitted, key=lambda rule: rule.tier < _Tier.FOR_PATHS), anchored, others)
