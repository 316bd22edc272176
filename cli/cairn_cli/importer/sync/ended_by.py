"""Decides whether an import or a person ended a memory. An import takes back only its own endings."""

from typing import Literal

from cairn_cli.output import Json

FILE_GONE = "Its file is gone."
PART_GONE = "Its text is no longer in its file."
OLD_VERSION = "Its file is an earlier version of the documentation."
RESTORE = "An import ended this, and its file is in force."
RESTORE_UNCLEAR = "Its file is in force. It is unclear whether an import or a person ended it, so check its history."

_STATED = "Its file says: "  # how version 1 began the reason of an ending that it read from the file


def ended_by(ending: Json) -> Literal["import", "unclear", "person"]:
    """Who ended the memory. Old endings carry no mark, and are judged by their reason and their token."""
    if ending.get("ended_by") == "import":
        return "import"
    reason = ending.get("reason", "")
    if ending.get("via") != "token":
        return "person"
    if reason.startswith(_STATED):
        return "import" if ending.get("is_by_author") else "unclear"
    # It gave no reason where another record claimed to supersede this one.
    return "unclear" if not reason and ending.get("superseded_by") and ending.get("is_by_author") else "person"


def is_kept_by_a_person(entry: Json, reason: str) -> bool:
    """Whether a person rejected this same ending, or undid it."""
    review = entry["review"]
    if review.get("state") == "rejected" and review["action"] in ("retire", "supersede"):
        return bool(review.get("note", "") == reason.strip())
    return "undone_ending" in entry and entry["undone_ending"].get("reason", "") == reason.strip()


def open_request(entry: Json) -> str:
    """The action of its open review, if it has one."""
    return str(entry["review"]["action"]) if entry["review"].get("state") == "open" else ""


def is_an_imports(review: Json) -> bool:
    return bool(review.get("by_import") or review.get("note", "").startswith(_STATED))


def is_ending(entry: Json) -> bool:
    return open_request(entry) in ("retire", "supersede")


def is_asked(entry: Json, change: Json) -> bool:
    """Whether this ending already waits in a batch, or a person has asked to end the memory."""
    if not is_ending(entry):
        return False
    review, wanted = entry["review"], "supersede" if change["superseded"] or "superseded_by" in change else "retire"
    is_same = (review["action"], review.get("successor_id")) == (wanted, change.get("superseded_by"))
    return not is_an_imports(review) or (is_same and "batch_id" in review)
