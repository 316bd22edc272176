"""A revision's content as a form's texts, and back. It all follows from the table of content fields."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Memory, Trigger
from cairn_core.content import FIELDS, Content
from cairn_portal.forms import Fields
from cairn_portal.pages.memories import trigger_forms
from cairn_portal.pages.memories.filters import split_commas
from cairn_portal.text import merging
from cairn_portal.text.exact import texts_of


def _has_many_lines(name: str) -> bool:
    return FIELDS[name].shape in ("text", "lines")


def as_form(memory: Memory) -> Fields:
    """As a browser would send it back untouched: one kind of line end, and none in a one-line field."""
    form = Fields(
        (name, text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", "\n" * _has_many_lines(name)))
        for name, text in texts_of(memory).items()
    )
    return Fields(form, triggers=trigger_forms.packed(Content.of(memory).triggers))


def for_successor(original: Memory) -> Fields:
    """A title, a source and a date describe the old decision, so the new one starts without them."""
    return Fields(
        (name, text) for name, text in as_form(original).items() if FIELDS[name].shape not in ("line", "date")
    )


def changed_in(form: Fields, base: Memory) -> Fields:
    """Only what was changed is sent on, so that a form cannot mangle a field that it cannot show exactly."""
    return Fields({name: form[name] for name, text in as_form(base).items() if form.get(name, text) != text})


def as_content(form: Fields) -> pb.Content:
    content = pb.Content()
    for name, field in FIELDS.items():
        if field.shape == "triggers":
            content.triggers.extend(Trigger(**trigger) for trigger in trigger_forms.unpacked(form[name]))
        elif field.is_list:
            getattr(content, name).extend(
                split_commas(form[name]) if field.shape == "words" else form[name].split("\n")
            )
        elif field.shape not in ("spec", "files"):  # these have forms of their own
            setattr(content, name, form[name])
    return content


def as_change(form: Fields, base: Memory) -> pb.Content:
    """With the title that the form showed, which the service might otherwise take from the new first line."""
    change = as_content(changed := changed_in(form, base))
    if "body" in changed and "title" in form.keys() - changed.keys():
        change.title = base.title
    return change


def cleared(changed: Fields) -> list[str]:
    return [name for name, text in changed.items() if FIELDS[name].is_clearable and not text.strip(", \t\n")]


def joined(base: Fields, changed: Fields, theirs: Fields) -> tuple[Fields, list[str]]:
    """Merges the changed fields with someone else's edit. Also returns the names of the fields that clash."""
    both, clashing = Fields(changed), []
    for name, mine in changed.items():
        if theirs[name] in (base[name], mine):
            continue
        if FIELDS[name].shape == "triggers":
            both[name], is_clash = trigger_forms.merged(base[name], mine, theirs[name])
        elif FIELDS[name].shape == "words":
            words = merging.merged_items(*map(split_commas, (base[name], mine, theirs[name])))
            both[name], is_clash = ", ".join(words), False
        elif FIELDS[name].shape == "lines":
            lines = merging.merged_items(*(text.split("\n") for text in (base[name], mine, theirs[name])))
            both[name], is_clash = "\n".join(filter(None, lines)), False
        elif _has_many_lines(name):
            merge = merging.merged(base[name], mine, theirs[name])
            both[name], is_clash = merge.text, bool(merge.clashes)
        else:
            is_clash = True
        if is_clash:
            clashing.append(name)
    return both, clashing
