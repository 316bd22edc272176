"""Tasks and claims, as small as they can be said. It stands on the reference model's grants, and on no code of Cairn's."""

from dataclasses import dataclass, field

from tests.support.reference_model import Model, require


@dataclass(eq=False)
class Task:
    scope: str
    priority: int
    assignee: str
    needs: list
    id: str = ""
    revision: int = 1
    outcome: str = ""
    is_active: bool = True
    claim: object = None
    notes: list = field(default_factory=list)

    @property
    def state(self):
        if self.outcome or not self.is_active:
            return self.outcome or None
        return "claimed" if self.claim else "ready" if all(t.outcome == "done" for t in self.needs) else "waiting"

    def leads_to(self, other):
        return self is other or any(needed.leads_to(other) for needed in self.needs)


@dataclass(eq=False)
class Claim:
    task: Task
    holder: str
    id: str = ""


@dataclass
class TaskModel(Model):
    tasks: list = field(default_factory=list)
    claims: list = field(default_factory=list)

    def seen(self, user, tasks):
        return [task for task in tasks if self.role(user, task.scope)]

    def add(self, user, task):
        self._require_writer(user, task.scope, hidden="invalid_destination")
        require(self.seen(user, task.needs) == task.needs, "invalid_argument")
        require(not task.assignee or self.role(task.assignee, task.scope), "invalid_argument")
        self.tasks.append(task)

    def depend(self, user, task, needed):
        """It replaces the dependencies that the user sees."""
        self._require_writer(user, task.scope)
        require(task.is_active, "invalid_state")
        if task.needs != [needed]:
            require(
                needed in task.needs or (self.seen(user, [needed]) and not needed.leads_to(task)), "invalid_argument"
            )
            task.needs = [needed, *(t for t in task.needs if t is not needed and not self.seen(user, [t]))]
            task.revision += 1

    def take(self, user, wanted):
        if wanted:
            self._require_writer(user, wanted.scope)
        ready = [
            task
            for task in ([wanted] if wanted else self.tasks)
            if task.state == "ready"
            and task.assignee in ("", user)
            and self.role(user, task.scope) not in (None, "reader")
        ]
        if task := min(ready, key=lambda task: (task.priority, not task.assignee), default=None):
            task.claim = Claim(task, user)
            self.claims.append(task.claim)
        return task

    def tell(self, user, claim, state, note):
        require(claim.holder == user, "not_found")
        self._require_writer(user, (task := claim.task).scope)
        require(task.claim is claim, "conflict")
        task.notes.append(note)
        if state != "working":
            task.claim, task.outcome = None, state.replace("released", "")

    def reopen(self, user, task):
        self._require_writer(user, task.scope)
        require(task.is_active and not task.claim, "invalid_state")
        task.outcome = ""

    def end(self, user, task):
        self._require_writer(user, task.scope)
        task.is_active, task.claim = False, None
