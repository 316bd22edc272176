"""Which calls may be sent again after a connection fails, when nobody knows whether the first one ran."""

# Long enough to ride out a replica's replacement.
_PATIENT_S = (0, 0.05, 0.1, 0.2, 0.4, 0.8, 0.8)
# Search has an answer without the embedder, so it only tries the next replica.
_BRIEF_S = (0, 0.02)

_REPEATABLE_PROTOS = {
    "memory.proto": _PATIENT_S,
    "hints.proto": _PATIENT_S,
    "imports.proto": _PATIENT_S,
    "search.proto": _PATIENT_S,
    "embedder.proto": _BRIEF_S,
}
_READS = ("Authenticate", "Get", "List")


def retry_pauses_s(proto_file: str, method: str) -> tuple[float, ...]:
    """A repeated change to a memory returns its first result. Whatever issues or spends a credential is sent once."""
    return _REPEATABLE_PROTOS.get(proto_file.rpartition("/")[2]) or (_PATIENT_S if method.startswith(_READS) else ())
