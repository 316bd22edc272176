"""The filters that search and lists share."""

from dataclasses import dataclass

from cairn_api.v1 import types_pb2
from cairn_core.errors import require_at_most, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.text.validation import clean_list
from cairn_core.vocabulary import KINDS, TRUST_LEVELS
from cairn_runtime.settings import Limits


@dataclass(frozen=True)
class Filter:
    scope: str
    kinds: list[str]
    tags: list[str]
    min_trust: str

    @property
    def narrows(self) -> bool:
        return bool(self.kinds or self.tags or self.min_trust != TRUST_LEVELS[0])


def read_filter(message: types_pb2.Filter, limits: Limits) -> Filter:
    require_at_most("tags", len(message.tags), limits.max_tags, "items")
    return Filter(
        scope=scope_path(message.scope),
        kinds=[require_one_of("kinds", kind, KINDS) for kind in dict.fromkeys(message.kinds)],
        tags=clean_list("tags", message.tags),
        min_trust=require_one_of("min_trust", message.min_trust or TRUST_LEVELS[0], TRUST_LEVELS),
    )
