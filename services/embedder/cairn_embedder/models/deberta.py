"""Builds an int8 ONNX graph from the safetensors of a DeBERTa-v3 classifier, as `bert` does for BERT.

Its layers are BERT's, but positions enter each one's attention, as two terms that depend on how far apart two
tokens are. Up to half of `position_buckets`, each distance has a row of its own, so that many tokens can be read.
"""

import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from safetensors import safe_open

from cairn_embedder.models.graph import FUSED, Graph, Peaks, calibrated, save

_NEEDED = {"relative_attention": True, "share_att_key": True, "position_biased_input": False, "type_vocab_size": 0}


class _Distances:
    """The attention bias that the distances within one text give."""

    def __init__(self, g: Graph, config: dict[str, Any]) -> None:
        self._g, self._heads = g, config["num_attention_heads"]
        rows, middle = g.array("encoder.rel_embeddings.weight"), config["position_buckets"]
        rows = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + config["layer_norm_eps"])
        rows = rows * g.array("encoder.LayerNorm.weight") + g.array("encoder.LayerNorm.bias")
        reach = middle // 2
        self._rows = rows[middle - reach : middle + reach]
        self.scale = (3 * config["hidden_size"] / self._heads) ** -0.5

        length, one = g.add("Shape", "words", start=1, end=2), g.constant(np.int64(1))
        self._window = g.add("Sub", g.constant([reach]), length), g.add("Add", g.constant([reach]), length)
        tokens = g.add("Range", g.constant(np.int64(0)), g.add("Squeeze", length), one)
        apart = g.add("Sub", g.add("Unsqueeze", tokens, g.constant([1])), tokens)
        every_head = g.constant([1, self._heads, 1, 1])
        self._by_query = g.add("Expand", g.add("Add", length, apart), every_head)
        self._by_key = g.add("Expand", g.add("Sub", length, apart), every_head)

    def _term(self, states: str, projection: str, places: str) -> str:
        g = self._g
        rows = (self._rows @ g.array(f"{projection}.weight").T + g.array(f"{projection}.bias")) * self.scale
        table = g.constant(rows.reshape(len(rows), self._heads, -1).transpose(1, 2, 0).astype(np.float16))
        by_head = g.add("Transpose", g.add("Reshape", states, g.constant([0, 0, self._heads, -1])), perm=[0, 2, 1, 3])
        needed = g.add("Slice", table, *self._window, g.constant([2]))
        scores = g.add("MatMul", by_head, g.add("Cast", needed, to=TensorProto.FLOAT))
        return g.add("GatherElements", scores, places, axis=3)

    def bias(self, queries: str, keys: str, attention: str) -> str:
        from_keys = self._term(keys, f"{attention}.query_proj", self._by_key)
        from_queries = self._term(queries, f"{attention}.key_proj", self._by_query)
        return self._g.add("Add", from_queries, self._g.add("Transpose", from_keys, perm=[0, 1, 3, 2]))


def build(weights: Path, config_path: Path, peaks: Peaks) -> onnx.ModelProto:
    """From the rows of a text's words, which the caller looks up, to the logits."""
    config = json.loads(config_path.read_text(encoding="utf-8"))
    g, epsilon, heads = Graph(weights, "deberta.", peaks), config["layer_norm_eps"], config["num_attention_heads"]
    if not _NEEDED.items() <= config.items() or config.get("conv_kernel_size") or "classifier.weight" not in g.weights:
        sys.exit("it is no DeBERTa-v3 classifier")
    scale, shift = g.weight("embeddings.LayerNorm.weight"), g.weight("embeddings.LayerNorm.bias")
    x, distances = g.add("LayerNormalization", "words", scale, shift, epsilon=epsilon), _Distances(g, config)
    layers = [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
    for layer in layers:
        attention = f"{layer}.attention.self"
        queries, keys, values = (g.dense(x, f"{attention}.{part}_proj") for part in ("query", "key", "value"))
        inputs = (queries, keys, values, "", "", distances.bias(queries, keys, attention))
        attended = g.add("MultiHeadAttention", *inputs, domain=FUSED, num_heads=heads, scale=distances.scale)
        if layer == layers[-1]:
            attended, x = g.first_token(attended), g.first_token(x)
        x = g.after_attention(attended, x, layer, epsilon)
    x = g.exact_dense(g.add("Gather", x, g.constant(np.int64(0)), axis=1), "pooler.dense")
    words = helper.make_tensor_value_info("words", TensorProto.FLOAT, [1, "n", config["hidden_size"]])
    return g.model(g.exact_dense(g.add("Gelu", x, domain=FUSED), "classifier"), words)


if __name__ == "__main__":
    weights_path, config_path, target = map(Path, sys.argv[1:4])
    with safe_open(weights_path, "numpy") as weights:
        table = weights.get_tensor("deberta.embeddings.word_embeddings.weight").astype(np.float16)
    builder, tokenizer = partial(build, weights_path, config_path), config_path.with_name("tokenizer.json")
    save(calibrated(builder, tokenizer, lambda ids: {"words": table[ids].astype(np.float32)}), target, table)
