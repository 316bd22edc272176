"""What the ONNX graphs that Cairn builds from safetensors have in common."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from cairn_embedder.models.runtime import open_session

FUSED = "com.microsoft"

Peaks = dict[str, Any]  # by dense layer, the largest input seen on each channel

_SAMPLES = (
    "why does the build fail?",
    "Retries stop after 5 attempts, and `max_wait` is 30 seconds (see config/app.yaml).",
    "Harbour notes\nThe tide turns twice a day. Boats leave early, when the water is high, and return at dusk.",
)


class Graph:
    def __init__(self, weights: Path, prefix: str, peaks: Peaks | None = None) -> None:
        self._peaks = peaks or {}
        self.weights = {name.removeprefix(prefix): value for name, value in load_file(weights).items()}
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def array(self, name: str) -> Any:
        return self.weights[name].astype(np.float32)

    def weight(self, name: str) -> str:
        return self.constant(self.array(name))

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"value{len(self.nodes)}"], **attributes))
        return f"value{len(self.nodes) - 1}"

    def first_token(self, x: str) -> str:
        return self.add("Gather", x, self.constant([0]), axis=1)

    def dense(self, x: str, layer: str) -> str:
        """Weights take 7 bits, because 8 can overflow on a CPU without VNNI.

        All of the input shares one scale, so a channel that runs a hundred times higher than the rest would
        leave them a few steps each. Half of such an excess is moved into the weights.
        """
        matrix, bias = self.array(f"{layer}.weight").T, self.array(f"{layer}.bias")
        if layer in self._peaks and (excess := self._peaks[layer] / np.median(self._peaks[layer]).clip(1e-3)).max() > 8:
            damping = np.sqrt(np.maximum(excess / 2, 1), dtype=np.float32)
            x, matrix = self.add("Mul", x, self.constant(1 / damping)), matrix * damping[:, None]
        scale = np.abs(matrix).max(axis=0).clip(1e-9) / 64
        inputs = (np.round(matrix / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8), bias)
        return self.add("DynamicQuantizeMatMul", x, *map(self.constant, inputs), domain=FUSED, name=layer)

    def exact_dense(self, x: str, layer: str) -> str:
        return self.add("Gemm", x, self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias"), transB=1)

    def norm(self, x: str, skipped: str, name: str, epsilon: float) -> str:
        scale, shift = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        return self.add("SkipLayerNormalization", x, skipped, scale, shift, domain=FUSED, epsilon=epsilon)

    def after_attention(self, attended: str, x: str, layer: str, epsilon: float) -> str:
        x = self.norm(self.dense(attended, f"{layer}.attention.output.dense"), x, f"{layer}.attention.output", epsilon)
        wide = self.add("Gelu", self.dense(x, f"{layer}.intermediate.dense"), domain=FUSED)
        return self.norm(self.dense(wide, f"{layer}.output.dense"), x, f"{layer}.output", epsilon)

    def model(self, output: str, *inputs: onnx.ValueInfoProto) -> onnx.ModelProto:
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        return helper.make_model(
            helper.make_graph(self.nodes, "network", inputs, [result], self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
            ir_version=8,
        )


def calibrated(
    build: Callable[[Peaks], onnx.ModelProto], tokenizer_path: Path, feed: Callable[[Any], dict[str, Any]]
) -> onnx.ModelProto:
    """Builds twice. A few texts through the first show which channels run high, for they are the same in any text."""
    draft, tokenizer = build({}), Tokenizer.from_file(str(tokenizer_path))
    tokenizer.padding = tokenizer.truncation = None
    inputs = {node.name: node.input[0] for node in draft.graph.node if node.op_type == "DynamicQuantizeMatMul"}
    watched = sorted(set(inputs.values()))
    draft.graph.output.extend(helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in watched)
    session, encode, runs = open_session(draft.SerializeToString()), tokenizer.compile().encode, []
    for ids in (np.array([encode(text).ids], np.int64) for text in _SAMPLES):
        runs.append(dict(zip(watched, session.run(watched, feed(ids)), strict=True)))
    del draft, session
    return build({layer: np.abs(np.hstack([run[x] for run in runs])).max(axis=(0, 1)) for layer, x in inputs.items()})


def save(model: onnx.ModelProto, target: Path, words: Any = None) -> None:
    """The weights get a file of their own, which onnxruntime maps: a word that no text uses then takes no memory."""
    weights = f"{target.name}.data"
    with TemporaryDirectory(dir=target.parent) as partial:
        onnx.save_model(model, Path(partial, target.name), save_as_external_data=True, location=weights)
        if words is not None:
            words.tofile(Path(partial, "words"))
            Path(partial, "words").replace(target.with_suffix(".words"))
        for name in (weights, target.name):
            Path(partial, name).replace(target.with_name(name))
