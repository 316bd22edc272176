"""The tools, a file for each feature. A function marked `@tool` here is served over MCP and REST."""
