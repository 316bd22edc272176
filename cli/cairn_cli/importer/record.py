"""What an import reads from files: one record for each memory."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cairn_cli.output import Json
from cairn_core.attachments import LocalFile
from cairn_core.content import FIELDS

# What tells one text from another. A source says where, and not what; triggers may have been added in Cairn.
CONTENT_FIELDS = tuple(name for name in FIELDS if name not in ("source", "triggers"))


@dataclass(eq=False)
class Record:
    path: Path
    title: str
    body: str
    kind: str
    part: str = ""  # tells it from the file's other records
    tags: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    review_by: str = ""
    triggers: list[Any] | None = None  # None where the file says nothing of them, and the memory keeps its own
    spec: Json = field(default_factory=dict)
    attached: list[LocalFile] = field(default_factory=list)
    source: str = ""
    status: str = "active"  # or superseded, or retired
    status_reason: str = ""
    is_private: bool = False  # one person's notes

    # As a decision record words them; `decisions.links` finds the files that they mean.
    supersedes: list[str] = field(default_factory=list)
    superseded_by: list[str] = field(default_factory=list)

    # Set for Cairn's own export alone.
    exported_id: str = ""
    exported_revision: int = 0
    exported_successor: str = ""
    exported_task_state: str = ""
    exported_task_notes: list[Json] = field(default_factory=list)
    exported_links: list[str] = field(default_factory=list)

    more: Json = field(default_factory=dict)  # the values of OTHER_FIELDS
    warnings: list[str] = field(default_factory=list)  # how the text differs from the file's, for a reviewer
    included: list[Path] = field(default_factory=list)  # other files that are in the body, or attached
    exported_scope: str = ""
    rows: object = None  # a table's, where its line of JSON Lines holds them
    aliases: list[str] = field(default_factory=list)  # other names by which a link may mean it
    position: int = 0  # among its file's records
    address: str = ""  # what its front matter calls it on its site

    @property
    def files(self) -> list[Json]:
        return [file.entry for file in sorted(self.attached, key=lambda file: file.path)]

    @property
    def content(self) -> Json:
        own = {name: getattr(self, name) for name in CONTENT_FIELDS if name not in OTHER_FIELDS}
        return own | self.more | ({} if self.triggers is None else {"triggers": self.triggers})


# Content that no reader treats specially. It is taken from front matter or an export as it stands.
OTHER_FIELDS = tuple(name for name in FIELDS if name not in (*Record.__annotations__, "files"))


@dataclass(frozen=True)
class Remark:
    path: Path
    cause: str
    is_routine: bool = False  # such as source code: counted under its cause, since listing each would bury the rest


@dataclass
class Reading:
    """Each file under the paths has records, or is in `skipped` or `failed`, itself or by a folder that holds it."""

    records: list[Record] = field(default_factory=list)
    skipped: list[Remark] = field(default_factory=list)
    failed: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    roots: list[Path] = field(default_factory=list)  # the paths given, absolute and with links resolved
    read_whole: set[Path] = field(default_factory=set)  # so a part of these that has no record is gone
