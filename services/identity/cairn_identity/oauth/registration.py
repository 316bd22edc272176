"""A client's description of itself, whether it registers (RFC 7591) or publishes a metadata document."""

import json
import secrets
import time
from typing import Any

from authlib.oauth2.rfc7591 import ClientMetadataClaims, InvalidClientMetadataError, InvalidRedirectURIError
from joserfc.errors import JoseError

from cairn_core.errors import SecretDetected
from cairn_core.proofs import new_secret, stored_hash
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_identity.oauth import redirects
from cairn_identity.oauth.policy import AUTH_METHODS, GRANT_TYPES, Client
from cairn_identity.policy import MAX_CLIENT_CHARS

_MAX_REDIRECTS = 10
_USED = ("redirect_uris", "token_endpoint_auth_method", "grant_types", "response_types", "client_name")


class _Claims(ClientMetadataClaims):
    def validate_redirect_uris(self) -> None:
        uris = self.get("redirect_uris") or []
        if not 0 < len(uris) <= _MAX_REDIRECTS or not all(map(redirects.is_allowed, uris)):
            raise InvalidRedirectURIError(
                f"Give 1 to {_MAX_REDIRECTS} redirect_uris. Each is https, http on loopback, or in the app's own "
                "scheme, and has no fragment or user name."
            )


def _json_object(body: bytes) -> dict[str, Any]:
    try:
        if isinstance(fields := json.loads(body), dict):
            return fields
    except (ValueError, RecursionError):
        pass
    raise InvalidClientMetadataError("The client's metadata must be a JSON object.")


def _checked(fields: dict[str, Any], scanner: SecretScanner) -> dict[str, Any]:
    """Keeps the metadata that Cairn uses.

    A client may list grant types that this server lacks, and those are dropped.
    """
    options = _Claims.get_claims_options(
        {"response_types_supported": ["code"], "token_endpoint_auth_methods_supported": AUTH_METHODS}
    )
    claims = _Claims({name: fields[name] for name in _USED if name in fields}, {}, options)
    try:
        claims.validate()
    except JoseError as error:
        raise InvalidClientMetadataError(f"Unsupported value of {getattr(error, 'claim', 'a field')}.") from None
    grant_types = [kind for kind in GRANT_TYPES if kind in (claims.get("grant_types") or GRANT_TYPES)]
    if "authorization_code" not in grant_types:
        raise InvalidClientMetadataError("grant_types must include authorization_code.")
    # Control and direction characters could make one name look like another.
    name = " ".join("".join(c if c.isprintable() else " " for c in claims.get("client_name", "")).split())
    try:
        scanner.refuse_secrets({"client_name": name})
    except SecretDetected:
        raise InvalidClientMetadataError("client_name looks like a credential.") from None
    name = name[:MAX_CLIENT_CHARS].strip() or "Unnamed client"
    return {**claims, "client_name": name, "grant_types": grant_types, "response_types": ["code"]}


def _client(client_id: str, metadata: dict[str, Any], secret_hash: bytes | None = None) -> Client:
    may_refresh = "refresh_token" in metadata["grant_types"]
    return Client(client_id, metadata["client_name"], metadata["redirect_uris"], may_refresh, secret_hash)


def registered_client(body: bytes, scanner: SecretScanner) -> tuple[Client, dict[str, Any]]:
    """The new client, and the reply that tells it its id and any secret."""
    metadata = _checked(_json_object(body), scanner)
    client_id = secrets.token_hex(16)
    reply = metadata | {"client_id": client_id, "client_id_issued_at": int(time.time())}
    if not _Claims.needs_client_secret(metadata):
        return _client(client_id, metadata), reply
    secret = new_secret("sec")
    reply |= {"client_secret": secret, "client_secret_expires_at": 0}
    return _client(client_id, metadata, stored_hash(secret)), reply


def documented_client(url: str, document: bytes, scanner: SecretScanner) -> Client:
    fields = {"token_endpoint_auth_method": "none"} | _json_object(document)
    if fields.get("client_id") != url:
        raise InvalidClientMetadataError("The client_id in the client's document is not the document's URL.")
    # ChatGPT prefers private_key_jwt, and falls back to another method that it lists where a server lacks that.
    listed = fields.get("token_endpoint_auth_methods_supported")
    if isinstance(listed, list) and "none" in listed:
        fields["token_endpoint_auth_method"] = "none"
    if fields["token_endpoint_auth_method"] != "none" or "client_secret" in fields:
        raise InvalidClientMetadataError("A client with a metadata document must be public, with no secret.")
    return _client(url, _checked(fields, scanner))
