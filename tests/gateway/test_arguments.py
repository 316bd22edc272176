"""Reading a tool's arguments, and their schema. No server runs."""

import json
import os
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field

from cairn_core.errors import InvalidArgument
from cairn_gateway.arguments import Arguments, described, published, schema_of, self_evident, unlisted
from cairn_gateway.tools.registry import TOOLS


@dataclass
class Stop:
    """Not for callers."""

    action: Literal["load", "unload"]
    title: str = ""
    crates: list[int] = field(default_factory=list)
    note: Any = "unset"


class Van(Arguments):
    priority: Annotated[int, Field(ge=0)] | None = None
    plate: Annotated[str, Field(max_length=8)] = ""


class Trip(Arguments):
    van: Annotated[Van | None, described("Which.")] = None
    stops: list[Stop] = Field(default_factory=list)
    rows: list[dict[str, Any]] = Field(default_factory=list)
    paths: list[str] = Field(default_factory=list)
    degrees: Annotated[float | None, self_evident("How cold.")] = None
    floor: Annotated[int, unlisted("Ours.")] = 1


@pytest.mark.parametrize(
    ("name", "sent", "read"),
    [
        ("van", {"priority": 0}, Van(priority=0)),
        ("van", '{"priority": "0", "plate": null}', Van(priority=0)),
        ("van", {"priority": ""}, Van()),
        ("van", "", None),
        ("degrees", "-0.5", -0.5),
        ("degrees", 0, 0.0),
        ("floor", " -2 ", -2),
        ("floor", 0, 0),
        ("stops", '[{"action": "Load", "crates": "0, -1", "note": 1.5}]', [Stop("load", "", [0, -1], 1.5)]),
        ("stops", '{"action": "load", "title": "a, b", "note": ""}', [Stop("load", "a, b", note="")]),
        ("stops", {"action": "load", "note": None}, [Stop("load")]),
        ("rows", [{"a": "", "b": None, "c": [], "d": "5"}, {}], [{"a": "", "b": None, "c": [], "d": "5"}, {}]),
        ("paths", "src/**/*.{py,sql}", ["src/**/*.{py,sql}"]),
        ("paths", "{a,{b,c}}/*.{d,e}, f,g{h,i", ["{a,{b,c}}/*.{d,e}", "f", "g{h", "i"]),
        ("paths", "['*.{py,sql}', 'app/[id]/a']", ["*.{py,sql}", "app/[id]/a"]),
        ("paths", "[org]/pages/[id]", ["[org]/pages/[id]"]),
        ("paths", "a.py::f(x, y)", ["a.py::f(x, y)"]),
        ("paths", "[3.10, 4]", ["3.10", "4"]),
    ],
)
def test_what_an_argument_is_read_as(name, sent, read):
    assert getattr(Trip.read({name: sent, "action": "added by a client"}), name) == read


@pytest.mark.parametrize(
    ("name", "sent", "message"),
    [
        ("van", {"priority": -1}, "`van.priority` must be a whole number from 0."),
        ("van", {"priorty": 1}, "There is no argument `van.priorty`. Use: priority, plate."),
        ("van", {"plate": "x" * 9}, "`van.plate` is not valid: String should have at most 8 characters."),
        ("van", "red", "`van` must be an object."),
        ("stops", [{"action": "load"}, {}], "`stops[1].action` must be given."),
        ("stops", [{"action": "wait"}], "`stops[0].action` must be one of: load, unload."),
        ("rows", [{"a": ["\0"]}], "`rows[0]` holds a NUL or a broken Unicode character. Remove it and try again."),
        ("rows", '[{"a": NaN}]', "`rows[0]` holds a number that is not finite."),
        ("degrees", "inf", "`degrees` must be a number."),
        ("floor", True, "`floor` must be a whole number."),
        ("floor", 2.5, "`floor` must be a whole number."),
    ],
)
def test_a_refusal_names_the_argument_and_the_part(name, sent, message):
    with pytest.raises(InvalidArgument) as refusal:
        Trip.read({name: sent})
    assert (refusal.value.details["field"], refusal.value.message) == (name, message)


def test_a_listed_schema_is_plain_at_every_depth():
    text, whole = {"type": "string"}, {"type": "integer"}
    stop = {
        "action": text | {"enum": ["load", "unload"]},
        "title": text,
        "crates": {"type": "array", "items": whole},
        "note": text,
    }
    assert published(schema_of(Trip), is_short=True)["properties"] == {
        "van": {"type": "object", "description": "Which.", "properties": {"priority": whole, "plate": text}},
        "stops": {"type": "array", "items": {"type": "object", "required": ["action"], "properties": stop}},
        "rows": {"type": "array", "items": {"type": "object"}},
        "paths": {"type": "array", "items": text},
        "degrees": {"type": "number"},
    }
    assert published(schema_of(Trip))["properties"]["degrees"]["description"] == "How cold."


SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))
MODELS = [Trip, *(tool.arguments for tool in TOOLS.values())]
texts = st.text(st.characters()) | st.text("a1 ,.:'\"[]{}\0\ud83e")
anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=5,
)


def _fitting(schema):
    if "items" in schema:
        return [_fitting(schema["items"])]
    if schema.get("type") == "object":
        return {name: _fitting(schema["properties"][name]) for name in schema.get("required", [])} or {"a": 1}
    return schema.get("enum", [1])[0]


@settings(max_examples=200 + 50 * SOAK, derandomize=not SOAK, deadline=None, database=None)
@given(
    st.sampled_from([(model, name) for model in MODELS for name in schema_of(model)["properties"]]),
    anything | anything.map(json.dumps),
)
def test_any_value_is_read_or_refused_by_name(argument, sent):
    model, name = argument
    try:
        schema = schema_of(model)
        required = {each: _fitting(schema["properties"][each]) for each in schema.get("required", [])}
        read = model.read(required | {name: sent})
    except InvalidArgument as refusal:
        assert refusal.details["field"] == name
    else:
        assert "\\u0000" not in read.model_dump_json().replace("\\\\", "")
