"""Where a secret is kept. The server checks a reference as it stores it, and the client again as it follows it."""

import re
from dataclasses import dataclass

from cairn_core.errors import InvalidArgument

_MAX_CHARS = 500

# No part holds a colon, a percent sign or a leading dash, so none can be an address, an escape or an option.
_PART = r"(?![- ]|\.(?:[/#]|\Z))[\w .@+=,-]+"
_KEY = r"(?P<key>[\w .@+/-]+)"
_OP_QUERY = r"\?(?:attribute|attr|ssh-format)=[a-z]+"


@dataclass(frozen=True)
class Store:
    label: str
    form: str
    pattern: str


STORES = {
    "vault": Store("Vault or OpenBao", "vault://MOUNT/PATH#KEY", rf"(?P<path>{_PART}(?:/{_PART})+)#{_KEY}"),
    "op": Store("1Password", "op://VAULT/ITEM/FIELD", rf"(?P<path>{_PART}(?:/{_PART}){{2,3}})(?P<key>{_OP_QUERY}|)"),
    "sops": Store("SOPS", "sops://FILE#KEY", rf"(?:\./)?(?P<path>{_PART}(?:/{_PART})*)#{_KEY}"),
    "keyring": Store("Your keychain", "keyring://SERVICE/NAME", rf"(?P<path>{_PART}(?:/{_PART})*)/(?P<key>{_PART})"),
}
FORMS = ", ".join(store.form for store in STORES.values())


@dataclass(frozen=True)
class Reference:
    store: str
    path: str
    key: str


def _refusal(why: str) -> InvalidArgument:
    return InvalidArgument(f"`spec.reference` {why}", field="spec")


def parse_reference(text: str) -> Reference:
    """A refusal never repeats the text, which may be the secret itself."""
    if not text:
        raise _refusal(f"is required. It says where the secret is kept: {FORMS}.")
    name, _, place = text.partition("://")
    if not (store := STORES.get(name)):
        raise _refusal(
            f"must say where the secret is kept, and never hold its value: {FORMS}. "
            "Nothing was stored. If you sent a real value, rotate it."
        )
    if len(text) > _MAX_CHARS:
        raise _refusal(f"has {len(text):,} characters; the limit is {_MAX_CHARS}.")
    if ".." in place:
        raise _refusal("must not contain `..`, which could point outside the store's path.")
    if not (found := re.fullmatch(store.pattern, place)):
        inside = " FILE is a path from the repository's root." if name == "sops" else ""
        raise _refusal(
            f"must look like {store.form}, with no address or credential.{inside} "
            "Each part may have letters, digits, spaces and . _ - @ + = , and must not start with a dash."
        )
    return Reference(name, found["path"], found["key"])
