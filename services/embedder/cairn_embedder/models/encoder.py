"""What every provider offers."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]


class TooLong(Exception):
    """The model refused a text, which may well fit once it is split."""


class Encoder(Protocol):
    def count_tokens(self, text: str) -> int: ...

    async def encode(self, texts: Sequence[str], *, is_urgent: bool) -> Vectors:
        """One row a text. Raises TooLong, or Unavailable where the model is away."""

    async def close(self) -> None: ...
