"""What the words of a conversation suggest. They are judged here, in English, and the agent judges the rest."""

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
_FINDING = (
    r"\b(?:turn(?:s|ed) out|root cause|the (?:real |actual )?(?:cause|culprit) (?:is|was)|gotcha|pitfall|workaround"
    r"|i (?:learned|discovered|was wrong)|lesson|you(?:'re| are| were) (?:absolutely )?right|my mistake)\b"
)


def _says(pattern: str, text: str) -> bool:
    return bool(re.search(pattern, text.lower().replace("’", "'")))


def is_small_talk(prompt: str) -> bool:
    """Or a client's own command, such as /compact."""
    words = re.findall(r"[\w']+", prompt.lower().replace("’", "'"))
    return _SMALL_TALK.issuperset(words) or (prompt.startswith("/") and len(prompt.split()) == 1)


def is_correction(prompt: str, follows_work: bool) -> bool:
    """In a first prompt, "don't" is part of the task. After the agent has answered, it puts the agent right."""
    return _says(_TEACHING, prompt) or (follows_work and _says(_REDIRECTING, prompt))


def is_finding(reply: str) -> bool:
    return _says(_FINDING, reply)
