"""The `spec` of an exported task, table or secret. In any other page that key is the page's own."""

from pathlib import Path

from cairn_cli.importer.formats.front_matter import FrontMatter
from cairn_cli.output import Json
from cairn_client.files import BadFile
from cairn_core.content import FIELDS


def of_front_matter(front: FrontMatter) -> object:
    """Reads `spec`, with every value as text except `priority`."""
    if not isinstance(spec := front.nested("spec"), dict):
        return front.text("spec")
    priority = str(spec.get("priority"))
    return spec | {"priority": int(priority)} if priority.isdecimal() and len(priority) < 10 else spec


def checked(path: Path, given: object) -> Json:
    """Checks only its shape. The server checks the rest."""
    if not isinstance(given := given or {}, dict):
        raise BadFile(path, "`spec` must hold names with their values.")
    needs = given.get("depends_on") or []
    if not (isinstance(needs, list) and all(isinstance(need, str) for need in needs)):
        raise BadFile(path, "`spec.depends_on` must be a list of ids.")
    return dict(FIELDS["spec"].plain(given))
