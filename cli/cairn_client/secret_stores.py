"""Reads one value from the user's own store. Its address and credentials come from their environment alone."""

import json
import os
import re
import ssl
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from cairn_client import http
from cairn_client.files import project_root, read_if_there
from cairn_client.protocol import Unreachable, printable
from cairn_core.errors import SetupError
from cairn_core.kinds.secret_references import Reference

_MAX_SAID_CHARS = 1000
_VAULT_REFUSALS = {
    403: "Your token has expired, or may not read that path.",
    404: "No such secret is there, or the mount is not a KV of version 2. Leave `data/` out of the path.",
    503: "It is sealed, or out of service.",
}


def _parsed(document: bytes) -> Any:
    """Numbers stay as they are written."""
    try:
        return json.loads(document, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise SetupError("The store did not answer with JSON.") from None


def _value_at(values: Any, key: str) -> str:
    """Looks the key up as it is, and then as a path through nested keys, such as `db.password`."""
    for step in [key] if isinstance(values, dict) and key in values else re.split("[./]", key):
        if not isinstance(values, dict) or (values := values.get(step)) is None:
            raise SetupError(f"It has no key {key}.")
    if isinstance(values, dict | list):
        raise SetupError(f"The key {key} holds several values. Name one, as in {key}.password.")
    return values if isinstance(values, str) else json.dumps(values)


def _output_of(*command: str) -> bytes:
    """It may ask at the terminal, but must not use up input that was piped in for the user's command."""
    try:
        ran = subprocess.run(command, stdin=None if os.isatty(0) else subprocess.DEVNULL, capture_output=True)
    except OSError as failure:
        raise SetupError(f"Cannot run `{command[0]}`: {failure.strerror}. Install it, on your PATH.") from None
    if ran.returncode:
        said = printable(" ".join(ran.stderr.decode(errors="replace").split()))[:_MAX_SAID_CHARS]
        raise SetupError(f"`{command[0]}` failed with status {ran.returncode}: {said}")
    return ran.stdout


def _vault_setting(name: str) -> str:
    return (os.environ.get(f"VAULT_{name}") or os.environ.get(f"BAO_{name}", "")).strip()


def _vault_certificates() -> ssl.SSLContext | None:
    if not (path := _vault_setting("CACERT")):
        return None
    try:
        return ssl.create_default_context(cafile=path)
    except OSError as failure:
        raise SetupError(f"VAULT_CACERT names no file of certificates: {failure.strerror}.") from None


def _from_vault(reference: Reference) -> str:
    address, namespace = _vault_setting("ADDR").rstrip("/"), _vault_setting("NAMESPACE")
    if not re.fullmatch(r"https?://[^\s@?#]+", address):
        raise SetupError("Set VAULT_ADDR to your Vault's or OpenBao's address, such as https://vault.example.com:8200.")
    token = _vault_setting("TOKEN") or read_if_there(Path.home() / ".vault-token").strip()
    if not re.fullmatch("[!-~]+", token):
        raise SetupError("Set VAULT_TOKEN to your token, or run `vault login`.")
    mount, _, path = reference.path.partition("/")
    url = f"{address}/v1/{quote(mount)}/data/{quote(path)}"
    headers = {"X-Vault-Token": token, "X-Vault-Request": "true"}
    headers |= {"X-Vault-Namespace": namespace} if namespace else {}
    try:
        reply = http.send(url, None, headers, _vault_certificates())
    except Unreachable as failure:
        raise SetupError(str(failure).replace("Start Cairn, or correct the URL", "Check VAULT_ADDR")) from None
    if reply.status != 200:
        advice = _VAULT_REFUSALS.get(reply.status, "Check that VAULT_ADDR names the active server.")
        raise SetupError(f"{urlsplit(url).netloc} answered {reply.status}. {advice}")
    match _parsed(reply.body):
        case {"data": {"data": dict(values)}}:
            return _value_at(values, reference.key)
    raise SetupError("The mount is not a KV of version 2.")


def _from_1password(reference: Reference) -> str:
    return os.fsdecode(_output_of("op", "read", f"op://{reference.path}{reference.key}")).removesuffix("\n")


def _from_sops(reference: Reference) -> str:
    root = project_root().resolve()
    if not os.path.isfile(path := root / reference.path):  # noqa: PTH113 (Path.is_file raises on a closed folder)
        raise SetupError(f"{root} has no such file. Run this inside the repository that holds it.")
    if not path.resolve().is_relative_to(root):
        raise SetupError("A link leads out of the repository.")
    return _value_at(_parsed(_output_of("sops", "decrypt", "--output-type", "json", str(path))), reference.key)


def _from_keychain(reference: Reference) -> str:
    try:
        import keyring
    except ImportError:
        raise SetupError("The keychain needs an extra: pip install 'cairn-client[keyring]'.") from None
    try:
        value = keyring.get_password(reference.path, reference.key)
    except Exception as failure:  # each system's keychain has errors of its own
        raise SetupError(f"Your keychain cannot be opened: {printable(str(failure))}") from None
    if value is None:
        raise SetupError("Your keychain has no such entry. `keyring set SERVICE NAME` makes one.")
    return value


_READERS: dict[str, Callable[[Reference], str]] = {
    "vault": _from_vault,
    "op": _from_1password,
    "sops": _from_sops,
    "keyring": _from_keychain,
}


def read_value(reference: Reference) -> str:
    """Raises SetupError, whose message never holds a secret's value."""
    return _READERS[reference.store](reference)
