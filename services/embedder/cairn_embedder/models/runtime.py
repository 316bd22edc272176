"""The one place that loads onnxruntime."""

import ctypes
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

Network = Callable[[Encoding], NDArray[np.float32]]


def open_session(network: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import; otherwise it reports to its maker
    import onnxruntime  # noqa: TID251

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])


def give_back_memory() -> None:
    """glibc would otherwise keep what each thread once needed, to load a model or to read a long text."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def load_network(path: Path) -> Network:
    """Returns a function, safe to call from several threads, from one encoded text to the first output.

    Texts go one at a time: an int8 model scales by what else is in the batch, so a batched text
    would get a different vector on every run, and padding wastes what batching saves on a CPU.
    """
    session = open_session(path)
    wanted = {declared.name for declared in session.get_inputs()}

    def run(encoding: Encoding) -> NDArray[np.float32]:
        inputs = {
            "input_ids": encoding.ids,
            "attention_mask": encoding.attention_mask,
            "token_type_ids": encoding.type_ids,
            "position_ids": range(len(encoding.ids)),
        }
        feed = {name: np.array([inputs[name]], dtype=np.int64) for name in wanted}
        output: NDArray[np.float32] = session.run(None, feed)[0][0]
        return output

    return run
