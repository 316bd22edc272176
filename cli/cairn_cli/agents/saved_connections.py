"""What `cairn connect` keeps for this user."""

import json
from dataclasses import asdict, dataclass, field

from cairn_client.configuration import read_saved, saved_path
from cairn_client.files import write_text


@dataclass
class Saved:
    url: str = ""
    tokens: dict[str, str] = field(default_factory=dict)  # by URL, and sent to no other
    urls: dict[str, str] = field(default_factory=dict)  # by repository
    clients: dict[str, list[str]] = field(default_factory=dict)  # by repository

    @classmethod
    def load(cls) -> "Saved":
        return cls(**read_saved())

    def save(self) -> None:
        write_text(saved_path().with_name(".gitignore"), "*\n")  # many keep their settings in a repository
        write_text(saved_path(), json.dumps(asdict(self), indent=2) + "\n", private=True)
