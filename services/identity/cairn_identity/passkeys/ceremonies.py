"""WebAuthn: what a browser is asked, and the check of its answer. Every answer must verify the user."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from hashlib import sha256
from urllib.parse import urlsplit

import webauthn
from webauthn import helpers
from webauthn.helpers import structs
from webauthn.helpers.exceptions import WebAuthnException

from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.passkeys import passkey_origin

CHALLENGE_LIFETIME = timedelta(minutes=10)

_MAX_ANSWER_CHARS = 64_000
_MAX_KEY_ID_BYTES = 1023
_PATIENCE_MS = 300_000
_VERIFIED = structs.UserVerificationRequirement.REQUIRED


@dataclass(frozen=True)
class Key:
    key_id: bytes
    public_key: bytes
    sign_count: int


@dataclass(frozen=True)
class Answer:
    """The browser's answer, in which nothing is checked yet."""

    text: str
    key_id: bytes
    challenge: bytes


def new_challenge(digests: Sequence[str] = ()) -> bytes:
    """Returns random bytes, followed by a hash of everything that the signature is to cover."""
    return secrets.token_bytes(32) + sha256(" ".join(digests).encode()).digest()


@contextmanager
def _refusing_bad_answers() -> Iterator[None]:
    try:
        yield
    # The library lets the errors of base64, JSON and CBOR through for some malformed answers.
    except (WebAuthnException, ValueError, TypeError, LookupError, RecursionError):
        raise InvalidArgument(
            "The passkey's answer was not accepted. It must be made at this portal's own address, "
            "with a PIN, a fingerprint or the like."
        ) from None


def read_answer(text: str, *, is_new_key: bool = False) -> Answer:
    require_at_most("answer", len(text), _MAX_ANSWER_CHARS, "characters")
    parse = helpers.parse_registration_credential_json if is_new_key else helpers.parse_authentication_credential_json
    with _refusing_bad_answers():
        sent = parse(text)
        return Answer(text, sent.raw_id, helpers.parse_client_data_json(sent.response.client_data_json).challenge)


def _described(key_ids: Sequence[bytes]) -> list[structs.PublicKeyCredentialDescriptor]:
    return [structs.PublicKeyCredentialDescriptor(id=key_id) for key_id in key_ids]


class Site:
    """The relying party. Raises InvalidState for a portal at which passkeys cannot work."""

    def __init__(self, portal_url: str) -> None:
        self._origin = passkey_origin(portal_url)
        self._host = urlsplit(self._origin).hostname or ""

    def ask_for_new_key(self, challenge: bytes, user_handle: bytes, user_name: str, held: Sequence[bytes]) -> str:
        options = webauthn.generate_registration_options(
            rp_id=self._host,
            rp_name="Cairn",
            user_id=user_handle,
            user_name=user_name,
            challenge=challenge,
            timeout=_PATIENCE_MS,
            exclude_credentials=_described(held),
            authenticator_selection=structs.AuthenticatorSelectionCriteria(
                resident_key=structs.ResidentKeyRequirement.REQUIRED, user_verification=_VERIFIED
            ),
        )
        return webauthn.options_to_json(options)

    def verified_new_key(self, answer: Answer) -> Key:
        with _refusing_bad_answers():
            made = webauthn.verify_registration_response(
                credential=answer.text,
                expected_challenge=answer.challenge,
                expected_rp_id=self._host,
                expected_origin=self._origin,
                require_user_verification=True,
            )
        require_at_most("answer", len(made.credential_id), _MAX_KEY_ID_BYTES, "bytes in its key's id")
        return Key(made.credential_id, made.credential_public_key, made.sign_count)

    def ask_for_signature(self, challenge: bytes, allowed: Sequence[bytes] = ()) -> str:
        """Returns the browser's options.

        If no passkeys are listed, the browser offers all that it has for this site.
        """
        options = webauthn.generate_authentication_options(
            rp_id=self._host,
            challenge=challenge,
            timeout=_PATIENCE_MS,
            allow_credentials=_described(allowed),
            user_verification=_VERIFIED,
        )
        return webauthn.options_to_json(options)

    def verified_sign_count(self, answer: Answer, key: Key) -> int:
        """Verifies a signature, and returns its counter. First check that this server issued the answer's challenge."""
        with _refusing_bad_answers():
            return webauthn.verify_authentication_response(
                credential=answer.text,
                expected_challenge=answer.challenge,
                expected_rp_id=self._host,
                expected_origin=self._origin,
                credential_public_key=key.public_key,
                credential_current_sign_count=key.sign_count,
                require_user_verification=True,
            ).new_sign_count
