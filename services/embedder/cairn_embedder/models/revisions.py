"""Which weights a local model's name stands for: a commit on the hub, or a digest of a folder's files."""

from functools import lru_cache
from hashlib import file_digest, sha256
from pathlib import Path

from huggingface_hub import is_offline_mode

from cairn_embedder.models.downloads import COMMITS, cached_file, model_file, optional_file

_WEIGHTS = (
    "model.safetensors",
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "onnx/model.onnx_data",
    "model.onnx",
    "model.onnx_data",
)
_FILES = ("tokenizer.json", "config.json", *_WEIGHTS)


@lru_cache(64)
def _digest_at(file: Path, changed_ns: int) -> bytes:
    with file.open("rb") as content:
        return file_digest(content, "sha256").digest()


def _digest(file: Path) -> bytes:
    return _digest_at(file.resolve(), file.stat().st_ctime_ns)


def folder_digest(folder: str) -> str:
    """Of the files that decide a vector, so that a copy or an edited README changes nothing."""
    digests = (name.encode() + _digest(file) for name in _FILES if (file := cached_file(folder, name)))
    return f"sha256:{sha256(b''.join(digests)).hexdigest()}"


def revision_of(name: str, asked: str = "", stored: str = "") -> str:
    """The one asked for, Cairn's own, the one that the install has, or else the newest. Blocks while it downloads."""
    if Path(name).is_dir():
        model_file(name, ["tokenizer.json"])
        return folder_digest(name)
    if stored and is_offline_mode() and not cached_file(f"{name}@{stored}", "tokenizer.json"):
        stored = ""  # an image that was built again has only what was newest then
    revision = asked or COMMITS.get(name) or stored or "main"
    return model_file(f"{name}@{revision}", ["tokenizer.json"]).parent.name


def revision_before_pinning(name: str) -> str:
    """Earlier releases ran whatever was in the cache."""
    return revision_of(name, "main" if cached_file(f"{name}@main", "tokenizer.json") else "")


def has_same_weights(old: str, new: str) -> bool:
    """Of two commits of one model, since most commits change only its card. False where the old one is not at hand."""
    held = {name: file for name in _FILES if (file := cached_file(old, name))}
    return bool(held.keys() & set(_WEIGHTS)) and all(
        (other := optional_file(new, name, needs_answer=True)) and _digest(other) == _digest(file)
        for name, file in held.items()
    )
