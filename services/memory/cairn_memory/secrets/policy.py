"""Explains why a secret's name does not resolve."""

from collections.abc import Sequence
from dataclasses import dataclass

from cairn_core.errors import CairnError, InvalidArgument, InvalidState, NotFound, Unavailable
from cairn_core.scopes import PERSONAL

_MAX_NAMED = 20


@dataclass(frozen=True)
class Namesake:
    """A secret that the caller may read, and whose name matches a wanted one if case is ignored."""

    id: str
    name: str
    scope: str
    acts: bool
    is_here: bool


def _missing(name: str, scope: str, others: Sequence[Namesake]) -> CairnError:
    places = [other.scope if other.name == name else f"{other.scope} (as {other.name})" for other in others]
    more = f" and {len(places) - _MAX_NAMED:,} more" if len(places) > _MAX_NAMED else ""
    where = f"It exists in: {', '.join(places[:_MAX_NAMED])}{more}." if places else "No scope that you read has it."
    scopes = [other.scope for other in others[:_MAX_NAMED]]
    if not scope:
        return InvalidArgument(f"Name the scope of {name}, with --scope. {where}", field="scope", exists_in=scopes)
    advice = " Name one with --scope: nothing is borrowed from another scope." if places else ""
    return NotFound(f"{scope} has no secret {name}. {where}{advice}", name=name, exists_in=scopes)


def refusal(names: Sequence[str], scope: str, namesakes: Sequence[Namesake]) -> CairnError:
    for name in names:
        others = [other for other in namesakes if other.name.lower() == name.lower()]
        if not (own := next((other for other in others if other.is_here and other.name == name), None)):
            return _missing(name, scope, others)
        if not own.acts:
            needs = "you confirm it in the portal" if own.scope == PERSONAL else "it is approved by a maintainer"
            return InvalidState(f"{name} in {own.scope} does not resolve until {needs}.", name=name, id=own.id)
    return Unavailable("A secret changed during the call. It is safe to try again.")
