"""What the ONNX graphs that Cairn builds from safetensors have in common."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

FUSED = "com.microsoft"


class Graph:
    def __init__(self, weights: Path, prefix: str) -> None:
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

    def words(self) -> str:
        """The table is most of a small model, so it is kept in half precision."""
        table = self.constant(self.weights["embeddings.word_embeddings.weight"].astype(np.float16))
        return self.add("Cast", self.add("Gather", table, "input_ids"), to=TensorProto.FLOAT)

    def first_token(self, x: str) -> str:
        return self.add("Gather", x, self.constant([0]), axis=1)

    def dense(self, x: str, layer: str) -> str:
        """Weights take 7 bits, because 8 can overflow on a CPU without VNNI."""
        matrix, bias = self.array(f"{layer}.weight").T, self.array(f"{layer}.bias")
        scale = np.abs(matrix).max(axis=0).clip(1e-9) / 64
        inputs = (np.round(matrix / scale).astype(np.int8), scale, np.zeros(len(scale), np.int8), bias)
        return self.add("DynamicQuantizeMatMul", x, *map(self.constant, inputs), domain=FUSED)

    def exact_dense(self, x: str, layer: str) -> str:
        return self.add("Gemm", x, self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias"), transB=1)

    def norm(self, x: str, skipped: str, name: str, epsilon: float) -> str:
        scale, shift = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        return self.add("SkipLayerNormalization", x, skipped, scale, shift, domain=FUSED, epsilon=epsilon)

    def after_attention(self, attended: str, x: str, layer: str, epsilon: float) -> str:
        x = self.norm(self.dense(attended, f"{layer}.attention.output.dense"), x, f"{layer}.attention.output", epsilon)
        wide = self.add("Gelu", self.dense(x, f"{layer}.intermediate.dense"), domain=FUSED)
        return self.norm(self.dense(wide, f"{layer}.output.dense"), x, f"{layer}.output", epsilon)

    def model(self, output: str, *inputs: str) -> onnx.ModelProto:
        declared = [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in inputs]
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        return helper.make_model(
            helper.make_graph(self.nodes, "network", declared, [result], self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)],
            ir_version=8,
        )


def save(model: onnx.ModelProto, target: Path) -> None:
    """The weights get a file of their own, which onnxruntime maps: a word that no text uses then takes no memory."""
    weights = f"{target.name}.data"
    with TemporaryDirectory(dir=target.parent) as partial:
        onnx.save_model(model, Path(partial, target.name), save_as_external_data=True, location=weights)
        for name in (weights, target.name):
            Path(partial, name).replace(target.with_name(name))
