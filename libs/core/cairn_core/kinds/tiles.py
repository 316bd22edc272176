"""What a dashboard's tile may be."""

SHAPES = ("number", "table", "bar", "line")
MAX_TILES = 24  # on one scope's dashboard


def shapes_for(has_metric: bool, grouped_fields: int) -> tuple[str, ...]:
    """The shapes that suit a query, the default first. A chart's second grouped field gives its series."""
    if grouped_fields:
        return ("bar", "line", "table") if grouped_fields <= 2 else ("table",)
    return ("number",) if has_metric else ("table", "number")
