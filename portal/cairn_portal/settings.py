"""The portal's settings."""

from cairn_runtime.settings import Limits, Peers, PublicUrls


class Settings(Limits, Peers, PublicUrls):
    listen: str = "127.0.0.1:7701"

    @property
    def is_https(self) -> bool:
        return self.portal_url.startswith("https://")

    @property
    def cookie_name(self) -> str:
        return "__Host-cairn" if self.is_https else "cairn"
