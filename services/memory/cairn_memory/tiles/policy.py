"""What a tile holds."""

from dataclasses import dataclass, replace

from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.kinds.tiles import shapes_for
from cairn_core.text.validation import require_storable

_MAX_QUERY_CHARS = 10_000


@dataclass(frozen=True)
class NewTile:
    title: str
    shape: str
    data_scope: str
    query: str  # JSON, without its scope
    wide: bool


def checked_tile(tile: NewTile, has_metric: bool, grouped_fields: int, max_title_chars: int) -> NewTile:
    require_at_most("title", len(tile.title), max_title_chars, "characters")
    require_at_most("where", len(tile.query), _MAX_QUERY_CHARS, "characters, with the rest of the query")
    shapes = shapes_for(has_metric, grouped_fields)
    if tile.shape not in ("", *shapes):
        raise InvalidArgument(
            f"For this query, `shape` may be {' or '.join(shapes)}. A chart needs one or two fields to group by.",
            field="shape",
            allowed=list(shapes),
        )
    return replace(tile, title=require_storable("title", tile.title.strip()), shape=tile.shape or shapes[0])
