"""The mirror's settings."""

from pathlib import Path

from pydantic import NonNegativeInt, PositiveFloat

from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.settings import DatabaseSettings


class Settings(DatabaseSettings, BrokerSettings):
    listen: str = "127.0.0.1:7714"
    sweep_s: PositiveFloat = 5.0  # how often a worker looks for events that no notice announced
    mirror_dir: Path | None = None  # holds a fetch for a moment; the system's temporary folder when unset
    # /etc/cairn/mirror, or under `cairn up` mirror-secrets in the data folder.
    mirror_secrets_dir: Path = Path("/etc/cairn/mirror")
    mirror_timeout_s: PositiveFloat = 30.0  # how long a remote may stay silent
    mirror_check_s: PositiveFloat = 30.0  # how often a remote is looked at while there is nothing to push
    mirror_pushes_a_minute: NonNegativeInt = 6  # to one repository on a server, since hosts limit them; 0 for no limit
