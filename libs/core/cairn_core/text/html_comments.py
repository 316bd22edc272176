"""Text that its author commented out. No reader of a rendered page sees it, so no agent may take it for a rule."""

import re

_LINE_START = r"^[ \t>]*+(?:(?:[-*+]|\d{1,9}[.)])[ \t]++)?"
# Read from the left, so that a comment in code stays, and code in a comment goes. A block that is never closed takes
# the rest of the text and stays, and no other comment may hold its own opening: the text is read in one pass.
CODE_OR_HTML_COMMENT = (
    rf"{_LINE_START}(?P<fence>`{{3,}}+(?![^\n]*`)|~{{3,}}+)(?s:.*?)(?:^[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z)"
    r"|``[^\n]{1,300}?``|`[^`\n]++`|\\[<{]"
    rf"|{_LINE_START}(?:(?P<html_block><!--(?s:.*?)-->)|<!--(?s:.*))"
    r"|(?P<html><!--(?:(?!-->|<!--|\n\n)(?s:.))*+-->)"
)
# Markdown's, and reStructuredText's after `::`.
_INDENTED_CODE = r"(?<=\n\n)(?:(?: {4}|\t).*+\n?)++|^(?:\.\. [\w-]++::.*+|.*::)\n(?:(?:[ \t].*+)?\n|[ \t].*+)*+"
# As in "put <!-- prettier-ignore --> above a table", where the comment is what the sentence is about.
_NAMED_IN_A_SENTENCE = r"(?<=\w )<!-- ?(?:(?!-->)\S){1,60}+ ?-->(?= \w|[.,;])"
_KEPT_OR_COMMENT = re.compile(f"{_INDENTED_CODE}|{_NAMED_IN_A_SENTENCE}|{CODE_OR_HTML_COMMENT}", re.MULTILINE)


def without_holes(text: str) -> str:
    """Removes the NULs that mark where comments were, with any line or paragraph that held nothing else."""
    text = re.sub(r"(?m)^[ \t>]*+(?:[-*+] ++)?\0[\0 \t]*+$", "\0", text)
    text = re.sub(r"(?m)(?<=\n\n)(?:\0\n)++\n|^\0\n", "", text)
    return re.sub(r"(?m) ?\0++$|(?<= )\0++ |\0", "", text)


def _holed(found: re.Match[str]) -> str:
    comment = found["html_block"] or found["html"]
    return found[0].removesuffix(comment) + "\0" if comment else found[0]


def uncommented(body: str) -> str:
    """A stored body without its comments, as agents get it. A body that is only a comment is left as it is."""
    if "<!--" not in body or "\0" not in (holed := _KEPT_OR_COMMENT.sub(_holed, body.replace("\r\n", "\n"))):
        return body
    return without_holes(holed).rstrip().lstrip("\n") or body
