"""Picks a mirror's transport, and puts its failures into words."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from dulwich.client import HTTPUnauthorized
from dulwich.errors import NotGitRepository

from cairn_core.errors import Unavailable
from cairn_mirror.addresses import ssh_address
from cairn_mirror.policy import Mirror
from cairn_mirror.remotes.folder import folder_remote
from cairn_mirror.remotes.https import https_client
from cairn_mirror.remotes.protocol import Remote
from cairn_mirror.settings import Settings
from cairn_runtime.background import in_daemon_thread

Result = TypeVar("Result")

_MAX_REASON_CHARS = 600


class RemoteFailed(Exception):
    """A remote failed. The message is shown to the operator and to admins, and holds no credential."""


def _remote_of(mirror: Mirror, settings: Settings) -> Remote:
    secrets, timeout_s = settings.mirror_secrets_dir, settings.mirror_timeout_s
    if mirror.remote.startswith("/"):
        return folder_remote(mirror.remote)
    if address := ssh_address(mirror.remote):
        from cairn_mirror.remotes.ssh import ssh_client  # paramiko is slow to import

        return Remote(partial(ssh_client, address, secrets, mirror.ssh_key, timeout_s))
    return Remote(partial(https_client, mirror.remote, secrets, timeout_s))


def _reason(failure: Exception) -> str:
    if isinstance(failure, NotGitRepository):
        return "There is no git repository there. Create an empty one, bare if it is a folder."
    if isinstance(failure, HTTPUnauthorized):
        return "The server refused the login. Check the file git-credentials in CAIRN_MIRROR_SECRETS_DIR."
    text = str(failure) if isinstance(failure, Unavailable) else f"{type(failure).__name__}: {failure}"
    return "".join(c if c.isprintable() else " " for c in text[:_MAX_REASON_CHARS])


async def at_remote(mirror: Mirror, settings: Settings, work: Callable[[Remote], Result]) -> Result:
    """Runs work against the remote in a thread of its own, so a stuck remote cannot use up a shared pool."""
    try:
        return await in_daemon_thread(lambda: work(_remote_of(mirror, settings)))
    except Exception as failure:  # a server can provoke almost any error in the libraries that parse its answers
        raise RemoteFailed(_reason(failure)) from None
