"""Reads triggers from options: one from --on, --pattern and the like, or a JSON list from --triggers."""

import json
from dataclasses import dataclass
from pathlib import Path

from cairn_cli.output import Json
from cairn_client.files import read_text
from cairn_core.errors import InvalidArgument
from cairn_core.triggers.definition import Trigger, parse_triggers


@dataclass(frozen=True)
class TriggerOptions:
    listed: str  # JSON, or the name of a file that holds it
    on: str | None
    pattern: str | None
    action: str | None
    paths: list[str] | None
    examples: list[str] | None
    counterexamples: list[str] | None

    def applied_to(self, current: list[Json]) -> list[Trigger]:
        """The new triggers, or [] if no option was used. Single options change the memory's one trigger, or add it."""
        parts = {name: value for name, value in vars(self).items() if name != "listed" and value is not None}
        if self.listed and parts:
            raise InvalidArgument("Give --triggers, or one trigger by --on and --pattern, not both.")
        if self.listed:
            return self._read_list()
        if not parts:
            return []
        if len(current) > 1:
            raise InvalidArgument(f"It has {len(current)} triggers, so give the whole list with --triggers.")
        trigger = (current[0] if current else {}) | parts
        if not {"on", "pattern"} <= trigger.keys():
            raise InvalidArgument("A trigger needs --on and --pattern.")
        return parse_triggers([trigger])

    def _read_list(self) -> list[Trigger]:
        text = self.listed if self.listed.lstrip().startswith(("[", "{")) else read_text(Path(self.listed))
        try:
            given = json.loads(text)
        except (ValueError, RecursionError) as failure:
            raise InvalidArgument(f"--triggers is not valid JSON: {failure}.") from None
        if given == []:
            raise InvalidArgument(
                "--triggers is an empty list. To remove triggers, run `cairn update ID --clear triggers`."
            )
        return parse_triggers([given] if isinstance(given, dict) else given)
