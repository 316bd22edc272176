"""Whether Gemini CLI trusts a folder. Until it does, it ignores the folder's settings without a word."""

import os
from pathlib import Path

from cairn_cli.agents.config_files import JsonFile
from cairn_client.files import BadFile


def trusts(folder: Path) -> bool:
    if override := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE"):
        return override == "true"
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    try:
        if JsonFile(home / "settings.json").get(["security", "folderTrust", "enabled"]) is False:
            return True
        rules = JsonFile(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or home / "trustedFolders.json")).get(
            []
        )
    except BadFile:
        return False
    for path in sorted(rules, key=len, reverse=True):  # the longest that covers the folder decides
        covered = Path(path).parent if rules[path] == "TRUST_PARENT" else Path(path)
        if folder.resolve().is_relative_to(covered.resolve()):
            return bool(rules[path] != "DO_NOT_TRUST")
    return False
