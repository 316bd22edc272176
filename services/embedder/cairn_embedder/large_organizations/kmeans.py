"""Groups unit vectors around centres."""

import math

import numpy as np
from numpy.typing import NDArray

from cairn_embedder.models.encoder import Vectors

SAMPLED_PER_CELL = 32

_ROUNDS = 8
_LEAST_MEMBERS = 4  # or a centre would be a copy of one text's vector, and outlive its purge
_AT_ONCE = 2000


def cell_count(vectors: int) -> int:
    return round(2 * math.sqrt(vectors))


def nearest(vectors: Vectors, centres: Vectors) -> NDArray[np.intp]:
    parts = (vectors[at : at + _AT_ONCE].astype(np.float32) for at in range(0, len(vectors), _AT_ONCE))
    return np.concatenate([(part @ centres.T).argmax(axis=1) for part in parts])


def fit(sample: Vectors, count: int) -> Vectors:
    """Spherical k-means. A centre with too few members is dropped, so there may be fewer than `count`."""
    count = max(1, min(count, len(sample) // _LEAST_MEMBERS))
    centres = sample[np.random.default_rng(0).choice(len(sample), count, replace=False)].astype(np.float32)
    for _ in range(_ROUNDS):
        cells = nearest(sample, centres)
        groups = np.split(np.argsort(cells), np.cumsum(np.bincount(cells))[:-1])
        sums = np.array(
            [sample[group].sum(axis=0, dtype=np.float32) for group in groups if len(group) >= _LEAST_MEMBERS]
        )
        centres = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return centres
