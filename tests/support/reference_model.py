"""Cairn's scopes, grants and lifecycle, as small as they can be said. It shares no code with the product.

A method makes its change, or raises Expected with the error that Cairn must give.
"""

from dataclasses import dataclass, field

ROLES = [None, "reader", "writer", "maintainer"]


class Expected(Exception):
    pass


def require(condition, error):
    if not condition:
        raise Expected(error)


def is_within(scope, ancestor):
    return f"{scope}/".startswith(f"{ancestor}/")


@dataclass(eq=False)
class Memory:
    scope: str  # a path, or ~name for a personal scope
    bodies: list
    id: str = ""
    status: str = "active"
    head: int = 1
    approved: int = 0
    ever_approved: set = field(default_factory=set)
    superseded_by: object = None
    authors: list = field(default_factory=list)  # by revision
    confirmations: set = field(default_factory=set)  # of (revision, user)

    @property
    def latest(self):
        return len(self.bodies)

    @property
    def served(self):
        return self.approved or self.head

    def shown(self, revision):
        trust = "approved" if revision in self.ever_approved else "unverified"
        return revision, self.bodies[revision - 1], trust, self.status

    def approve(self, revision):
        self.approved = revision
        self.ever_approved.add(revision)


@dataclass(eq=False)
class Review:
    memory: Memory
    action: str
    revision: int
    successor: Memory = None
    state: str = "open"
    approves: int = 0  # the revision of the successor
    url: str = ""
    decided_by: str = ""


@dataclass
class Model:
    grants: dict = field(default_factory=dict)  # (user, scope): (role, cascades)
    memories: list = field(default_factory=list)
    reviews: list = field(default_factory=list)
    clashes: list = field(default_factory=list)  # each maps two memories to their revisions
    owed: list = field(default_factory=list)  # reviews whose requests must go on

    def role(self, user, scope):
        if scope.startswith("~"):
            return "writer" if scope == f"~{user}" else None
        held = [None]
        for (holder, granted), (role, cascades) in self.grants.items():
            if holder == user and (granted == scope or (cascades and is_within(scope, granted))):
                held.append(role)
            elif holder == user and is_within(granted, scope):
                held.append("reader")
        return max(held, key=ROLES.index)

    def visible(self, user):
        return [memory for memory in self.memories if self.role(user, memory.scope)]

    def _require_writer(self, user, scope, hidden="not_found"):
        require(self.role(user, scope), hidden)
        require(self.role(user, scope) != "reader", "forbidden")

    def _waiting(self, memory):
        """Its own open review, before a proposed replacement of it."""
        found = [r for r in self.reviews if r.state == "open" and r.memory is memory]
        return min(found, key=lambda review: bool(review.successor), default=None)

    def _proposal(self, memory):
        return next((r for r in self.reviews if r.state == "open" and r.successor is memory), None)

    def _void(self, memory):
        for review in self.reviews:
            if review.state == "open" and memory in (review.memory, review.successor):
                review.state = "void"
                self.owed.append(review)

    def _end(self, memory, status, successor=None):
        self._void(memory)
        memory.status, memory.superseded_by = status, successor

    def _open(self, memory, action, revision, successor=None):
        waiting = self._waiting(memory)
        if waiting is None:
            self.reviews.append(waiting := Review(memory, action, revision, successor))
        require((waiting.action, waiting.successor) == (action, successor), "invalid_state")
        return waiting

    def _reopen(self, memory, action, successor=None):
        """False while another review has its place."""
        for r in self.reviews:
            if r.state == "open" and r.memory is memory and bool(r.successor) == bool(successor):
                return (r.action, r.successor) == (action, successor)
        self.reviews.append(Review(memory, action, memory.head if action == "approve" else memory.served, successor))
        return True

    def _carry(self):
        """Each pending edit gets a review, and each voided request moves on, waits or ends."""
        for memory in self.memories:
            if memory.status == "active" and 0 < memory.approved < memory.head:
                self._reopen(memory, "approve")
        owed, self.owed = sorted(self.owed, key=lambda review: review.action != "approve"), []
        for review in owed:
            memory, successor = review.memory, review.successor
            if review.action == "restore" or (successor and successor.status != "active"):
                continue
            if memory.status != "active":
                if successor and not successor.approved and not self._proposal(successor):
                    self._reopen(successor, "approve")
            elif (review.action, memory.approved) in (("approve", memory.head), ("promote", 0)):
                continue
            elif not self._reopen(memory, review.action, successor):
                self.owed.append(review)

    def create(self, user, scope, body):
        self._require_writer(user, scope, "invalid_destination")
        self.memories.append(Memory(scope, [body], authors=[user]))

    def edit(self, user, memory, expected, body):
        self._require_writer(user, memory.scope)
        require(memory.status in ("active", "rejected"), "invalid_state")
        require(expected == memory.latest, "conflict")
        if memory.status == "rejected":
            self.owed += [
                r for r in self.reviews if (r.state, r.successor, r.approves) == ("rejected", memory, memory.head)
            ]
        self._void(memory)
        memory.bodies.append(body)
        memory.authors.append(user)
        memory.head, memory.status = memory.latest, "active"
        self._carry()
        own = self._waiting(memory)
        return own if own and own.action == "approve" else self._proposal(memory)

    def ask(self, user, memory, revision):
        self._require_writer(user, memory.scope)
        require(memory.status == "active" and not memory.scope.startswith("~"), "invalid_state")
        require(revision == memory.latest or (not memory.approved and revision == memory.head), "conflict")
        require(revision == memory.head, "invalid_state")
        if revision == memory.approved:
            by_review = [
                r for r in self.reviews if r.state == "approved" and r.successor is memory and revision == r.approves
            ]
            by_review += [
                r
                for r in self.reviews
                if (r.state, r.action, r.memory, r.revision) == ("approved", "approve", memory, revision)
            ]
            require(by_review, "invalid_state")
            return None
        own, proposal = self._waiting(memory), self._proposal(memory)
        if proposal and not (own and own.action == "approve") and revision == memory.served:
            return proposal
        return self._open(memory, "approve", revision)

    def retire(self, user, memory, expected):
        self._require_writer(user, memory.scope)
        if (memory.status, memory.latest) == ("retired", expected):
            return None
        require(memory.status == "active", "invalid_state")
        require(expected == memory.latest, "conflict")
        if memory.approved:
            return self._open(memory, "retire", memory.served)
        self._end(memory, "retired")
        return self._carry()

    def ask_restore(self, user, memory, expected):
        self._require_writer(user, memory.scope)
        require(memory.status in ("active", "retired", "superseded"), "invalid_state")
        require(expected == memory.latest, "conflict")
        if memory.status == "active" or memory.scope.startswith("~"):
            memory.status, memory.superseded_by = "active", None
            return None
        return self._open(memory, "restore", memory.served)

    def confirm(self, user, memory):
        require(self.role(user, memory.scope), "not_found")
        require(memory.status == "active", "invalid_state")
        if memory.authors[memory.served - 1] != user:
            memory.confirmations.add((memory.served, user))

    def report(self, user, memory, other):
        for end in (memory, other):
            require(self.role(user, end.scope), "not_found")
            require(end.status == "active", "invalid_state")
        require(other is not memory, "invalid_argument")
        self.clashes.append({memory: memory.served, other: other.served})

    def linked(self, user, memory):
        """The memories that the user is told contradict this one. No maintainer confirms a clash here."""
        if memory.approved:
            return set()
        standing = [clash for clash in self.clashes if all(end.served == number for end, number in clash.items())]
        others = {end for clash in standing if memory in clash for end in clash} - {memory}
        return {other for other in others if other.status == "active" and self.role(user, other.scope)}

    def signals(self, user, memory):
        others = self.linked(user, memory)
        confirmed = sum(revision == memory.served for revision, _ in memory.confirmations)
        return min(len(others), 3) if memory.status == "active" else 0, confirmed

    def keep(self, memory, verb):
        """What a maintainer does without a review."""
        if verb == "withdraw":
            self._void(memory)
            memory.ever_approved.discard(memory.approved)
            memory.approved = 0
        else:
            self._end(memory, "active" if verb == "restore" else "retired")
        self._carry()

    def supersede(self, user, memory, expected, body):
        self._require_writer(user, memory.scope)
        require(memory.status == "active", "invalid_state")
        require(expected == memory.latest, "conflict")
        successor = Memory(memory.scope, [body], authors=[user])
        review = (
            self._open(memory, "supersede", memory.served, successor)
            if memory.approved
            else self._end(memory, "superseded", successor)
        )
        self.memories.append(successor)
        self._carry()
        return review

    def promote(self, user, memory):
        self._require_writer(user, memory.scope)
        require(not memory.scope.startswith("~"), "invalid_argument")
        if memory.status == "promoted":
            return None
        require(memory.status == "active" and "/" in memory.scope and memory.approved == memory.head, "invalid_state")
        return self._open(memory, "promote", memory.head)

    def decide(self, user, review, state):
        """Its errors are the portal's statuses."""
        memory = review.memory
        deciding = memory.scope.rpartition("/")[0] if review.action == "promote" else memory.scope
        require(self.role(user, memory.scope) or self.role(user, deciding) == "maintainer", 404)
        require(self.role(user, deciding) == "maintainer", 403)
        if (review.state, review.decided_by) == (state, user):
            return
        require(review.state == "open", 409)
        review.decided_by = user
        review.state, successor = state, review.successor
        review.approves = successor and successor.served
        if state == "rejected":
            self._reject(memory if review.action == "approve" else successor, review.action == "approve")
        elif review.action == "restore":
            self._end(memory, "active")
        elif review.action == "approve":
            self._approve(memory)
        else:
            status = {"retire": "retired", "supersede": "superseded", "promote": "promoted"}[review.action]
            self._end(memory, status, successor)
            if successor and not successor.approved:
                self._approve(successor)
            if review.action == "promote":
                self._copy_up(deciding, memory.bodies[review.revision - 1], memory.authors[review.revision - 1])
        self._carry()

    def _copy_up(self, scope, body, author):
        twins = [m for m in self.memories if (m.scope, m.status, m.bodies[m.served - 1]) == (scope, "active", body)]
        if not twins:
            self.memories.append(Memory(scope, [body], approved=1, ever_approved={1}, authors=[author]))
        elif not any(twin.approved for twin in twins):
            self._approve(twins[0])

    def _approve(self, memory):
        for review in self.reviews:
            is_stale = review.successor is memory and memory.served != memory.head
            if review.state == "open" and (is_stale or (review.memory is memory and review.action == "approve")):
                review.state = "void"
                self.owed.append(review)
        memory.approve(memory.head)

    def _reject(self, refused, is_its_own_review):
        if refused and not refused.approved:
            self._end(refused, "rejected")
            for replaced in self.memories:
                if replaced.superseded_by is refused and not replaced.approved:
                    self._end(replaced, "active")
                    self.reviews.append(
                        Review(replaced, "supersede", replaced.served, refused, "rejected", refused.head)
                    )
        elif refused and is_its_own_review:
            refused.head = refused.approved
