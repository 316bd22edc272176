"""Gets vectors from the server's model. Each text is sent once, and its vector is cached on this machine."""

import struct
from array import array
from base64 import b64decode
from collections.abc import Iterable
from hashlib import sha256

from cairn_cli.learn.grouping import Vector
from cairn_cli.learn.local_store import LocalStore
from cairn_cli.learn.progress import Progress
from cairn_client.transport import Server
from cairn_core.errors import Unavailable

_TEXTS_A_CALL = 32


def _decoded(packed: str) -> Vector:
    halves = b64decode(packed)
    return array("f", struct.unpack(f"<{len(halves) // 2}e", halves))


def vectors_of(texts: Iterable[str], server: Server, store: LocalStore) -> dict[str, Vector]:
    """No text may be blank. Raises Unavailable where the server has no model, and keeps what it got until then."""
    model = server.call("learn_vectors")["model"]
    kind, keys = f"vectors of {model} at {server.url}", {text: sha256(text.encode()).hexdigest()[:32] for text in texts}
    vectors = {text: _decoded(packed) for text, key in keys.items() if (packed := store.get(kind, key))}
    missing = [text for text in keys if text not in vectors]
    progress = Progress("Comparing texts", len(missing))
    for start in range(0, len(missing), _TEXTS_A_CALL):
        asked = missing[start : start + _TEXTS_A_CALL]
        reply = server.call("learn_vectors", texts=asked)
        if reply["model"] != model:
            raise Unavailable("the model changed meanwhile")
        got = dict(zip(progress.counting(asked), reply["vectors"], strict=True))
        store.put(kind, {keys[text]: packed for text, packed in got.items()})
        vectors |= {text: _decoded(packed) for text, packed in got.items()}
    if len(missing) > _TEXTS_A_CALL:
        progress.end()
    return vectors
