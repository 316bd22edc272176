"""`@path` in an instruction file. An include never leaves the repository, nor reads what git ignores."""

import os
import re
from itertools import islice
from pathlib import Path

from cairn_cli import git
from cairn_cli.export.agents_block import without_block
from cairn_cli.importer.formats import comments, front_matter, markdown
from cairn_cli.importer.formats.page import markup_of
from cairn_cli.importer.instructions.agent_files import is_instructions
from cairn_client.files import BadFile, read_text, repository_of, with_lf

_MENTION = re.compile(r"@(?<![^\s(*]@)((?:\\ |[^\s\0@])++)")
_MAX_DEPTH = 5  # as in Claude Code
_MAX_MENTIONS = 100
_MAX_CHARS = 256 * 1024


def _is_ignored(path: Path) -> bool:
    return bool(repository_of(path.parent) and git.ask(path.parent, "check-ignore", str(path)))


class Includes:
    """Expands the includes of one instruction file. Each file is included once."""

    def __init__(self, path: Path) -> None:
        self._top = repository_of(path.parent) or path.parent
        self._seen = {path}
        self._mentions_left, self._chars_left = _MAX_MENTIONS, _MAX_CHARS
        self.taken: list[Path] = []  # their text went in
        self.apart: list[Path] = []  # to be imported as files of their own
        self.notes: list[str] = []

    def _find(self, name: str, origin: Path) -> Path | None:
        """Finds the file that `@name` means. `@alice` and `@types/node` are plain text. A missing page is reported."""
        is_page = bool(markup_of(name)) or name.lower().endswith(".txt")
        places = [Path(os.path.realpath(folder / name)) for folder in dict.fromkeys((origin.parent, self._top))]
        inside = [place for place in places if place.is_relative_to(self._top) and not name.startswith("~")]
        found = next(filter(os.path.isfile, inside), None)
        if not found:
            cause = "there is no such file" if places[0] in inside else "it lies outside the repository"
        elif not (markup_of(found.name) or found.suffix.lower() == ".txt" or is_instructions(found)):
            cause, is_page = "it is not a page of text", True
        elif ".git" in found.relative_to(self._top).parts or _is_ignored(found):
            cause = "git ignores it"
        else:
            return found
        if is_page or name.startswith(("~/", "../")):
            self.notes.append(f"@{name} stays as text and is not included: {cause}.")
        return None

    def _text_of(self, path: Path, depth: int) -> str | None:
        try:
            text = without_block(path, front_matter.split_all(with_lf(read_text(path)))[1]).strip()
        except BadFile as failure:
            self.notes.append(f"{path.name} is not included: {failure.cause}")
            return None
        if len(text) > self._chars_left:
            return None
        text, left_out = comments.from_markdown(text)
        self.notes += [comments.note_on(comment, path.name) for comment in left_out]
        self._chars_left -= len(text)
        self.taken.append(path)
        return self.expanded(text.strip(), path, depth + 1)

    def _line(self, line: str, mention: re.Match[str], after: str, origin: Path, depth: int) -> str:
        """An include that ends its line is replaced by its text. One in a sentence only points to a page."""
        name = mention[1].rstrip(".,;:!?)*\"'").replace("\\ ", " ").partition("#")[0]
        if not name or len(name) > 300 or not (path := self._find(name, origin)):
            return line
        is_alone = line.strip().lstrip("-*+ ") == f"@{mention[1]}"
        is_own_file = is_instructions(path) or path.stem.lower() == "readme"
        if path in self._seen:
            return line
        self._seen.add(path)
        is_spliced = not (is_own_file or after.strip()) and markup_of(path.name) in ("markdown", "")
        if is_spliced and depth < _MAX_DEPTH and (text := self._text_of(path, depth)):
            return text if is_alone else f"{line}\n\n{text}\n"
        self.apart.append(path)
        if is_alone:
            self.notes.append(f"@{name} is imported as a file of its own.")
        return "" if is_alone else line

    def expanded(self, text: str, origin: Path, depth: int = 0) -> str:
        if "@" not in text or self._mentions_left < 0:
            return text
        lines, searched = text.split("\n"), markdown.with_code_hidden(text)
        searched = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), searched)
        number = offset = 0
        for mention in islice(_MENTION.finditer(searched), self._mentions_left + 1):
            self._mentions_left -= 1
            if self._mentions_left < 0:
                self.notes.append(f"An @name after the first {_MAX_MENTIONS} stays as text.")
                break
            number, offset = number + searched.count("\n", offset, mention.start()), mention.start()
            after = searched[mention.end() : mention.end() + 100].partition("\n")[0]
            lines[number] = self._line(lines[number], mention, after, origin, depth)
        return "\n".join(lines).strip("\n")
