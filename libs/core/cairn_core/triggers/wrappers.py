"""Programs that run another command, and how to find that command among their arguments."""

SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish"}

# The options that take a value, as a word of its own. Runners such as `uv run` and `npx` are left out on purpose: a
# rule against `pytest` is usually a rule for `uv run pytest`.
_OPTIONS_WITH_VALUE = {
    "builtin": "",
    "busybox": "",
    "caffeinate": "-t -w",
    "chronic": "",
    "command": "",
    "doas": "-u -C -a",
    "env": "-u -C -P -a --unset --chdir --argv0",
    "eval": "",
    "exec": "-a",
    "flock": "-w -E --wait --timeout --conflict-exit-code",
    "gtimeout": "-k -s --kill-after --signal",
    "ionice": "-c -n --class --classdata",
    "nice": "-n --adjustment",
    "nohup": "",
    "parallel": "-a -C -d -E -I -j -J -L -n -N -P -s -S --arg-file --block --colsep --delay --delimiter --env --halt "
    "--header --joblog --jobs --load --max-args --max-procs --memfree --nice --results --retries --sshlogin "
    "--sshloginfile --tagstring --timeout --tmpdir --workdir",
    "script": "-B -E -I -O -T -m -o",
    "setsid": "",
    "stdbuf": "-i -o -e --input --output --error",
    "strace": "-o -e -p -s -u -E -P",
    "sudo": "-u -g -p -C -D -R -T -U -r -t -h --user --group --prompt --close-from --chdir --chroot --host --role "
    "--type --command-timeout --other-user",
    "taskset": "",
    "time": "-f -o --format --output",
    "timeout": "-k -s --kill-after --signal",
    "unbuffer": "",
    "watch": "-n -q --interval --equexit",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
    "xvfb-run": "-n -s -e -f --server-num --server-args --error-file --auth-file",
}
_WITH_OPERAND = {"timeout", "gtimeout", "flock", "taskset", "script"}  # a duration, a file or a mask comes first
_JOINING = {"eval", "watch"}  # their arguments are joined and read as a script
# The short and long option whose value is a script. A shell's -c is different: it takes no value, and only says that
# the first operand is a script.
_SCRIPT_OPTIONS = dict.fromkeys(("flock", "script", "su"), ("c", "--command")) | {"env": ("S", "--split-string")}
_ONLY_ASKING = {"command": ("-v", "-V", "-pv"), "sudo": ("-l", "--list", "-e", "--edit")}
_SHELL_OPTIONS = "-o +o -O +O --rcfile --init-file"
_GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace"
_MESSAGE_OPTIONS = {
    "git": ("-m", "-am", "-sm", "-qm", "--message"),
    "gh": ("-t", "-b", "--title", "--body", "--notes"),
    "glab": ("-t", "-d", "-m", "--title", "--description", "--message"),
}


def program(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def without_assignments(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        name, equals, _ = word.partition("=")
        if not (equals and name.removesuffix("+").isidentifier()):
            return words[index:]
    return []


def _after_options(words: list[str], with_value: str) -> int:
    """The index of the program's first operand."""
    takes_value, at = with_value.split(), 1
    while at < len(words) and words[at].startswith(("-", "+")):
        option, at = words[at], at + 1
        if option == "--":
            break
        if option.startswith("--"):
            at += option in takes_value
        else:  # in a cluster such as -Eu, the first letter that takes a value ends it
            valued = (index for index, letter in enumerate(option) if option[0] + letter in takes_value)
            at += next(valued, None) == len(option) - 1
    return at


def reads_script_from_input(words: list[str]) -> bool:
    if (name := program(words[0])) in ("sudo", "su"):  # with no command, they start a shell
        return not inner_commands(words)
    if name not in SHELLS:
        return False
    at = _after_options(words, _SHELL_OPTIONS)
    return at >= len(words) or "-s" in words[:at]


def inner_commands(words: list[str]) -> list[list[str] | str]:
    """What this command runs in turn: each a list of words, or a script."""
    name = program(words[0])
    if name in SHELLS:
        at = _after_options(words, _SHELL_OPTIONS)
        has_script = any("c" in option for option in words[1:at] if option[:1] == "-" and option[:2] != "--")
        return [words[at]] if has_script and at < len(words) else []
    if name == "find":
        return _run_by_find(words)
    if name == "git":  # `git -C web push` is a `git push`
        at = _after_options(words, _GIT_OPTIONS)
        return [[name, *words[at:]]] if at > 1 else []
    if name == "direnv":  # direnv exec FOLDER COMMAND
        return [words[3:]] if words[1:2] == ["exec"] and words[3:] else []
    if name == "parallel":
        return _run_by_parallel(words)
    at = len(words)
    if name in _OPTIONS_WITH_VALUE:
        at = _after_options(words, _OPTIONS_WITH_VALUE[name]) + (name in _WITH_OPERAND)
    if name in _SCRIPT_OPTIONS and (script := _from_script_option(words, at, *_SCRIPT_OPTIONS[name])):
        return [" ".join(script) if name == "env" else script[0]]  # env adds its other arguments to the script's
    if any(word in _ONLY_ASKING.get(name, ()) for word in words[:at]):
        return []
    return [" ".join(words[at:]) if name in _JOINING else words[at:]] if words[at:] else []


def _from_script_option(words: list[str], command_at: int, letter: str, long: str) -> list[str]:
    """The option's value and the words after it. The letter may end a cluster such as -qec."""
    for index, word in enumerate(words):
        if index >= command_at and not word.startswith("-"):  # from here on, the options are the wrapped command's
            break
        if word.startswith(f"{long}="):
            return [word.partition("=")[2], *words[index + 1 :]]
        if word == long or (word[:1] == "-" and word[1:].isalpha() and word[-1] == letter):
            return words[index + 1 :]
    return []


def _run_by_parallel(words: list[str]) -> list[list[str] | str]:
    """With no command before `:::`, each argument after it is one."""
    rest = words[_after_options(words, _OPTIONS_WITH_VALUE["parallel"]) :]
    end = next((index for index, word in enumerate(rest) if word.startswith(":::")), len(rest))
    return [" ".join(word for word in rest if not word.startswith(":::"))] if end else [*rest[1:]]


def _run_by_find(words: list[str]) -> list[list[str] | str]:
    commands: list[list[str] | str] = []
    current: list[str] | None = None
    for word in words:
        if current is None:
            if word in ("-exec", "-execdir", "-ok", "-okdir"):
                commands.append(current := [])
        elif word in (";", "+"):
            current = None
        else:
            current.append(word)
    return commands


def message_indexes(words: list[str]) -> list[int]:
    """The arguments that are prose, such as a commit's message."""
    at = next((index for index, word in enumerate(words) if program(word) in _MESSAGE_OPTIONS), None)
    if at is None:
        return []
    options = _MESSAGE_OPTIONS[program(words[at])]
    joined = tuple(f"{option}=" if option.startswith("--") else option for option in options)
    return [
        index
        for index in range(at + 1, len(words))
        if words[index - 1] in options or (words[index].startswith(joined) and " " in words[index])
    ]
