"""Refuses text that holds a credential. Nothing here contacts the credential's issuer."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from kingfisher_sdk import Finding, Rules, Scanner

from cairn_core.errors import SecretDetected
from cairn_core.scanning.secret_sentences import stated_passwords

# Documentation is full of credentials' shapes with a variable or a made-up word in the place of the value.
_PLACEHOLDER = re.compile(
    r"\$[{(]|^\$[A-Za-z_]\w*$|\$[A-Z_]{3,}\b|\{\{|%\(|<[\w -]+>|(?:^|[$:_-])<[a-z_-]{3,}$|^\{\w+\}$"
    r"|\*{3}|(?i:x{5})|\.{3}|…"
    r"|(?i:your[_-]|example|change[_-]?(?:me|it|this)|replace[_-]?me|placeholder|redacted)"
)
# A value made of nothing but these and a few digits, such as `mysecretpassword` or `P@ssw0rd!`, guards nothing.
_STOCK_WORDS = re.compile(
    r"(?:(?:my|the|a|some|very|super|top|not|so|real|test|dummy|fake|sample|demo|dev|local|default|new|old|strong|secure"
    r"|db|app|api|user(?:name)?|p[a@4][s$5]{2}(?:w[o0]rd|wd|phrase)?|pwd?|s[e3]cr[e3]t|token|key|here|value|foo|bar|baz"
    r"|postgres(?:ql)?|mysql|mongo|redis|rabbitmq|minio|root|admin|guest|tiger|hunter|letmein|qwerty|opensesame"
    r"|abc(?:def?)?|0?123(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?)[-_ .:]?){1,6}\d{0,3}[!\n]?",
    re.IGNORECASE,
)
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----.*?(?:-----END [A-Z ]+-----|\Z)", re.DOTALL)
_CODE = re.compile(r"[(\[{]|^[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+$|^[/~.]|://|^[A-Z0-9]+(?:_[A-Z0-9]+)+$")
_WORDS_OR_SLUG = re.compile(r"[a-z]+(?:[-_./:][a-z]+\d{0,2}|[-_.]v?\d{1,4})+\W?|\D+")
_URI_PASSWORD = re.compile(r"://[^/:@\s]*:([^@\s]*)@")
_PIECE_CHARS, _OVERLAP_CHARS = 30_000, 1000


def _is_stock(secret: str) -> bool:
    """Whether it is a stock example password, plain or in base64 as in Kubernetes manifests and HTTP headers."""
    if len(secret) <= 64:
        with suppress(ValueError):
            if _STOCK_WORDS.fullmatch(base64.b64decode(secret, validate=True).decode()):
                return True
        return bool(_STOCK_WORDS.fullmatch(secret))
    return False


def _is_real(finding: Finding) -> bool:
    secret = finding.secret
    if not finding.visible:
        return False
    if "PRIVATE KEY" in secret or "private-key" in finding.rule_id:
        return True
    if in_uri := _URI_PASSWORD.search(secret):
        secret = in_uri[1]
    if finding.rule_id == "cairn.assigned-secret" and (_CODE.search(secret) or _WORDS_OR_SLUG.fullmatch(secret)):
        return False
    return not (_PLACEHOLDER.search(secret) or _is_stock(secret))


def _stated_passwords(text: str) -> Iterator[tuple[int, str]]:
    """Scans a piece at a time, since a regex search blocks other threads, and a file can take seconds."""
    for start in range(0, len(text), _PIECE_CHARS):
        first = max(start - _OVERLAP_CHARS, 0)
        for at, value in stated_passwords(text[first : start + _PIECE_CHARS + _OVERLAP_CHARS]):
            if start <= first + at < start + _PIECE_CHARS and not (_PLACEHOLDER.search(value) or _is_stock(value)):
                yield first + at, value


@cache
def _scanner(cache_dir: Path) -> Scanner:
    return Scanner(Rules([Path(__file__).with_name("secret_rules.yml")], cache_dir=cache_dir / "secret-rules"))


class SecretScanner:
    def __init__(self, cache_dir: Path) -> None:
        """Compiles the rules in about 4 s the first time, and loads them from the cache afterwards."""
        self._scanner = _scanner(cache_dir)

    def _rules_and_lines(self, text: str, has_sentences: bool) -> Iterator[tuple[str, int]]:
        for finding in filter(_is_real, self._scanner.scan(text) if text else ()):
            yield finding.rule_id, finding.location["line"]
        for at, _ in _stated_passwords(text) if has_sentences else ():
            yield "cairn.stated-password", text.count("\n", 0, at) + 1

    def refuse_secrets(self, texts: Mapping[str, str], has_sentences: bool = True) -> None:
        """`texts` maps each field's name to its text."""
        for field, text in texts.items():
            for rule, line in self._rules_and_lines(text, has_sentences):
                raise SecretDetected(
                    f"`{field}` seems to hold a credential on line {line}, so nothing was stored. "
                    "Say where the credential is kept instead, and rotate it if it is real.",
                    field=field,
                    rule=rule,
                    line=line,
                )

    def secrets_in(self, text: str) -> list[str]:
        """Returns each credential as the text spells it: a private key whole, and from a URL only the password."""
        encoded, values = text.encode(), []
        for finding in filter(_is_real, self._scanner.scan(text) if text else ()):
            start, end = finding.location["start_offset"], finding.location["end_offset"]
            value = encoded[start:end].decode(errors="ignore")
            if in_uri := _URI_PASSWORD.search(value):
                value = in_uri[1]
            values.append(next((key for key in _PEM.findall(text) if value.strip() in key), value))
        values += [value for _, value in _stated_passwords(text) if not any(value in found for found in values)]
        return list(filter(None, values))
