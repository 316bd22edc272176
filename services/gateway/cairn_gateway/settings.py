"""The gateway's settings."""

from pydantic import NonNegativeFloat, PositiveInt

from cairn_runtime.settings import Limits, Peers, PublicUrls


class Settings(Limits, Peers, PublicUrls):
    listen: str = "127.0.0.1:7700"
    # Sites whose pages may call /mcp, besides the public URL and localhost: https://HOST, comma-separated.
    mcp_origins: str = ""
    rate_limit: NonNegativeFloat = 50  # calls a second, per principal and replica; 0 is off
    rate_burst: PositiveInt | None = None  # four seconds' worth when unset
    org_rate_limit: NonNegativeFloat = 0  # calls a second, per organization and replica; 0 is off
    count_use: bool = True  # without it, notes fade and count as idle however often they are served
    oauth_registrations_per_minute: PositiveInt = 30  # per address and replica; off when rate_limit is
