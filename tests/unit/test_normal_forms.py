"""Putting a run of combining marks in order takes the square of its length, so none may reach that step whole."""

import itertools
import unicodedata

from cairn_core.text.analysis import analyze_query, analyze_revision, needles
from cairn_core.text.passages import split
from cairn_core.text.titles import title_from
from cairn_search.ranking.snippets import Snippets

MARKS = "Walrus e" + "\u0300" * 12_000 + "\u0323" * 12_000


def test_no_step_orders_a_long_run_of_marks(monkeypatch):
    normalize, runs = unicodedata.normalize, []

    def watched(form, text):
        marked = itertools.groupby(text, lambda character: bool(unicodedata.combining(character)))
        runs.extend(len(list(run)) for is_mark, run in marked if is_mark)
        return normalize(form, text)

    monkeypatch.setattr(unicodedata, "normalize", watched)
    analyze_revision(title_from(MARKS), MARKS, [MARKS[:64]], [MARKS[:1000]])
    analyze_query(MARKS[:2000])
    split(f"# {MARKS}\n\n{MARKS}")
    Snippets(needles("walrus é")).of(MARKS, 320)
    assert 0 < max(runs) <= 128
