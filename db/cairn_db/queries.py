"""Named statements, kept in .sql files."""

import re
from pathlib import Path
from string import Template


def load_queries(module_file: str, name: str = "queries.sql") -> dict[str, str]:
    """Reads the file beside a module. A line `-- name: x` opens the statement `x`, and `$x` repeats it.

    `$$` becomes `$`, so quote a block of code with a tag, such as `$do$`.
    """
    text = Path(module_file).with_name(name).read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: (\w+)\n", text, flags=re.MULTILINE)
    queries: dict[str, str] = {}
    for query_name, query in zip(parts[::2], parts[1::2], strict=True):
        # The driver parses a statement of over 4,096 bytes again for each call, so comments are left out.
        bare = re.sub(r"^ *-- .*\n", "", query, flags=re.MULTILINE)
        queries[query_name] = Template(bare.strip()).safe_substitute(queries)
    return queries
