"""Runs in mem0's environment: as a library, or with a folder and a port as mem0's own REST server."""

import json
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime  # noqa: TID251 (the parent process turns its telemetry off)
import tokenizers
from mem0 import Memory

MODEL = Path("model")


class SameModelAsCairn:
    def __init__(self) -> None:
        self._tokenizer: Any = tokenizers.Tokenizer.from_file(str(MODEL / "tokenizer.json"))
        self._session = onnxruntime.InferenceSession(MODEL / "model.onnx")

    def embed(self, text: str, _action: object = None) -> Any:
        ids = np.array([self._tokenizer.encode(text).ids])
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        pooled = self._session.run(None, feed)[0][0].mean(axis=0)
        return (pooled / np.linalg.norm(pooled)).tolist()

    def embed_batch(self, texts: list[str], _action: object = None) -> Any:
        return list(map(self.embed, texts))


def serve(folder: str, port: str) -> None:
    sys.path.insert(0, folder)
    app, state = import_module("main").app, import_module("server_state")
    state.update_config({"vector_store": {"config": {"collection_name": "bench", "embedding_model_dims": 384}}})
    state.get_memory_instance().embedding_model = SameModelAsCairn()
    import_module("uvicorn").run(app, host="127.0.0.1", port=int(port))


def answer_lines() -> None:
    """Reads a request a line, and prints the ids and the seconds that it took."""
    from fastembed import SparseTextEmbedding

    never_called = {"provider": "openai", "config": {"api_key": "unused", "openai_base_url": "http://127.0.0.1:9"}}
    store = {"provider": "qdrant", "config": {"path": "qdrant", "embedding_model_dims": 384, "on_disk": True}}
    memory = Memory.from_config({"llm": never_called, "embedder": never_called, "vector_store": store})
    memory.embedding_model = SameModelAsCairn()
    # The BM25 "model" that it would download is a list of stop words; it gets Cairn's.
    memory.vector_store._bm25_encoder = SparseTextEmbedding("Qdrant/bm25", specific_model_path=str(MODEL))
    for line in sys.stdin:
        action, text, group = json.loads(line)
        started = time.perf_counter()
        if action == "write":
            reply = memory.add(text, user_id=group, infer=False)
        else:
            reply = memory.search(text, filters={"user_id": group}, top_k=10)
        print(json.dumps([[hit["id"] for hit in reply["results"]], time.perf_counter() - started]), flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        serve(*sys.argv[1:])
    else:
        answer_lines()
