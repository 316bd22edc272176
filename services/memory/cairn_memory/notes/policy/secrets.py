"""What a secret's memory may hold. PostgreSQL keeps a keychain's reference out of shared scopes."""

from dataclasses import replace

from cairn_core.content import Content
from cairn_core.kinds.secret_names import require_variable_name
from cairn_core.kinds.secret_references import parse_reference


def checked_secret(content: Content) -> Content:
    parse_reference(reference := content.spec.get("reference", "").strip())
    require_variable_name(content.title)
    return replace(content, spec={"reference": reference})
