"""Which server, token and scope a client command uses. Every hook asks, so this imports little.

A repository names only its scope. If it could name the server, any clone could have your token sent elsewhere.
"""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from cairn_client.files import BadFile, is_submodule, project_root, read_if_there, repository_of
from cairn_client.protocol import Json
from cairn_core.errors import InvalidArgument, SetupError
from cairn_core.user_folders import user_folder

BINDING = ".cairn.toml"

_SAVED_TYPES = {"url": str, "tokens": dict, "urls": dict, "clients": dict}


def saved_path() -> Path:
    return Path(user_folder("config"), "client", "connections.json")


def read_saved() -> Json:
    try:
        saved: Json = json.loads(read_if_there(saved_path()) or "{}")
        if all(isinstance(value, _SAVED_TYPES[name]) for name, value in saved.items()):
            return saved
    except (ValueError, KeyError, AttributeError):
        pass
    raise BadFile(saved_path(), "It is damaged. Delete it, and run `cairn connect` again.")


def sign_ins_path() -> Path:
    return saved_path().with_name("sign-ins.json")


def read_sign_ins() -> Json:
    """The saved sign-ins, by the server's URL."""
    try:
        return dict(json.loads(read_if_there(sign_ins_path()) or "{}"))
    except (ValueError, TypeError):
        raise BadFile(sign_ins_path(), "It is damaged. Delete it, and run `cairn connect --sign-in`.") from None


def _signed_in_token(url: str) -> str:
    if (sign_in := read_sign_ins().get(url)) and sign_in["refresh_at"] <= time.time():
        import subprocess

        # In a process that outlives a hook's deadline: a refresh whose answer is lost ends the sign-in.
        command, quiet = [sys.executable, "-P", "-m", "cairn_client.sign_in", url], subprocess.DEVNULL
        subprocess.run(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
        sign_in = read_sign_ins().get(url)
    return str(sign_in["access_token"]) if sign_in else ""


def mcp_url(typed: str) -> str:
    """Checks a URL, and adds /mcp if it has no path."""
    try:
        url = urlsplit(typed.strip())
        is_usable = url.scheme in ("http", "https") and url.hostname and url.port != 0 and "@" not in url.netloc
    except ValueError:
        is_usable = False
    if not is_usable or url.query or not typed.strip().isprintable():
        raise SetupError("The MCP URL must look like https://cairn.example.com/mcp. Correct CAIRN_URL or --url.")
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/') or '/mcp'}"


def local_url() -> str:
    """The MCP URL of the last `cairn up` on this user's data folder."""
    from cairn_core.data_folder import DataFolder

    data = os.environ.get("CAIRN_DATA")
    return DataFolder.at(Path(data) if data else None).urls().get("mcp_url", "")


def find_url(given: str = "") -> str:
    url = given or os.environ.get("CAIRN_URL", "").strip()
    if not url:
        saved = read_saved()
        urls = saved.get("urls", {})
        url = urls.get(str(project_root())) or urls.get(str(bound_root())) or saved.get("url", "")
    if not (url := url or local_url()):
        raise SetupError("No server is set. Run `cairn connect`, with --url URL if it is new here, or set CAIRN_URL.")
    return mcp_url(url)


def find_token(url: str) -> str:
    token = (
        os.environ.get("CAIRN_TOKEN", "").strip() or read_saved().get("tokens", {}).get(url) or _signed_in_token(url)
    )
    if not (token.isascii() and token.isprintable()):
        raise SetupError("CAIRN_TOKEN holds characters that no token has. Copy it again.")
    return token


def credential_name(url: str) -> str:
    """Identifies the credential without asking the server. For a sign-in, it stays the same when tokens renew."""
    token = os.environ.get("CAIRN_TOKEN", "").strip() or read_saved().get("tokens", {}).get(url)
    return str(token or read_sign_ins().get(url, {}).get("client_id", ""))


def bound_root() -> Path:
    """The repository's root. A submodule with no binding of its own belongs to the repository that holds it."""
    root = project_root()
    while is_submodule(root) and not os.path.exists(root / BINDING) and (outer := repository_of(root.parent)):  # noqa: PTH110
        root = outer
    return root


def _binding_paths() -> list[Path]:
    """Where `.cairn.toml` may be. The nearest comes first, since the parts of a monorepo may each have one."""
    root = bound_root()
    return [folder / BINDING for folder in (Path.cwd(), *Path.cwd().parents) if folder.is_relative_to(root)]


def is_bound() -> bool:
    return any(map(os.path.exists, _binding_paths()))


def bindings() -> Iterator[tuple[Path, Json]]:
    import tomllib  # a hook after a call remembers its scope, and has no time for this

    for path in _binding_paths():
        try:
            binding = tomllib.loads(read_if_there(path))
        except tomllib.TOMLDecodeError as failure:
            raise BadFile(path, f"It is not valid TOML: {failure}.") from None
        # A server or token that a clone names is passed over. Any other key may be a misspelt `scope`.
        if "scope" not in binding and (unknown := sorted(binding.keys() - {"propose", "url", "token"})):
            raise BadFile(path, f'It has {unknown[0]!r} and no `scope`. Write it as: scope = "acme/web".')
        yield path, binding


def find_scope(given: str = "") -> str:
    """The given scope, or CAIRN_SCOPE, or the one in `.cairn.toml`. Empty if there is none."""
    if scope := given.strip() or os.environ.get("CAIRN_SCOPE", "").strip():
        return scope
    for path, binding in bindings():
        if not isinstance(bound := binding.get("scope", ""), str):
            raise BadFile(path, '`scope` must be a path in quotes, such as "acme/web".')
        if bound:
            return bound
    return ""


def require_scope(given: str) -> str:
    if not (scope := find_scope(given)):
        raise InvalidArgument("Name a scope with --scope, or bind this repository with `cairn connect --scope PATH`.")
    return scope
