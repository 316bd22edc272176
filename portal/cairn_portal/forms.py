"""The one way to handle a form.

- It names the state that it was drawn from: in hidden fields, and with `at_own_address` in its page's address.
- It is safe to send twice. A change that has no natural key passes `Fields.sending_key` to its service.
- Its result says what happened: `see(done=...)` after the visitor's own change, `already_done` after another's.
- What was typed survives a refusal. `submit` draws the form's page again, `Visit.page` adds the texts that have no
  field there any more, and the error page holds the whole form where no page can be drawn.
- Back finds what was typed, and never sends a form again. `forms.js` does that for every form.
"""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from cairn_core import errors
from cairn_core.errors import CairnError, InvalidArgument, InvalidState, require_at_most

# What a form's own page can explain. A lost sign-in is not among them.
REFUSALS = (
    errors.Conflict,
    errors.Forbidden,
    errors.InvalidArgument,
    errors.InvalidDestination,
    errors.InvalidState,
    errors.NotFound,
    errors.SecretDetected,
    errors.Unavailable,
)

# Fields that a page fills in, or that are only ticked or pressed. A dot marks a tick's own name.
_NOT_TYPED = re.compile(
    r"csrf_token|.*_id|replacement|drawn_from|offset|(.*_)?revision|decision|go_on|ask_review|pinned|shown|flags|supersedes"
    r"|passkey.*|.*\..*"
)
_MAX_FIELDS = 2100  # an import's page has up to 2,000 ticks


class Fields(dict[str, str]):
    """An absent field is empty."""

    sent: Sequence[tuple[str, str]] = ()  # as they came, repeated names too

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> "Fields":
        fields = cls(sent := list(pairs))
        fields.sent = sent
        return fields

    def __missing__(self, name: str) -> str:
        return ""

    def number(self, name: str, default: int | None = None, bits: int = 31) -> int:
        typed = self[name].strip()
        if not typed and default is not None:
            return default
        if not (typed.isascii() and typed.isdecimal() and len(typed) < 20 and int(typed) < 2**bits):
            raise InvalidArgument(f"`{name}` must be a whole number.", field=name)
        return int(typed)

    def only(self, *names: str) -> "Fields":
        return Fields({name: self[name] for name in names if self[name]})

    def ticked(self, name: str) -> list[str]:
        """The values of the `tick` macro's boxes, and of any fields that repeat the bare name."""
        return list(dict.fromkeys(value for key, value in self.sent if key.partition(".")[0] == name))

    def ticked_revisions(self, name: str, most: int) -> list[tuple[str, int]]:
        """For boxes whose values are `id:revision`."""
        pairs = [value.partition(":") for value in self.ticked(name)]
        require_at_most("shown", len(pairs), most, "items")
        return [(id_, Fields(revision=number).number("revision")) for id_, _, number in pairs]

    def typed(self) -> "Fields":
        return Fields({name: text for name, text in self.items() if text.strip() and not _NOT_TYPED.fullmatch(name)})

    @property
    def sending_key(self) -> str:
        """The same whenever one drawing of a form is sent with the same text. Empty for a form with no `form_id`."""
        said = json.dumps([self["form_id"], sorted(self.typed().items())])
        return self["form_id"] and hashlib.sha256(said.encode()).hexdigest()


async def read_form(request: Request) -> Fields:
    form = await request.form(max_part_size=request.app.state.settings.max_request_bytes, max_fields=_MAX_FIELDS)
    # A browser sends every line end as CRLF, whatever the text had.
    return Fields.of((name, text.replace("\r\n", "\n")) for name, text in form.multi_items() if isinstance(text, str))


async def _asked(request: Request) -> Fields:
    return Fields.of(request.query_params.multi_items())


Posted = Annotated[Fields, Depends(read_form)]
Asked = Annotated[Fields, Depends(_asked)]


def blaming(error: CairnError, scope_field: str = "scope", **renamed: str) -> CairnError:
    """Rewrites a service's error to name the form's field. `renamed` maps the service's names to the form's."""
    field = error.details.get("field", "")
    if isinstance(error, errors.InvalidDestination):
        return InvalidArgument(f"`{scope_field}` names no scope that is open to you.", field=scope_field)
    if field in renamed:
        return type(error)(error.message.replace(f"`{field}`", f"`{renamed[field]}`"), field=renamed[field])
    return error


def url(path: str, *bases: dict[str, str], **changes: object) -> str:
    """A link with these query fields. Empty ones are left out."""
    fields: dict[str, object] = {name: value for base in bases for name, value in base.items()} | changes
    query = urlencode({name: value for name, value in fields.items() if value}, doseq=True)
    return f"{path}?{query}" if query else path


def own_address(request: Request) -> str:
    """Where a form goes to be sent again."""
    return f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")


def see(path: str, **query: object) -> Response:
    return RedirectResponse(url(path, **query), 303)


def at_own_address(request: Request, **state: object) -> Response | None:
    """Sends a browser to the address that names this state, unless it is there.

    On Back, a browser fetches the page afresh and puts the old typing into it. Drawn from its address, the page is
    the same one, so the typing meets the state that it was meant for. Programs have no Back, and get no redirect.
    """
    named = {name for name, value in state.items() if value}
    if named <= request.query_params.keys() or "text/html" not in request.headers.get("accept", ""):
        return None
    return see(request.url.path, **state)


def already_done(who: str, did: str) -> InvalidState:
    """The error to show when someone else has already made the change that this form asks for."""
    return InvalidState(f"Already done: {who} {did}. Your form changed nothing.")


async def submit(
    change: Callable[[], Awaitable[Response]],
    redraw: Callable[[CairnError], Awaitable[Response]],
    scope_field: str = "scope",
    **renamed: str,
) -> Response:
    """Makes a form's change, or draws its page again with the refusal. The other arguments are `blaming`'s."""
    try:
        return await change()
    except REFUSALS as refusal:
        return await redraw(blaming(refusal, scope_field, **renamed))
