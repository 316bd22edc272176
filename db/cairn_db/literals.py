"""Parameters that the driver would be slow to adapt item by item."""

from collections.abc import Iterable
from typing import Any

import psycopg
from pgvector import HalfVector as HalfVector
from pgvector.psycopg.halfvec import HalfVectorBinaryDumper

# `register_vector` would look the type up on every new connection. Without that, a statement must cast to halfvec.
psycopg.adapters.register_dumper(HalfVector, HalfVectorBinaryDumper)


def array_literal(numbers: Iterable[int]) -> str:
    """The driver takes six times as long, a millisecond for 2,000 keys, and one search sends several such lists."""
    return f"{{{','.join(map(str, numbers))}}}"


def vector_literals(vectors: Iterable[Any]) -> list[str]:
    """For an array of halfvec, whose binary form would need the type's number."""
    return [HalfVector(vector).to_text() for vector in vectors]
