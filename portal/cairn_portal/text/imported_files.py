"""The file that a source names."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

_SOURCE = re.compile(
    r"(?:file://|(?P<base>(?P<repository>https?://[^\s?#]+?)/(?:-/blob|blob|src/commit|src)/(?:[0-9a-f]{40,64}|HEAD)))"
    r"/(?P<path>[^\s?#]+)"
)


@dataclass(frozen=True)
class ImportedFile:
    repository: str  # its address; empty for a file that came from no code host
    path: str
    base: str  # what a link to any file of this commit starts with

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def key(self) -> tuple[str, str]:
        """The same at every commit. Code hosts ignore the case of a repository's name."""
        return self.repository.lower(), self.path

    @property
    def is_restructured_text(self) -> bool:
        return bool(re.search(r"\.re?st(?:\.\w+)?$", self.name, re.IGNORECASE))

    def at_source(self, link: str) -> str:
        """Where the code host shows what a relative link in this file means. Empty if it shows no such thing."""
        address, mark, fragment = link.partition("#")
        address = unquote(address.partition("?")[0]) or self.name
        path = posixpath.normpath(posixpath.join(posixpath.dirname(self.path), address).lstrip("/"))
        if not self.base or path.split("/")[0] == "..":
            return ""
        return f"{self.base}/{quote(path.removeprefix('.') if path == '.' else path)}{mark}{fragment}"


def imported_file(source: str) -> ImportedFile | None:
    found = _SOURCE.match(source)
    return ImportedFile(found["repository"] or "", unquote(found["path"]), found["base"] or "") if found else None
