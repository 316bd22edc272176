"""Secrets, and their hashes ("proofs"), which are all that the inner services see.

The hash includes the channel, so a cookie sent as a bearer token, or the reverse, is not accepted.
"""

import hmac
import secrets
from hashlib import sha256
from typing import NewType

Proof = NewType("Proof", str)


def new_secret(kind: str) -> str:
    """`kind` is three letters. The shape lets scanners, Cairn's own included, know the secret."""
    return f"cairn_{kind}_{secrets.token_hex(24)}"


def repeatable_secret(kind: str, key: str, request_id: str, *terms: object) -> str:
    """The same secret for the same request, with nothing stored. `key` is a secret that the asker already holds."""
    if not request_id:
        return new_secret(kind)
    return f"cairn_{kind}_{hmac.digest(key.encode(), repr((kind, request_id, terms)).encode(), 'sha256')[:24].hex()}"


def token_proof(token: str) -> Proof:
    return Proof(sha256(f"bearer:{token}".encode()).hexdigest())


def cookie_proof(cookie: str) -> Proof:
    return Proof(sha256(f"cookie:{cookie}".encode()).hexdigest())


def stored_hash(proof_or_secret: str) -> bytes:
    return sha256(proof_or_secret.encode()).digest()
