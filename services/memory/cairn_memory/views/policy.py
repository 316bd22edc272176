"""What a saved view holds."""

from dataclasses import dataclass, replace
from typing import Any

from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.text.validation import require_storable
from cairn_memory.notes.policy.listing import Listing
from cairn_runtime.settings import Limits

MAX_VIEWS_PER_SCOPE = 50


@dataclass(frozen=True)
class View:
    title: str
    query: str
    listing: Listing
    is_pinned: bool

    @property
    def texts(self) -> dict[str, str]:
        """Returns the view's texts by field, for the secret scanner."""
        tags = "\n".join(self.listing.filter.tags)
        typed = {"tags": tags, "author": self.listing.author, "source": self.listing.source}
        return {"title": self.title, "query": self.query, **typed}

    @property
    def stored_listing(self) -> dict[str, Any]:
        """The fields of a ListMemoriesRequest. Its scope is kept apart, by id, since some viewers may not see it."""
        listing = self.listing
        return {
            "filter": vars(listing.filter) | {"scope": ""},
            "since": listing.since and listing.since.isoformat(),
            "as_of": listing.as_of and listing.as_of.isoformat(),
            **{name: getattr(listing, name) for name in ("status", "author", "sort", "group_by", "only_named_scope")},
        }


def checked_view(raw: View, limits: Limits) -> View:
    require_at_most("title", len(raw.title), limits.max_title_chars, "characters")
    require_at_most("query", len(raw.query), limits.max_query_chars, "characters")
    require_at_most("author", len(raw.listing.author), limits.max_title_chars, "characters")
    longest_tag = max(map(len, raw.listing.filter.tags), default=0)
    require_at_most("tags", longest_tag, limits.max_tag_chars, "characters in one tag")
    if not raw.title.strip():
        raise InvalidArgument("`title` is required: name the view.", field="title")
    return replace(
        raw, title=require_storable("title", raw.title.strip()), query=require_storable("query", raw.query.strip())
    )
