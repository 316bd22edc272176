"""Takes the client's packages from the repository, or from the unpacked sdist, where no path may lead outside."""  # noqa: INP001

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_PACKAGES = ("cli/cairn_cli", "cli/cairn_client", "libs/core/cairn_core")
_LIBRARY = "cairn_client_lib"  # see cairn_client.pth


class Packages(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        for package in _PACKAGES:
            place = f"{_LIBRARY}/{Path(package).name}"
            source = here / place if (here / _LIBRARY).is_dir() else here.parent / package
            build_data["force_include"][str(source)] = place
