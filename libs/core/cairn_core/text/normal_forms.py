"""Unicode normalization in linear time."""

import re
import unicodedata
from typing import Literal

# Putting a run of combining marks in order is quadratic, so a long run is taken in pieces. No writing has
# such a run. Marks are no word characters; the two half-width kana are, and decompose to marks.
_LONG_RUN = re.compile(r"(?:[^\w\x00-\u02ff]|[\uff9e\uff9f]){64}")


def normalized(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """As unicodedata.normalize, for text that anyone may have written."""
    if text.isascii():
        return text
    cuts = [run.end() for run in _LONG_RUN.finditer(text)]
    return "".join(unicodedata.normalize(form, text[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True))
