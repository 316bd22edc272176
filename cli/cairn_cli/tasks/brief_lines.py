"""The brief's lines about tasks. They leave out the title of a teammate's unreviewed task."""

from cairn_cli.output import Json, counted, quoted


def _name(task: Json) -> str:
    return f"{quoted(task['title'])} [{task['trust']}; id {task['id']}]" if "title" in task else f"task {task['id']}"


def _waiting_line(task: Json) -> str:
    whose = "Assigned to you" if task.get("is_assigned") else "Ready for anyone"
    return f"- {whose}{', after other tasks' if task['task_state'] == 'waiting' else ''}: {_name(task)}"


def task_lines(brief: Json) -> list[str]:
    tasks = brief.get("tasks", {})
    lines = [
        f"- You hold {_name(task)} until {task['expires_at'][:16]}Z, as claim {task['claim']}"
        for task in tasks.get("held", [])
    ]
    lines += map(_waiting_line, tasks.get("waiting", []))
    if unreviewed := tasks.get("unreviewed"):
        yours = f", {unreviewed['assigned']} assigned to you" if "assigned" in unreviewed else ""
        ids = f": {', '.join(unreviewed['ids'])}" if unreviewed["ids"] else ""
        lines.append(f"- {counted(unreviewed['count'], 'unreviewed task')} by others{yours}{ids}")
    left_out = [f"{tasks[f'{name}_omitted']} {name}" for name in ("held", "waiting") if f"{name}_omitted" in tasks]
    if left_out := left_out + ["more that were not counted"] * ("has_more" in tasks):
        lines.append(f"- Also {', and '.join(left_out)}. memory_list has all, as kind task.")
    return lines
