"""The mirror's settings."""

from pathlib import Path

from pydantic import NonNegativeInt, PositiveFloat

from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.settings import DatabaseSettings


class Settings(DatabaseSettings, BrokerSettings):
    listen: str = "127.0.0.1:7714"
    sweep_s: PositiveFloat = 5.0  # how often a worker polls the database for events that it was not told of
    mirror_dir: Path | None = None  # The folder for temporary fetches. By default, the system's temporary folder.
    # The folder with the remotes' credentials. Under `cairn up` it is mirror-secrets in the data folder.
    mirror_secrets_dir: Path = Path("/etc/cairn/mirror")
    mirror_timeout_s: PositiveFloat = 30.0  # how long a remote may stay silent
    mirror_check_s: PositiveFloat = 30.0  # how often a remote is checked while there is nothing to push
    # The most pushes a minute to one repository on a server, since hosts limit them. 0 means no limit.
    mirror_pushes_a_minute: NonNegativeInt = 6
