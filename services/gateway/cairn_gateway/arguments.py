"""A tool's arguments: the pydantic model, its plain JSON schema, and reading them as models really send them.

A field may be a string, a number, a boolean, `Any`, a model or dataclass, a `dict`, or a list of one of these.
Where 0 differs from absent, make it `int | None`.
"""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WithJsonSchema

from cairn_core.errors import InvalidArgument
from cairn_core.text.validation import UNSTORABLE
from cairn_gateway.replies import Json

Place = tuple[str | int, ...]  # an argument's name, and the way from there to a part of it

MAX_INTEGER = 2**31 - 1
Count = Annotated[int, Field(ge=0, le=MAX_INTEGER)]
Positive = Annotated[int, Field(ge=1, le=MAX_INTEGER)]

# Names that clients add to every call by themselves.
_IGNORED = {"toolCallId", "tool_call_id", "_meta", "wait_for_previous", "sessionId", "action", "chatInput", "tool"}
_KEPT_KEYWORDS = ("type", "description", "enum", "minimum", "maximum", "required", "x-listed")
_TYPES_IN_WORDS = {
    "string": "a string",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}
_ROUTE_PARAMETER = re.compile(r"\[+[^\[\]]*\]+/")  # as in [id]/page/[tab], which is a path and not a list


def described(text: str) -> Any:
    return Field(description=text)


def self_evident(text: str) -> Any:
    """The name tells an agent enough, so only the reference and OpenAPI have the text."""
    return Field(description=text, json_schema_extra={"x-listed": "name"})


def outlined(text: str) -> Any:
    """Another tool lists its parts, so the list of tools gives only its type and the text."""
    return Field(description=text, json_schema_extra={"x-listed": "outline"})


def unlisted(text: str) -> Any:
    """For Cairn's own commands. Agents are not shown it."""
    return Field(description=text, json_schema_extra={"x-listed": "no"})


def one_of(choices: Iterable[str]) -> WithJsonSchema:
    """A `Literal` does the same, where the choices can be written out."""
    return WithJsonSchema({"type": "string", "enum": list(choices)})


class Arguments(BaseModel):
    """A tool's model derives from this one. Its docstring is the tool's description."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def read(cls, sent: Mapping[str, Any]) -> Self:
        schema = schema_of(cls)
        own = {name: value for name, value in sent.items() if name in schema["properties"] or name not in _IGNORED}
        try:
            return cls.model_validate(_tidied(own, schema, ()))
        except RecursionError:
            raise InvalidArgument("The arguments are nested too deeply.") from None
        except ValidationError as failure:
            raise _in_plain_words(failure, schema) from None


@cache
def schema_of(model: type[Arguments]) -> Json:
    """Without `$ref` or `anyOf`, which some clients refuse. A value that may have several types has no `type`."""
    whole = model.model_json_schema()

    def plain(schema: Json) -> Json:
        if len(others := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]) == 1:
            schema = others[0] | schema
        if "$ref" in schema:
            referred = whole["$defs"][schema["$ref"].rpartition("/")[2]]
            schema = referred | {"description": ""} | schema  # that docstring is for programmers
        kept = {keyword: schema[keyword] for keyword in _KEPT_KEYWORDS if schema.get(keyword, "") != ""}
        if "const" in schema:
            kept["enum"] = [schema["const"]]
        if kept.get("type") == "array":
            kept["items"] = plain(schema.get("items", {}))
        if "properties" in schema:
            kept["properties"] = {name: plain(part) for name, part in schema["properties"].items()}
        return kept

    return plain(whole | {"description": ""})


def published(schema: Json, *, is_short: bool = False) -> Json:
    """As callers see it. The short form is for the list of tools, for which every agent pays in context."""
    shown = {"type": "string"} | schema  # some clients refuse a property that has no type
    listed = shown.pop("x-listed", "")
    if is_short:
        for keyword in ("minimum", "maximum", *(["description"] if listed == "name" else [])):
            shown.pop(keyword, None)
        if listed == "outline":
            outline = {keyword: shown[keyword] for keyword in ("type", "description")}
            return outline | ({"items": {"type": "object"}} if "items" in schema else {})
    if "items" in schema:
        shown["items"] = published(schema["items"], is_short=is_short)
    if "properties" in schema:
        parts = {name: part for name, part in schema["properties"].items() if part.get("x-listed") != "no"}
        shown["properties"] = {name: published(part, is_short=is_short) for name, part in parts.items()}
    return shown


def _spelt(place: Place) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)[1:]


def _refusal(place: Place, problem: str, **details: Any) -> InvalidArgument:
    return InvalidArgument(f"`{_spelt(place)}` {problem}.", field=place[0], **details)


def _not_as_in(schema: Json, place: Place) -> InvalidArgument:
    if "enum" in schema:
        return _refusal(place, f"must be one of: {', '.join(map(str, schema['enum']))}", allowed=schema["enum"])
    bounds = [f" {word} {schema[key]}" for word, key in (("from", "minimum"), ("to", "maximum")) if key in schema]
    return _refusal(place, f"must be {_TYPES_IN_WORDS.get(schema.get('type', ''), 'a plain value')}{''.join(bounds)}")


def _in_plain_words(failure: ValidationError, schema: Json) -> InvalidArgument:
    error = failure.errors(include_url=False, include_input=False)[0]
    place: Place = ()
    for step in error["loc"]:
        part = schema.get("items") if isinstance(step, int) else schema.get("properties", {}).get(step)
        if part is None:  # pydantic also names the members of a union
            break
        schema, place = part, (*place, step)
    if not place:  # a validator of the whole model
        return InvalidArgument(error["msg"].removeprefix("Value error, "))
    if error["type"] == "missing":
        return _refusal(place, "must be given")
    if error["type"].endswith(("_type", "_parsing", "_than_equal", "_from_float", "_size", "_number")):
        return _not_as_in(schema, place)
    return _refusal(place, f"is not valid: {error['msg'].removeprefix('Value error, ').rstrip('.')}")


def _tidied(value: Any, schema: Json, place: Place) -> Any:
    """Undoes the ways in which models misspell a value, as far as pydantic does not. None means absent."""
    kind = schema.get("type")
    if kind is None:
        return _storable(value, place)
    if value in (None, "", []):
        return None
    if kind == "object":
        return _tidied_object(value, schema, place)
    if kind == "array":
        return _tidied_list(value, schema["items"], place) or None
    if isinstance(value, list | dict) or (isinstance(value, bool) and kind != "boolean"):
        raise _not_as_in(schema, place)
    if kind != "string":
        return value.strip() if isinstance(value, str) else value
    text = UNSTORABLE.sub(" ", str(value)) if place == ("query",) else _storable(str(value), place)
    if "enum" in schema and (text := text.strip().lower()) and text not in schema["enum"]:
        raise _not_as_in(schema, place)
    return text or None


def _tidied_object(value: Any, schema: Json, place: Place) -> Any:
    if isinstance(value, str):
        with suppress(ValueError):
            value = json.loads(value)
    if not isinstance(value, dict):
        raise _not_as_in(schema, place)
    if (parts := schema.get("properties")) is None:  # the caller's own data, in which "" and null are values
        return _storable(value, place)
    for name in value:
        if name not in parts:
            unknown = (*place, UNSTORABLE.sub("?", name[:100]))
            message = f"There is no argument `{_spelt(unknown)}`. Use: {', '.join(parts)}."
            raise InvalidArgument(message, field=unknown[0], allowed=list(parts))
    tidied = {name: _tidied(part, parts[name], (*place, name)) for name, part in value.items()}
    return {name: part for name, part in tidied.items() if part is not None}


def _tidied_list(value: Any, schema: Json, place: Place) -> list[Any]:
    holds_text = schema.get("type") == "string"
    items = _items_of(value, schema) if isinstance(value, str) else value if isinstance(value, list) else [value]
    if "type" not in schema:
        return [_storable(item, place) for item in items]
    trimmed = (item.strip() if holds_text and isinstance(item, str) else item for item in items)
    tidied = (_tidied(item, schema, (*place, at)) for at, item in enumerate(trimmed))
    return [item for item in tidied if item is not None]


def _items_of(text: str, schema: Json) -> list[Any]:
    with suppress(ValueError, RecursionError):
        parsed = json.loads(text, parse_float=str if schema.get("type") == "string" else float)  # 3.10 is a tag
        if isinstance(parsed, list):
            return parsed
    if "::" in text or schema.get("type") == "object":  # the first is an anchor, whose quote may hold commas
        return [text]
    if (bare := text.strip()).startswith("[") and bare.endswith("]") and not _ROUTE_PARAMETER.match(bare):
        return [item.strip().strip("'\"") for item in _split_at_commas(bare[1:-1])]  # as Python or YAML prints it
    return _split_at_commas(text)


def _split_at_commas(text: str) -> list[str]:
    """But for those between a glob's braces, as in `*.{py,sql}`."""
    items: list[str] = []
    pieces: list[str] = []
    depth = 0
    for piece in text.split(","):
        pieces.append(piece)
        depth = max(depth + piece.count("{") - piece.count("}"), 0)
        if not depth:
            items.append(",".join(pieces))
            pieces = []
    return items + pieces


def _storable(value: Any, place: Place) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        raise _refusal(place, "holds a number that is not finite")
    if isinstance(value, str) and UNSTORABLE.search(value):
        raise _refusal(place, "holds a NUL or a broken Unicode character. Remove it and try again")
    if isinstance(value, list | dict):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            _storable(part, place)
    return value
