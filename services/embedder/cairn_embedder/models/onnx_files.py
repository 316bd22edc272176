"""Finds a model's ONNX file, or builds one from its safetensors, once.

A published int8 export is taken where there is one. The builders exist because a model's folder, or a mirror of the
hub, often has only safetensors, and the usual exporters need torch. They also make the vectors that installs have
stored. Any edit to a builder's file makes every install build its networks again.
"""

import json
import subprocess
import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from cairn_core.errors import Unavailable
from cairn_embedder.models.downloads import cached_file, model_file, optional_file
from cairn_embedder.models.revisions import folder_digest

_QUANTIZED = "onnx/model_quantized.onnx"
_WEIGHTS = "model.safetensors"
_EXPORTS = ("onnx/model.onnx", "model.onnx")
_BUILT_FAMILIES = ("bert", "roberta", "xlm-roberta")


def _built_file(model: str, builder: str, options: Sequence[str], cache_dir: Path) -> Path:
    """A hub model's folder is named by its commit, so an image need not keep the weights that it built from."""
    config, digest = model_file(model, ["config.json"]), folder_digest(model) if Path(model).is_dir() else ""
    identity = f"{config.parent.resolve()} {digest} {list(options)}".encode()
    sources = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in (builder, "graph"))
    return cache_dir / "networks" / f"{sha256(identity + sources).hexdigest()[:24]}.onnx"


def built_network(model: str, builder: str, cache_dir: Path, options: Sequence[str] = ()) -> Path:
    built = _built_file(model, builder, options, cache_dir)
    if not built.exists():
        weights, config, _ = (model_file(model, [name]) for name in (_WEIGHTS, "config.json", "tokenizer.json"))
        built.parent.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, "-m", f"{__package__}.{builder}", weights, config, built, *options]
        result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
        if result.returncode:
            reason = result.stderr.strip().rpartition("\n")[2] or f"its builder ended with {result.returncode}"
            raise Unavailable(f"the model {model} cannot run: {reason}")
    return built


def _exported_file(model: str, found: Path) -> Path:
    if found.name == "model.onnx":  # a large one keeps its weights beside it
        optional_file(model, "onnx/model.onnx_data" if found.parent.name == "onnx" else "model.onnx_data")
    return found


def network_file(model: str, cache_dir: Path, *, first_token_only: bool = False) -> Path:
    if quantized := cached_file(model, _QUANTIZED):
        return quantized
    config = optional_file(model, "config.json")
    family = json.loads(config.read_text(encoding="utf-8")).get("model_type", "") if config else ""
    if config is None or family not in _BUILT_FAMILIES:
        try:
            return _exported_file(model, model_file(model, [_QUANTIZED, *_EXPORTS]))
        except Unavailable as absence:
            reason = f"a {family} model cannot run from safetensors" if family else "safetensors need a config.json"
            raise Unavailable(f"{absence.message}, and {reason}") from None

    options = ["--first-token-only"] if first_token_only else []
    if not _built_file(model, "bert", options, cache_dir).exists():
        found = model_file(model, [_QUANTIZED, _WEIGHTS, *_EXPORTS])
        if found.suffix == ".onnx":
            return _exported_file(model, found)
    return built_network(model, "bert", cache_dir, options)
