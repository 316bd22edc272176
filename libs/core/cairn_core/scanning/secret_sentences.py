"""Finds a password that a sentence or a command gives away, as in "the staging password is …".

Both the place and the value must fit: the sentence says that the value is the password, and the value reads as
no word, name or term. Every repetition is bounded, so the time grows with the text alone.
"""

import re
from collections.abc import Iterator

from cairn_core.scanning.secret_words import PASSWORD, SECRET_NOUN

_WHOSE = (
    r"(?:\s(?:for|of|on|to|in|at|we|you|that|für|von|voor|de|du|pour|para|del|do|от|для)(?:\s[^\s]{0,60}[^\s.;!?]){1,6}?"
    r"|\s\([^()\n]{1,40}\))??"
)
_IS = (
    r"(?:(?:\s(?:is|was|are|has|been|be|will|should|got|now|still|currently|just|always|temporarily)){0,3}"
    r"\s(?:(?:re)?set|changed|rotated|updated|defaults)(?:\s\w{1,12}){0,2}?\sto"
    r"|(?:\s(?:is|was|are|will\sbe|should\sbe|remains|stays|ist|lautet|est|es|é|è|är|to)|['’]s)"
    r"(?:\s(?:now|still|currently|just|simply|always|temporarily))?)"
)
_MARKUP = r"[*_`\"'“”‘’«»„]{0,4}"
_SIGN = r"\s{0,3}(?:->|=>|[:=|：→—–是为為は는]|-(?=\s))"
_ACCOUNT = r"(?:[\w.@`-]{1,40}(?:\s/\s|[/:]))"
_VALUE = rf"{_MARKUP}(?P<value>[!#-&(-)+-_a-~][!#-&(-_a-~]{{5,127}})(?![!#-&(-_a-~])"
_PLACES = [
    re.compile(place, re.IGNORECASE)
    for place in (
        rf"{SECRET_NOUN}{_MARKUP}{_WHOSE}(?:{_IS}(?:{_SIGN})?|{_SIGN}){_MARKUP}\s{{0,4}}"
        rf"(?:```\w{{0,9}}\s)?{_ACCOUNT}?{_VALUE}",
        rf"(?:(?:with|using|use|and|,)\s(?:the\s)?|--|\buser\s\S{{1,40}}\s)(?:pass(?:word|phrase|wd)?|pw)\s{_VALUE}",
        rf"\b(?:password|passphrase|identified\sby)\s(?=[`\"'“‘]){_VALUE}",
        rf"(?<!\S){_VALUE}{_MARKUP}\s(?:is|as)\s(?:the|our|my|your|its)\s(?:[\w-]{{1,20}}\s){{0,3}}"
        r"pass(?:word|phrase)(?=\s{0,2}(?:[.,;!)\n]|\Z)|\s(?:for|of|on|to|in|when|and)\b)",
        rf"\b(?:log|sign)(?:\s|-)?(?:in|on)(?:to)?\s(?:\S{{1,40}}\s){{0,4}}?(?:with|as|using)\s{_ACCOUNT}{_VALUE}",
        r"\b(?:redis-cli\s[^\n]{0,120}?(?<!\S)-a\s|(?:mysql\w{0,5}|mariadb)\s[^\n]{0,120}?(?<!\S)-p|sshpass\s-p\s?"
        rf"|curl\s[^\n]{{0,200}}?(?<!\S)(?:-u|--user)\s[\"']?[\w.@-]{{1,40}}:|requirepass\s){_VALUE}",
    )
]
_HINT = re.compile(rf"{PASSWORD}|secret|token|key|identified|log|sign|redis-cli|mysql|mariadb|curl".lower())

# Names with digits in them, which prose about passwords is full of.
_TERMS = re.compile(
    r"base-?(?:32|58|64)|sha-?\d{1,3}|md5|argon2|pbkdf2|(?:aes|rsa|[hrep]s|pkcs|utf|rfc|iso|nist|tls|ntlm)[-#_]?v?\d+"
    r"|x\.?509|ed25519|chacha20|1password|oauth2|auth0|fido2|[2m]fa\b|k8s|\b(?:s3|ec2)|uuid-?v?\d|mb4|v\d+(?:\.\d+)*\b"
    r"|\b\d+[-+]?(?:char|digit|bit|byte|day|hour|min|sec|week|month)|\b\d{4}-\d\d-\d\d(?:T[\d:]+Z?)?",
    re.IGNORECASE,
)
_NAME = re.compile(
    r"[(\[{<]|^[/~.$%@-]|://|^\w+(?:[./:]\w[\w-]*){2,}$|^[a-z][a-z\d_-]*(?:[./:#=][\w-]+)+$|@[\w-]+\.[a-z]{2,}$"
    r"|^[A-Z][A-Z\d]*(?:[_-][A-Z\d]+)+$|^[a-z]+\d{0,2}(?:[-_](?:[a-z]+\d{0,2}|\d{1,4}))+$"
)
_ODD = re.compile(r"[A-Za-z][-_.]?\d|\d[A-Za-z]|[A-Za-z][!@#$%^&*+]+[A-Za-z\d]|^\d{6,}$")
_WORDS = re.compile(r"[A-Za-z]{3,12}(?:-[A-Za-z]{3,12}){3,}")
_DESCRIBES = re.compile(r"pass|secret|token|key|user|the\b|and\b|per\b|for\b|not\b|only|time|ed\b", re.IGNORECASE)
_SHORTEST_KEY = 12


def _reads_as_password(value: str, is_key: bool) -> bool:
    if _WORDS.fullmatch(value):  # a passphrase, unless it names a key or says what the password is like
        return not (is_key or _DESCRIBES.search(value))
    if _NAME.search(value) or len(value) < (_SHORTEST_KEY if is_key else 6):
        return False
    return bool(_ODD.search(_TERMS.sub(" ", value)))


def stated_passwords(text: str) -> Iterator[tuple[int, str]]:
    """Each one's offset, and the password. Placeholders are the caller's to rule out."""
    if not _HINT.search(text.lower()):
        return
    for place in _PLACES:
        for found in place.finditer(text):
            value = found["value"].rstrip(".,;:)*_|?")
            is_cut_short = "..." in found["value"] or text.startswith("…", found.end("value"))
            if not is_cut_short and _reads_as_password(value, bool(found.groupdict().get("key"))):
                yield found.start("value"), value
