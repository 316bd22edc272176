"""Builds an int8 ONNX graph from the safetensors of a BERT or RoBERTa checkpoint, without torch.

It runs as a process of its own (python -m), which gives back the memory that the weights take.
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from cairn_embedder.models.graph import FUSED, Graph, Peaks, calibrated, save

_INPUTS = ("input_ids", "token_type_ids")


def _embeddings(g: Graph, first_position: int, epsilon: float) -> str:
    positions = g.constant(g.array("embeddings.position_embeddings.weight")[first_position:])
    placed = g.add("Slice", positions, g.constant([0]), g.add("Shape", "input_ids", start=1))
    typed = g.add("Gather", g.weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
    table = g.constant(g.weights["embeddings.word_embeddings.weight"].astype(np.float16))  # most of a small model
    words = g.add("Cast", g.add("Gather", table, "input_ids"), to=TensorProto.FLOAT)
    return g.norm(words, g.add("Add", typed, placed), "embeddings", epsilon)


def build(
    weights: Path, config_path: Path, first_token_only: bool = False, peaks: Peaks | None = None
) -> onnx.ModelProto:
    """Outputs the logits where the checkpoint has a classifier, otherwise the last hidden states.

    Where only the first token's is read, the last layer does not work out the others.
    """
    config = json.loads(config_path.read_text(encoding="utf-8"))
    is_bert, epsilon = config["model_type"] == "bert", config["layer_norm_eps"]
    if config["model_type"] not in ("bert", "roberta", "xlm-roberta"):
        sys.exit(f"it is a {config['model_type']} model, which needs an ONNX file")
    g = Graph(weights, "bert." if is_bert else "roberta.", peaks)
    head = ("pooler.dense", "classifier") if is_bert else ("classifier.dense", "classifier.out_proj")
    classifies = f"{head[1]}.weight" in g.weights
    x = _embeddings(g, 0 if is_bert else config["pad_token_id"] + 1, epsilon)
    layers = [f"encoder.layer.{number}" for number in range(config["num_hidden_layers"])]
    for layer in layers:
        keys_and_values = [g.dense(x, f"{layer}.attention.self.{part}") for part in ("key", "value")]
        if layer == layers[-1] and (first_token_only or classifies):
            x = g.first_token(x)
        queries, heads = g.dense(x, f"{layer}.attention.self.query"), config["num_attention_heads"]
        attended = g.add("MultiHeadAttention", queries, *keys_and_values, domain=FUSED, num_heads=heads)
        x = g.after_attention(attended, x, layer, epsilon)
    if classifies:
        x = g.add("Gather", x, g.constant(np.int64(0)), axis=1)
        x = g.exact_dense(g.add("Tanh", g.exact_dense(x, head[0])), head[1])
    return g.model(x, *(helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in _INPUTS))


if __name__ == "__main__":
    weights_path, config_path, target = map(Path, sys.argv[1:4])
    builder = partial(build, weights_path, config_path, "--first-token-only" in sys.argv[4:])
    tokenizer = config_path.with_name("tokenizer.json")
    save(calibrated(builder, tokenizer, lambda ids: {"input_ids": ids, "token_type_ids": np.zeros_like(ids)}), target)
