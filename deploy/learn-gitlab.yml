# Lists each week what reviewers keep saying. Add it to .gitlab-ci.yml, with a weekly pipeline schedule.
# It has not run on GitLab.
#
#   cairn admin agent create acme/web learner
#   cairn admin token create acme learner    # keep it as the masked variable CAIRN_TOKEN
#
# Set the variables CAIRN_URL (the MCP URL), PIP_SOURCE (git+URL of Cairn, at a tag) and GITLAB_TOKEN (masked, with the
# scope read_api). The log names your rules, and whoever can read the project's jobs can read it.
learn-from-reviews:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  variables:
    XDG_STATE_HOME: $CI_PROJECT_DIR/.state
  cache:  # without it, a run only takes longer
    key: cairn-learn
    paths: [.state/cairn/learn]
    when: always  # a spent rate limit keeps what was read
  script:
    - pip install "$PIP_SOURCE"
    - cairn learn --gitlab "$CI_PROJECT_PATH" --within 7d --markdown --scope acme/web > themes.md
    - cat themes.md
  artifacts:
    paths: [themes.md]
