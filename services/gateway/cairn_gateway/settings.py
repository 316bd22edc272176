"""The gateway's settings."""

from pydantic import NonNegativeFloat, PositiveInt

from cairn_runtime.settings import Limits, Peers, PublicUrls


class Settings(Limits, Peers, PublicUrls):
    listen: str = "127.0.0.1:7700"
    # Other sites whose pages may call /mcp, as https://HOST with commas. The public URL and localhost always may.
    mcp_origins: str = ""
    rate_limit: NonNegativeFloat = 50  # Calls a second for each user or agent, on each replica. 0 turns it off.
    rate_burst: PositiveInt | None = None  # The most calls in one burst. By default, four seconds' worth.
    org_rate_limit: NonNegativeFloat = 0  # Calls a second for each organization, on each replica. 0 turns it off.
    # Count how often notes are served. Without that, they fade and look unused however often agents get them.
    count_use: bool = True
    # How many OAuth clients one address may register, on each replica. It is off if CAIRN_RATE_LIMIT is 0.
    oauth_registrations_per_minute: PositiveInt = 30
