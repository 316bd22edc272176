"""The words that decision records use for a status, and what each means. Any other word is not understood."""

import re
from typing import Literal

Meaning = Literal["accepted", "reinstated", "proposed", "undecided", "retired", "superseded", "supersedes"]

_WORDS: dict[Meaning, str] = {
    "accepted": "accepted, approved, adopted, agreed, decided, active, implemented, final, done, complete, completed, "
    "current, stable, published, amended, in force, in use, "
    "aceptado, aceptada, aprobado, aprobada, aceito, aceita, aprovado, accepté, acceptée, adopté, adoptée, validé, "
    "akzeptiert, angenommen, entschieden, accettato, accettata, geaccepteerd, aanvaard, принято, принят, "
    "承認, 承認済み, 採用, 已接受, 已采纳, 승인, 승인됨",
    "reinstated": "reinstated, restored, reactivated, re-accepted, reaccepted",
    "proposed": "proposed, proposal, draft, review, in review, under review, rfc, "
    "propuesto, propuesta, borrador, proposto, proposta, proposé, proposée, brouillon, vorgeschlagen, entwurf, "
    "voorgesteld, предложено, черновик, 提案, 提案中, 提议, 草案, 제안, 제안됨",
    "undecided": "pending, on hold, deferred, postponed, open, incomplete, in progress, in-progress, "
    "wip, tbd, experimental, new",
    "retired": "rejected, deprecated, withdrawn, abandoned, obsolete, retired, declined, canceled, cancelled, revoked, "
    "reverted, rechazado, rechazada, obsoleto, obsoleta, rejeitado, rejeitada, rejeté, rejetée, obsolète, déprécié, "
    "dépréciée, abgelehnt, verworfen, veraltet, rifiutato, rifiutata, afgewezen, verouderd, отклонено, устарело, "
    "却下, 廃止, 非推奨, 已拒绝, 已废弃, 已弃用, 거부됨, 폐기됨",
    "superseded": "superseded, superceded, superseeded, superceeded, replaced, obsoleted, "
    "reemplazado, reemplazada, sustituido, sustituida, substituído, substituída, remplacé, remplacée, ersetzt, "
    "abgelöst, sostituito, sostituita, vervangen, заменено, заменён, заменен, 置き換え済み, 已取代, 已替代, 대체됨",
    "supersedes": "supersedes, supercedes, superseeds, superseding, superceding, replaces, obsoletes, "
    "reemplaza a, sustituye a, substitui, remplace, sostituisce, vervangt, заменяет",
}
MEANINGS: dict[str, Meaning] = {word: meaning for meaning, words in _WORDS.items() for word in words.split(", ")}


def any_case(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def any_of(*meanings: Meaning) -> str:
    """A pattern for one whole word or phrase. A hyphen or a slash after it makes it part of a name."""
    words = sorted((word for word, meaning in MEANINGS.items() if meaning in meanings), key=len, reverse=True)
    return rf"(?:{'|'.join(words)})(?!\w|[-/]\w)"


STATUS_LABEL = (
    "(?:(?:adr|decision|current|document) )?status|state|estado|estatus|statut|état|stato|статус"
    "|ステータス|状態|状态|상태"
)
BY = "by|with|por|pelo|pela|par|durch|von|da|dal|door|на"
ANY_WORD = re.compile(rf"(?<![\w/-]){any_of(*_WORDS)}", re.IGNORECASE)
ENDING_WORD = re.compile(rf"(?<![\w/-]){any_of('retired', 'superseded')}", re.IGNORECASE)
