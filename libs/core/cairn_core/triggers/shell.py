"""The forms of a shell line that a `command` trigger is searched in."""

from cairn_core.triggers import wrappers
from cairn_core.triggers.shell_syntax import simple_commands

# A command's words joined by one space, and where its message starts, if it has one. A match must start before that,
# or a commit that speaks of a command would count as running it.
Form = tuple[str, int | None]

# Each layer is read again, so without a bound `eval eval eval …` would take quadratic time.
_MAX_LAYERS = 16


def command_forms(command: str | tuple[str, ...]) -> list[Form]:
    """Each simple command, with and without its assignments, its wrappers and its program's folder."""
    forms: dict[Form, None] = {}
    seen: set[str] = set()
    layer: list[tuple[str | list[str], str]] = [(command if isinstance(command, str) else list(command), "")]
    for _ in range(_MAX_LAYERS):
        commands = []
        for item, given_input in layer:
            if isinstance(item, list):
                commands.append((item, given_input))
            elif item not in seen:
                seen.add(item)
                commands += simple_commands(item)
        layer = []
        for written, given_input in commands:
            words = wrappers.without_assignments(written)
            assignments = written[: len(written) - len(words)]
            if not words:
                forms[" ".join(written), None] = None
                continue
            for start in ([*assignments, words[0]], [words[0]], [wrappers.program(words[0])]):
                forms |= dict.fromkeys(_joined(start, words))
            layer += [(inner, given_input) for inner in wrappers.inner_commands(words)]
            if given_input and wrappers.reads_script_from_input(words):
                layer.append((given_input, ""))
    return list(forms)


def _joined(start: list[str], words: list[str]) -> list[Form]:
    """The command's forms, with `start` in place of its first word."""
    whole = " ".join(start + words[1:])
    if not (messages := set(wrappers.message_indexes(words))):
        return [(whole, None)]
    before = " ".join(start + words[1 : min(messages)])
    others = [word for index, word in enumerate(words) if index and index not in messages]
    return [(whole, len(before)), (" ".join(start + others), None)]
