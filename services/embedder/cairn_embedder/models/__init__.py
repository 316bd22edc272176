"""The models themselves: ONNX networks that run here, and providers over HTTP.

`bert`, `deberta` and `graph` build a network from safetensors; `onnx_files` says when, and why.
"""
