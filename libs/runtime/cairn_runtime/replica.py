"""What a process knows of the replica's other processes. Under `cairn up` there are none, and the defaults apply."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import NonNegativeInt, PositiveInt

from cairn_core.errors import SetupError
from cairn_runtime.settings import Peers

if TYPE_CHECKING:
    from cairn_runtime.tls import Certificates


class NotYet(SetupError):
    """Something that a service needs may still be starting. `cairn serve` waits for it; other commands give up."""


class ReplicaSettings(Peers):
    tls_dir: Path | None = None  # a folder with tls.crt, tls.key and ca.crt, which turns mutual TLS on
    drain_s: NonNegativeInt = 1  # whole seconds for which a stopping service still takes calls
    # Calls in flight in a server, to each peer, and waiting for the database; more get `unavailable`.
    max_calls: PositiveInt = 512
    cores: PositiveInt | None = None  # those of its CPU quota or affinity when unset


@dataclass
class Replica:
    service: str = ""
    peer_at: dict[str, str] = field(default_factory=dict)
    certificates: "Certificates | None" = None
    drain_s: int = 0  # for callers to turn elsewhere, while new calls are still served
    grace_s: int = 5  # then, for calls in flight to finish
    max_calls: int = 512
    is_ready: bool = False
    is_disk_full: bool = False  # or nearly, as `cairn up` sees its data folder
    has_room: Callable[[], Awaitable[bool]] | None = None  # asks the database, in the memory service
    processes: int = 1  # that take calls at this address
    shared_file: int = -1  # a descriptor that they all hold

    def become(self, service: str, settings: ReplicaSettings) -> None:
        self.service, self.drain_s, self.grace_s, self.max_calls = service, settings.drain_s, 20, settings.max_calls
        self.peer_at = {getattr(settings, name): name.removesuffix("_address") for name in Peers.model_fields}
        if settings.tls_dir:
            from cairn_runtime.tls import Certificates

            self.certificates = Certificates(settings.tls_dir, service)


this = Replica()
