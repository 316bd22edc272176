"""Rules out most triggers by the plain words that any match must hold, without RE2 or the shell parser.

Reading a pattern takes longer than testing its words, so a hook stores `required_words` beside each trigger.
"""

Words = list[list[str]]  # a match holds at least one word of each inner list

# The shell removes quotes and backslashes, so neither side counts them.
_QUOTING = str.maketrans("", "", "'\"\\")
_DIGITS = "0123456789"


def searchable(text: str | list[str]) -> str | None:
    """A shell line, an argument list or any text, as `may_match` takes it. None where nothing can be ruled out."""
    joined = text if isinstance(text, str) else " ".join(text)
    if "$'" in joined or '$"' in joined:  # $'\x6e' is the letter n
        return None
    plain = joined.translate(_QUOTING)
    if "\\\n" in joined:  # the shell joins these lines, except inside quotes
        plain += "\n" + joined.replace("\\\n", "").translate(_QUOTING)
    return plain.casefold()


def may_match(words: Words, text: str | None) -> bool:
    if text is not None:
        for choices in words:
            for word in choices:
                if word in text:
                    break
            else:
                return False
    return True


def required_words(pattern: str) -> Words:
    """For a pattern that RE2 compiles. The rarest come first, as far as length tells."""
    if "\\Q" in pattern:  # rare, and it changes how all that follows is read
        return []
    return sorted(_alternatives(pattern, 0)[0], key=_shortest, reverse=True)


def _shortest(choices: list[str]) -> int:
    return min(map(len, choices))


def _alternatives(pattern: str, at: int) -> tuple[Words, int]:
    """Reads to the end of the group or the pattern, and also returns the position after that."""
    branches = []
    while True:
        words, at = _sequence(pattern, at)
        branches.append(words)
        at += 1
        if pattern[at - 1 : at] != "|":
            break
    if len(branches) == 1:
        return branches[0], at
    if not all(branches):
        return [], at
    return [[word for words in branches for word in max(words, key=_shortest)]], at


def _sequence(pattern: str, at: int) -> tuple[Words, int]:
    words: Words = []
    letters = ""  # with a space wherever a match may hold something else
    while at < len(pattern) and pattern[at] not in "|)":
        letter, inner, at = _atom(pattern, at)
        repeats = ""
        while end := _repeat_end(pattern, at):
            repeats, at = repeats + pattern[at:end], end
        if any(mark in repeats for mark in ("?", "*", "{0")):
            letters += " "
        else:
            letters += letter + " " * bool(repeats)
            words += inner
    return words + [[word] for word in letters.translate(_QUOTING).casefold().split()], at


def _atom(pattern: str, at: int) -> tuple[str, Words, int]:
    """Its one letter or else a space, the words that a group requires, and the position after it."""
    first = pattern[at]
    if first == "(":
        at += 1
        if pattern[at] == "?":
            while pattern[at] not in ":>":
                at += 1
                if pattern[at] == ")":
                    return " ", [], at + 1
            at += 1
        return " ", *_alternatives(pattern, at)
    if first == "[":
        at += 2 if pattern[at + 1] == "^" else 1
        start = at
        while pattern[at] != "]" or at == start:
            if pattern.startswith("[:", at) and ":]" in pattern[at + 2 :]:
                at = pattern.index(":]", at + 2) + 1
            at += 2 if pattern[at] == "\\" else 1
        return " ", [], at + 1
    if first == "\\":
        letter, at = pattern[at + 1], at + 2
        if letter in "pPx":
            at = pattern.index("}", at) + 1 if pattern[at] == "{" else at + (2 if letter == "x" else 1)
        while letter in _DIGITS and at < len(pattern) and pattern[at] in _DIGITS:
            at += 1
        return " " if letter.isalnum() else letter, [], at
    return " " if first in ".^$" else first, [], at + 1


def _repeat_end(pattern: str, at: int) -> int:
    """The position after the repeat that applies to what ends here, or 0."""
    if pattern.startswith(("?", "*", "+"), at):
        return at + 1
    if pattern.startswith("(?", at):  # a repeat after `(?i)` applies to what stands before it
        flags, closed, _ = pattern[at + 2 :].partition(")")
        return at + len(flags) + 3 if closed and not flags.strip("imsU-") else 0
    counts, closed, _ = pattern[at + 1 :].partition("}")
    is_count = pattern.startswith("{", at) and closed and not counts.strip(f"{_DIGITS},")
    return at + len(counts) + 2 if is_count else 0
