"""The states, reports and settings of a task."""

TASK_STATES = ("claimed", "ready", "waiting", "failed", "done")  # in the order of a list
OUTCOMES = ("done", "failed")
REPORTS = ("working", *OUTCOMES, "released")
SETTINGS = ("assignee", "priority", "depends_on", "due", "schedule", "branch")
MAX_DEPENDENCIES = 100

# Why a scheduled task does not run.
OBSTACLES = {
    "unapproved": "It runs once a maintainer has approved it, or, if it is personal, once its owner has confirmed it.",
    "unaccepted": "Someone else wrote this revision, so it runs once its creator has accepted it in the portal.",
    "creator_left": "Its creator can no longer write in its scope, so its runs are refused.",
    "blocked": "It runs once the tasks that it depends on are done.",
    "ended": "Its schedule has ended.",
}
