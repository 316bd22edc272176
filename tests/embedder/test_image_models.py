"""Which models the image's build fetches. `make image-test` builds it for real."""

import runpy
from pathlib import Path

import pytest

from cairn_embedder.comparer.settings import ModelSettings


@pytest.mark.parametrize(("comparer", "has_its_model"), [("", True), ("none", False)])
def test_the_comparers_model_can_be_left_out(monkeypatch, comparer, has_its_model):
    named = []
    # The real ones would download gigabytes, and the script would then delete weights from the developer's cache.
    for fetcher in ("local.LocalEncoder", "local.Reranker", "entailment.EntailmentModel", "downloads.cached_file"):
        monkeypatch.setattr(f"cairn_embedder.models.{fetcher}", lambda name, *_: named.append(name))
    monkeypatch.setenv("CAIRN_COMPARER", comparer)
    runpy.run_path(str(Path(__file__).parents[2] / "deploy/fill_caches.py"))
    assert named and (ModelSettings().comparer_model in named) == has_its_model
