"""What an AsciiDoc page takes from the Antora site that it is part of: attributes, and where its links lead."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_client.files import read_text, with_lf

_RESOURCE = re.compile(r"(?:(?:(?P<component>[\w.-]+):)?(?P<module>[\w.-]*):)?(?:(?P<family>\w+)\$)?(?P<path>[^:@$]+)")
_MAX_DESCRIPTOR_CHARS = 200_000


@dataclass(frozen=True)
class Component:
    page: Path
    module: Path  # the folder that holds the page's `pages` and `images`
    name: str
    attributes: dict[str, str]

    def link(self, resource: str, family: str) -> str:
        """`cli:index.adoc` as a path from the page. A resource of another component stays as written."""
        found = _RESOURCE.fullmatch(resource)
        if not found or found["component"] not in (None, self.name) or resource.startswith("./"):
            return resource
        module = self.module.parent / (found["module"] or ("ROOT" if found["component"] else self.module.name))
        path, mark, fragment = found["path"].partition("#")
        file = module / f"{found['family'] or family}s" / path
        return Path(os.path.relpath(file, self.page.parent)).as_posix() + mark + fragment


def component_of(page: Path) -> Component | None:
    """None for a page that is not under a `modules` folder with an `antora.yml` beside it."""
    for module in page.parents:
        descriptor = module.parent.with_name("antora.yml") if module.parent.name == "modules" else None
        if descriptor and descriptor.is_file() and not descriptor.is_symlink():
            settings = FrontMatter(with_lf(read_text(descriptor))[:_MAX_DESCRIPTOR_CHARS])
            written = settings.inside("asciidoc").inside("attributes")
            # A final @ only lets a page set its own value.
            attributes = {name.replace("_", "-"): written.text(name).removesuffix("@") for name in written}
            return Component(page, module, settings.text("name"), attributes)
    return None
