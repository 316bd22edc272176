"""A tool's parameters: their schema, and how arguments are read as models really send them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from cairn_core.errors import InvalidArgument, require_one_of
from cairn_core.text.validation import UNSTORABLE, require_storable

# Names that clients add to every call by themselves.
_IGNORED = frozenset(
    {"toolCallId", "tool_call_id", "_meta", "wait_for_previous", "sessionId", "action", "chatInput", "tool"}
)
_WHOLE_NUMBER = re.compile(r"\+?(\d{1,10})(?:\.0*)?")
_MAX_INTEGER = 2**31 - 1
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Literal["string", "integer", "boolean", "array"]
    description: str
    required: bool = False
    choices: Sequence[str] = ()
    is_listed: bool = True  # as for a tool

    @property
    def schema(self) -> dict[str, Any]:
        choices = {"enum": list(self.choices)} if self.choices else {}
        detail = {"items": {"type": "string", **choices}} if self.type == "array" else choices
        return {"type": self.type, "description": self.description, **detail}


def input_schema(parameters: Sequence[Parameter]) -> dict[str, Any]:
    required = [parameter.name for parameter in parameters if parameter.required]
    properties = {parameter.name: parameter.schema for parameter in parameters}
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def _refusal(parameter: Parameter, expected: str) -> InvalidArgument:
    return InvalidArgument(f"`{parameter.name}` must be {expected}.", field=parameter.name)


def _text(parameter: Parameter, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _refusal(parameter, "a list of strings" if parameter.type == "array" else "a string")
    if parameter.name == "query":
        return UNSTORABLE.sub(" ", str(value))
    text = require_storable(parameter.name, str(value))
    if parameter.choices and text.strip():
        return require_one_of(parameter.name, text.strip().lower(), parameter.choices)
    return text


def _integer(parameter: Parameter, value: Any) -> int:
    digits = _WHOLE_NUMBER.fullmatch(str(value).strip()) if isinstance(value, str | int | float) else None
    if not digits or int(digits[1]) > _MAX_INTEGER:
        raise _refusal(parameter, f"a whole number from {int(parameter.required)} to {_MAX_INTEGER}")
    return int(digits[1])


def _boolean(parameter: Parameter, value: Any) -> bool:
    if (truth := _BOOLEANS.get(str(value).strip().lower())) is None:
        raise _refusal(parameter, "true or false")
    return truth


def _items_of(text: str) -> list[Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text, parse_float=str), list):
            return parsed
    if "::" in text:  # an anchor, whose quote may hold commas
        return [text]
    if (bare := text.strip()).startswith("[") and bare.endswith("]"):  # a list as Python or YAML prints it
        return [item.strip().strip("'\"") for item in bare[1:-1].split(",")]
    return text.split(",")


def _array(parameter: Parameter, value: Any) -> list[str]:
    items = _items_of(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return [text for item in items if item is not None and (text := _text(parameter, item).strip())]


_READERS: dict[str, Callable[[Parameter, Any], Any]] = {
    "string": _text,
    "integer": _integer,
    "boolean": _boolean,
    "array": _array,
}
_ABSENT: dict[str, Any] = {"string": "", "integer": 0, "boolean": False, "array": ()}


def read_arguments(parameters: Sequence[Parameter], sent: Mapping[str, Any]) -> dict[str, Any]:
    """Has every parameter. An absent one is empty, as it is in a protobuf message."""
    names = [parameter.name for parameter in parameters]
    for name in sent.keys() - _IGNORED.union(names):
        shown = UNSTORABLE.sub("?", name[:100])
        raise InvalidArgument(f"There is no argument `{shown}`. Use: {', '.join(names)}.", field=shown, allowed=names)
    arguments = {}
    for parameter in parameters:
        value = sent.get(parameter.name)
        value = _ABSENT[parameter.type] if value in (None, "", []) else _READERS[parameter.type](parameter, value)
        if parameter.required and not value:
            raise _refusal(parameter, "given, and at least 1" if parameter.type == "integer" else "given")
        arguments[parameter.name] = value
    return arguments
