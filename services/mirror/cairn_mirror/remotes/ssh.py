"""Git over SSH, through paramiko. It connects only to a host whose key is in known_hosts."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import paramiko
from dulwich.client import GitClient, SSHGitClient, SSHVendor
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from cairn_core.errors import Unavailable
from cairn_mirror.addresses import SshAddress

logging.getLogger("paramiko").setLevel(logging.CRITICAL)  # it logs tracebacks of what it also raises


class _Command:
    """A running command, in the shape that dulwich reads and writes."""

    def __init__(self, channel: paramiko.Channel) -> None:
        self.read = channel.makefile("rb").read
        self.write = channel.sendall
        self.can_read = channel.recv_ready
        self.close = channel.close
        self.stderr = channel.makefile_stderr("rb")


class _Vendor(SSHVendor):
    def __init__(self, transport: paramiko.Transport, timeout_s: float) -> None:
        self._transport = transport
        self._timeout_s = timeout_s

    def run_command(self, host: str, command: bytes, *_: Any, **__: Any) -> Any:
        channel = self._transport.open_session(timeout=self._timeout_s)
        channel.settimeout(self._timeout_s)
        channel.exec_command(command)
        return _Command(channel)


class _KnownHosts(paramiko.MissingHostKeyPolicy):
    """Reads known_hosts. paramiko's own reader fails on the whole file if one line has a marker or is damaged."""

    def __init__(self, path: Path) -> None:
        self._entries: defaultdict[str, list[HostKeyEntry]] = defaultdict(list)
        for words in map(str.split, path.read_text(encoding="utf-8-sig", errors="replace").splitlines()):
            if words and not words[0].startswith("#"):
                marker = words.pop(0) if words[0].startswith("@") else ""
                with suppress(InvalidHostKey, paramiko.SSHException, ValueError):
                    self._entries[marker] += filter(None, [HostKeyEntry.from_line(" ".join(words))])

    def is_revoked(self, key: paramiko.PKey) -> bool:
        """Whether the key is revoked. That counts for every host, whichever one the line names."""
        return any(entry.key == key for entry in self._entries["@revoked"])

    def add_to(self, trusted: paramiko.HostKeys) -> None:
        for entry in reversed(self._entries[""]):  # of a host's keys of one type, the first counts
            for name in () if self.is_revoked(entry.key) else entry.hostnames:
                trusted.add(name, entry.key.get_name(), entry.key)

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        named = f"The host key of {hostname} ({key.get_name()} {key.fingerprint})"
        if self.is_revoked(key):
            raise Unavailable(f"{named} is revoked in known_hosts.")
        hint = " Its @cert-authority lines are not used: add the host's own key." * bool(
            self._entries["@cert-authority"]
        )
        raise Unavailable(f"{named} is not in known_hosts.{hint}")


def _private_key(path: Path) -> paramiko.PKey:
    try:
        return paramiko.PKey.from_path(path)
    except (ValueError, TypeError, paramiko.SSHException, paramiko.pkey.UnknownKeyType):
        raise Unavailable(f"{path} is not a private key, or it has a passphrase.") from None


@contextmanager
def ssh_client(address: SshAddress, secrets: Path, key_name: str, timeout_s: float) -> Iterator[tuple[GitClient, str]]:
    with paramiko.SSHClient() as ssh:
        known = _KnownHosts(secrets / "known_hosts")
        known.add_to(ssh.get_host_keys())
        ssh.set_missing_host_key_policy(known)
        try:
            ssh.connect(
                address.host,
                address.port,
                address.user,
                pkey=_private_key(secrets / key_name),
                allow_agent=False,
                look_for_keys=False,
                timeout=timeout_s,
                banner_timeout=timeout_s,
                auth_timeout=timeout_s,
            )
        except paramiko.BadHostKeyException:
            raise Unavailable(f"The host key of {address.host} differs from the one in known_hosts.") from None
        except paramiko.AuthenticationException:
            raise Unavailable(f"The server refused the key {key_name} for the user {address.user}.") from None
        transport = ssh.get_transport()
        assert transport
        yield SSHGitClient(address.host, vendor=_Vendor(transport, timeout_s)), address.path
