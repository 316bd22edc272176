apiVersion: v2
name: cairn
description: A self-hosted, permission-aware memory for developers and their AI agents, served over MCP
type: application
# `make version` copies both from pyproject.toml.
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
