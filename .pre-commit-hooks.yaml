- id: cairn-check
  name: Cairn's rules
  description: Applies the team's edit triggers to the staged lines. It needs the `cairn` command, connected.
  entry: cairn check --staged --min-trust approved
  language: system
  pass_filenames: false
  always_run: true
  verbose: true  # or a notice and a warning, which do not fail, would not be shown
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
