"""Splits a script into its simple commands, as bash would before it expands anything, in linear time.

Not by tree-sitter-bash, which misreads valid scripts: it joins the line after a long pipeline to that pipeline, ends a
here-document at a line that only starts with its delimiter, and takes quadratic time on a long line in one.
A test compares this reader with bash. Broken input is read as far as it goes.
"""

import re

_SPACE = re.compile(r"(?:[ \t]|\\\n|#[^\n]*)*")
_REDIRECT = re.compile(r"\d*(<<<|<<-?|&>>?|[<>]&|>[>|]|<>|[<>](?!\())")
_OPERATOR = re.compile(r";;&?|;&|&&|\|[|&]|[;&|()\n]")
_ARITHMETIC = re.compile(r"\(\(((?:[^()]|\([^()]*\))*+)\)\)")
_PIECE = re.compile(r"""[^ \t\n'"\\$`;&|()<>]+|\\.?|'[^']*'?|\$["'({]?|[<>]\(|["`]""", re.DOTALL)
_QUOTED_PIECE = re.compile(r"""[^"\\$`}]+|\\.?|\$[({]?|.""", re.DOTALL)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "!", "{", "}", "coproc"}
_AFTER_KEYWORD = {("for", "do"): "", ("case", "in"): "pattern", ("pattern", "esac"): "", ("[[", "]]"): ""}
_MAX_DEPTH = 40  # of substitutions inside each other. Deeper ones are read as subshells
_MAX_EXPANSION_CHARS = 200  # a longer one stays out of its word, or each level would repeat all that it holds


class Command:
    def __init__(self, piped_from: "Command | None" = None) -> None:
        self.words: list[str] = []
        self.input = ""
        self.output_files: list[tuple[str, bool]] = []  # with whether it appends
        self.piped_from = piped_from

    def output(self) -> str:
        """What the command prints, if the script shows that, as it does for `echo`."""
        name, *arguments = self.words or [""]
        if name in ("echo", "printf"):
            return " ".join(word for word in arguments if word not in ("-e", "-n", "%s", "%s\\n")).replace("\\n", "\n")
        return self.input if name in ("cat", "tee") else ""


def read_script(script: str) -> list[Command]:
    commands: list[Command] = []
    _Reader(script.replace("\r\n", "\n"), commands, depth=0).read_commands()
    for command in commands:
        if command.piped_from and not command.input:
            command.input = command.piped_from.output()
    return [command for command in commands if command.words]


def simple_commands(script: str) -> list[tuple[list[str], str]]:
    """Each one's words, without quotes or redirections, and the text that the script gives it as input."""
    return [(command.words, command.input) for command in read_script(script)]


class _Reader:
    def __init__(self, text: str, commands: list[Command], depth: int) -> None:
        self._text, self._at, self._commands, self._depth = text, 0, commands, depth
        # Here-documents that start on the next line: whose, the delimiter, whether it strips tabs, whether it expands.
        self._awaited: list[tuple[Command, str, bool, bool]] = []

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _inner(self, text: str) -> "_Reader":
        return _Reader(text if self._depth < _MAX_DEPTH else "", self._commands, self._depth + 1)

    def read_commands(self, closing: str = "") -> None:
        """To the end, or to the `)` that closes a substitution."""
        command, subshells = Command(), 0
        inside = ""  # for, case, pattern, function, array or [[, where words are no command
        while self._take(_SPACE) and self._at < len(self._text):
            if redirect := self._take(_REDIRECT):
                self._read_redirect(redirect, command)
                continue
            if not command.words and self._read_arithmetic(self._at):
                continue
            if not (found := self._take(_OPERATOR)):
                inside = self._read_word_into(command, inside)
                continue
            if (operator := found[0]) == "\n":
                self._read_here_documents()
                if inside == "case" or (command.piped_from and not command.words):
                    continue
            if inside in ("pattern", "array", "[["):
                inside = "" if operator == ")" and inside != "[[" else inside
            elif operator == "(" and command.words and self._text[self._at - 2] == "=":
                inside = "array"
            else:
                is_function_name = operator == "(" and self._text.startswith(")", self._at)
                self._commands += [] if is_function_name else [command]
                if operator == closing and not subshells:
                    return
                command = Command(command if operator in ("|", "|&") else None)
                inside = "pattern" if operator in (";;", ";&", ";;&") else ""
                subshells = max(subshells + (operator == "(") - (operator == ")"), 0)
        self._commands.append(command)

    def _read_word_into(self, command: Command, inside: str) -> str:
        """Returns what the next word is inside."""
        word, is_quoted = self._read_word()
        keyword = "" if is_quoted else word
        if inside:
            return "" if inside == "function" else _AFTER_KEYWORD.get((inside, keyword), inside)
        starts_command = command.words in ([], ["time"])
        if starts_command and keyword in ("for", "case", "function", "[["):
            return keyword
        if not (starts_command and keyword in _KEYWORDS):
            command.words.append(word)
        return ""

    def _read_arithmetic(self, at: int) -> bool:
        """Reads `((…))` if it starts there. Inside it, `<<` is a shift and not a here-document."""
        if found := _ARITHMETIC.match(self._text, at):
            self._at = found.end()
            self._inner(found[1]).read_quoted("")
        return bool(found)

    def _read_redirect(self, redirect: re.Match[str], command: Command) -> None:
        operator = redirect[1]
        self._take(_SPACE)
        word, is_quoted = self._read_word()
        if operator == "<<<":
            command.input = word
        elif operator.startswith("<<"):
            self._awaited.append((command, word, operator == "<<-", not is_quoted))
        elif redirect[0].removeprefix("1") in (">", ">>", ">|", "&>", "&>>"):
            command.output_files.append((word, operator.endswith(">>")))

    def _read_here_documents(self) -> None:
        for command, delimiter, strips_tabs, expands in self._awaited:
            lines = []
            while self._at < len(self._text):
                end = self._text.find("\n", self._at) + 1 or len(self._text)
                line, self._at = self._text[self._at : end], end
                line = line.lstrip("\t") if strips_tabs else line
                if line.removesuffix("\n") == delimiter:
                    break
                if self._depth and line.startswith(f"{delimiter})"):  # bash lets it close the substitution too
                    self._at -= len(line) - len(delimiter)
                    break
                lines.append(line)
            command.input = self._inner("".join(lines)).read_quoted("") if expands else "".join(lines)
        self._awaited.clear()

    def _read_word(self) -> tuple[str, bool]:
        """Returns the word without its quotes, and whether it had any."""
        start, pieces = self._at, []
        while found := self._take(_PIECE):
            piece = found[0]
            if piece in ('"', '$"'):
                piece = self.read_quoted('"')
            elif piece == "$'":
                piece = re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _c_escape, self._read_up_to("'"))
            elif piece[0] == "'":
                piece = piece[1:].removesuffix("'")
            elif piece[0] == "\\":
                piece = piece[1:].removesuffix("\n")
            elif piece in ("$(", "<(", ">(", "${", "`"):
                piece = self._read_expansion(piece)
            pieces.append(piece)
        word = "".join(pieces)
        return word, len(word) < self._at - start

    def read_quoted(self, closing: str) -> str:
        """Text in which only expansions count: in double quotes, in `${…}`, or in a here-document."""
        pieces = []
        while (found := self._take(_QUOTED_PIECE)) and (piece := found[0]) != closing:
            if piece[0] == "\\" and piece[1:] in ("$", "`", "\\", "\n", closing):
                piece = piece[1:].removesuffix("\n")
            elif piece in ("$(", "${", "`"):
                piece = self._read_expansion(piece)
            pieces.append(piece)
        return "".join(pieces)

    def _read_up_to(self, mark: str) -> str:
        found = self._take(re.compile(rf"((?:[^\\{mark}]+|\\.?)*+){mark}?", re.DOTALL))
        return found[1] if found else ""

    def _read_expansion(self, opening: str) -> str:
        """Notes the commands in it, and returns it as it is written."""
        start = self._at - len(opening)
        if opening == "`":
            self._inner(re.sub(r"\\([`$\\])", r"\1", self._read_up_to("`"))).read_commands()
        elif self._depth >= _MAX_DEPTH:
            self._at -= 1  # so that the bracket opens a subshell
        elif not (opening == "$(" and self._read_arithmetic(self._at - 1)):
            self._depth += 1
            if opening == "${":
                self.read_quoted("}")
            else:
                self.read_commands(")")
            self._depth -= 1
        return self._text[start : self._at] if self._at - start <= _MAX_EXPANSION_CHARS else ""


def _c_escape(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] == "x" and code[1:]:
        return chr(int(code[1:], 16))
    if code[0] in "01234567":
        return chr(int(code, 8))
    return {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)
