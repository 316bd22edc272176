"""How a model's states, one for each token, become the text's vector."""

import json
from collections.abc import Callable

import numpy as np

from cairn_core.errors import Unavailable
from cairn_embedder.models.downloads import cached_file, model_file, optional_file
from cairn_embedder.models.encoder import Vectors

_CONFIG = "1_Pooling/config.json"
# By sentence-transformers' names.
_POOLS: dict[str, Callable[[Vectors], Vectors]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.max(axis=0),
    "mean": lambda states: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=0) / len(states) ** 0.5,
    "weightedmean": lambda states: np.average(states, axis=0, weights=np.arange(1, len(states) + 1, dtype="f")),
    "lasttoken": lambda states: states[-1],
}
_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


def pooling_of(model: str) -> str:
    """As the model's own files say, and the mean where they do not. Blocks while it downloads.

    A model that is in the cache runs without the hub. Any other needs the hub's answer, and not its silence.
    """
    is_cached = cached_file(model, "tokenizer.json") is not None
    found = optional_file(model, _CONFIG, needs_answer=not is_cached)
    if found is None:
        model_file(model, ["tokenizer.json"])
        return "mean"
    config = json.loads(found.read_text(encoding="utf-8"))
    stated = config.get("pooling_mode") or [mode for flag, mode in _FLAGS.items() if config.get(flag)] or "mean"
    modes = [stated] if isinstance(stated, str) else stated
    if unknown := [mode for mode in modes if mode not in _POOLS]:
        raise Unavailable(
            f"the model {model} pools by {unknown[0]}, which Cairn does not support; see CAIRN_EMBEDDER_POOLING"
        )
    return "+".join(modes)


def pool(states: Vectors, pooling: str) -> Vectors:
    return np.concatenate([_POOLS[mode](states) for mode in pooling.split("+")])
