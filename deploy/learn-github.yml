# Lists each week what reviewers keep saying. Copy it to .github/workflows/. It has not run on GitHub.
#
#   cairn admin agent create acme/web learner
#   cairn admin token create acme learner    # keep it as the repository's secret CAIRN_TOKEN
#
# Set the variables CAIRN_URL (the MCP URL) and PIP_SOURCE (git+URL of Cairn, at a tag).
# The summary names your rules, and whoever can read the repository can read it.
name: Learn from reviews
on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:
permissions:
  pull-requests: read
jobs:
  learn:
    runs-on: ubuntu-latest
    steps:
      - run: pipx install "$PIP_SOURCE"
        env:
          PIP_SOURCE: ${{ vars.PIP_SOURCE }}
      - uses: actions/cache/restore@v4  # without it, a run only takes longer
        with:
          path: ~/.local/state/cairn/learn/comments.db
          key: cairn-learn-${{ github.run_id }}
          restore-keys: cairn-learn-
      - run: cairn learn --github "$GITHUB_REPOSITORY" --within 7d --markdown --scope acme/web >> "$GITHUB_STEP_SUMMARY"
        env:
          GH_TOKEN: ${{ github.token }}
          CAIRN_URL: ${{ vars.CAIRN_URL }}
          CAIRN_TOKEN: ${{ secrets.CAIRN_TOKEN }}
      - uses: actions/cache/save@v4
        if: always()  # a spent rate limit keeps what was read
        with:
          path: ~/.local/state/cairn/learn/comments.db
          key: cairn-learn-${{ github.run_id }}
