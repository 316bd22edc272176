# Keeps a scope in step with a repository's docs. Copy it to .github/workflows/. It has not run on GitHub.
#
#   cairn admin agent create acme/web docs-sync
#   cairn admin token create acme docs-sync    # keep it as the repository's secret CAIRN_TOKEN
#
# Set the variables CAIRN_URL (the MCP URL) and PIP_SOURCE (git+URL of Cairn, at a tag).
name: Sync docs to Cairn
on:
  push:
    branches: [main]
permissions:
  contents: read
concurrency: cairn-sync  # one run at a time
jobs:
  sync:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main  # a repeated old run would be refused as behind the last sync
          fetch-depth: 0  # for renames and hints
      - run: pipx install "$PIP_SOURCE"
        env:
          PIP_SOURCE: ${{ vars.PIP_SOURCE }}
      - run: cairn import docs AGENTS.md --scope acme/web --sync --request-review
        env:
          CAIRN_URL: ${{ vars.CAIRN_URL }}
          CAIRN_TOKEN: ${{ secrets.CAIRN_TOKEN }}
