"""Cairn from Python. What it returns is stored text: check its `trust` before you act on it."""

from typing import TYPE_CHECKING

from cairn_client.protocol import Unreachable
from cairn_core.errors import CairnError, SetupError

if TYPE_CHECKING:
    from cairn_client.api import Cairn
    from cairn_client.results import Found, Hit, Memory, Passage, Recalled, Review, Trigger, Written
else:

    def __getattr__(name: str) -> object:
        """Loads the class and its types on first use. Hooks import this package too, and must start quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from cairn_client import api, results

        return api.Cairn if name == "Cairn" else getattr(results, name)


__all__ = [
    "Cairn",
    "CairnError",
    "Found",
    "Hit",
    "Memory",
    "Passage",
    "Recalled",
    "Review",
    "SetupError",
    "Trigger",
    "Unreachable",
    "Written",
]
