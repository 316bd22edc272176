"""The portal's settings."""

from urllib.parse import urlsplit

from cairn_runtime.settings import Limits, Peers, PublicUrls


class Settings(Limits, Peers, PublicUrls):
    listen: str = "127.0.0.1:7701"

    @property
    def is_https(self) -> bool:
        return self.portal_url.startswith("https://")

    @property
    def cookie_name(self) -> str:
        """A browser shares a host's cookies between its ports, so each portal has a name of its own."""
        name, port = "__Host-cairn" if self.is_https else "cairn", urlsplit(self.portal_url).port
        return f"{name}-{port}" if port else name
