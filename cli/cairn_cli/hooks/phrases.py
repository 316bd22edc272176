"""Tells whether a prompt is small talk, a correction, or a client's own text. It knows only English."""

import re

_SMALL_TALK = frozenset(
    """a afternoon again ahead all alright amazing and are awesome bye can carry cheers continue cool day do doing done
    evening excellent fine for go going good goodbye got great hello help hey hi how i is it it's its job keep later
    lgtm look looks lot makes many me morning much next nice no nope now ok okay on perfect please proceed right s see
    sense so sounds sure thank thanks that that's the there this thx to today try up very well what what's work works
    yeah yep yes you your""".split()  # noqa: SIM905
)
_TEACHING = (
    r"^\W*(?:no[,.!:;]|nope|wrong|actually|not quite|correction)"
    r"|\b(?:(?:that|this|it|you)(?:'s|'re| is| was| are) (?:wrong|incorrect|not (?:right|correct|how|what))"
    r"|we (?:always|never|don't|do not|no longer)|from now on|in (?:the )?future|next time|remember"
    r"|keep in mind|i (?:already )?(?:told you|said)|you (?:forgot|missed|should(?:n't| not)? have)"
    r"|should (?:always|never))\b"
)
_REDIRECTING = r"\b(?:instead|don't|do not|never|always|actually|wrong|revert|undo)\b"

# Clients put selections, notices and other agents' messages in tags and brackets, whose names change between versions.
_MACHINE_WORDS = "system|notif|notice|remind|automat|agent|teammate|message|hook|background|schedul|interrupt"
_TAG_OF_A_CLIENT = rf"[a-z]+[-_][\w-]+|attachments?|\w*(?:{_MACHINE_WORDS})\w*"
_TAG_OF_THE_USER = r"user[-_](?:query|prompt|request|message|input)|command-args"
_ALWAYS_ADDED = "hook_context|system-reminder|task-notification|ide_selection|ide_opened_file|attachments?|bash-stdout"
_MACHINE_HEADER = rf"(?i)\s*\[(?=[^\]\n]*(?:{_MACHINE_WORDS}|not user))(?:[^\]\n]* [^\]\n]*\]|[^\]\n]*\]\s*\n)"
_MACHINE_LEAD_IN = rf"(?i)\s*[^\n]*\b(?:sent|from|finished|completed)\b[^\n]*:\s*<[\w-]*(?:{_MACHINE_WORDS})"
_MACHINE_OPENING = r"\w+ hook (?:feedback|blocking error)\b[^\n]*:|This session is being continued from a previous"


def typed_part(prompt: str) -> str:
    """The prompt without what the client added. Empty if no person wrote it."""
    typed = prompt.partition("--- Content from referenced files ---")[0]
    typed = re.sub(rf"</?(?:{_TAG_OF_THE_USER})>", "\n", typed)
    if re.match(_MACHINE_LEAD_IN, typed[:1000]):
        return ""
    typed = re.sub(rf"(?s)<({_ALWAYS_ADDED})\b.*?(?:</\1>|\Z)", "\n", typed).strip()
    # Other tags are the client's only where they open the prompt. Further on, they are code that the user pasted.
    while tag := re.match(rf"(?is)<({_TAG_OF_A_CLIENT})(?:\s[^>]*)?>.*?</\1>\s*", typed):
        typed = typed[tag.end() :]
    if re.match(_MACHINE_HEADER, typed[:1000]) or re.match(_MACHINE_OPENING, typed[:1000]):
        return ""
    return typed.replace("\0", " ").encode(errors="replace").decode()


def _says(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text.lower().replace("’", "'")))


def is_small_talk(prompt: str) -> bool:
    """A client's own command, such as /compact, counts as small talk too."""
    words = re.findall(r"[\w']+", prompt.lower().replace("’", "'"))
    return _SMALL_TALK.issuperset(words) or (prompt.startswith("/") and len(prompt.split()) == 1)


def is_correction(prompt: str, follows_work: bool) -> bool:
    """In a first prompt, "don't" is part of the task. After the agent has answered, it puts the agent right."""
    return _says(_TEACHING, prompt) or (follows_work and _says(_REDIRECTING, prompt))
