#!/usr/bin/env python3
"""Fetches the models and compiles the secret rules while the image is built, so that no pod has to."""

from cairn_core.scanning.secret_scan import SecretScanner
from cairn_embedder import policy
from cairn_embedder.comparer.settings import ModelSettings as ComparerSettings
from cairn_embedder.models.downloads import cached_file
from cairn_embedder.models.entailment import EntailmentModel
from cairn_embedder.models.local import LocalEncoder, Reranker
from cairn_embedder.settings import ModelSettings

settings = ModelSettings()
SecretScanner(settings.cache_dir)
if spec := settings.spec:
    # An install keeps the model that it has, so an earlier default must be there too.
    encoders = {spec.source, policy.MINILM, *policy.SHORT_NAMES.values()}
    for name in encoders:
        LocalEncoder(name, settings.cache_dir, spec.chunk_tokens)
    Reranker(settings.reranker_model, settings.cache_dir)
    fetched = [*encoders, settings.reranker_model]
    if (comparing := ComparerSettings()).comparer != "none":
        EntailmentModel(comparing.comparer_model, settings.cache_dir)
        fetched.append(comparing.comparer_model)
    for name in fetched:
        if (weights := cached_file(name, "model.safetensors")) and weights.is_symlink():
            weights.resolve().unlink()  # the network that was built from them is all that runs
            weights.unlink()
