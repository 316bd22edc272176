"""One run of a hook: what it knows, and what it has chosen to say.

Hooks for parallel calls do not wait for each other's requests. Each chooses its text first, and then locks the
conversation's log. If another hook wrote to the log meanwhile, it chooses again, from the answers that it already has.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from cairn_cli.hooks import client_formats, counts, rule_copy
from cairn_cli.hooks.conversation import Conversation, checksums, log_path
from cairn_cli.hooks.event import Event
from cairn_cli.hooks.place import Place, digest
from cairn_cli.output import Json, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cairn_cli.hooks.requests import Request

LOST = {
    "start": "no brief for this session",
    "prompt": "no recall for this prompt",
    "before": "no rule acted on this call",
    "file": "no rules for this file",
}

_MAX_LEFT_OUT = 50
_TIMEOUTS_BEFORE_REST = 3
_REST_S = 60
_SHARE_FOR_RENEWAL = 0.6  # of a hook's time, so that its other requests still have some


class Item:
    """A memory that was sent or left out.

    `grounds` is the reason that `cairn why` shows. It is kept on disk, so it must quote no command, output or code.
    """

    def __init__(self, memory: Json, grounds: str, text: str = "", key: str = "") -> None:
        self.memory, self.grounds = memory, grounds
        self.text = text  # what was sent of the memory
        self.key = key  # for memory_recall's `seen`

    def described(self) -> Json:
        return {name: self.memory.get(name) for name in ("id", "revision", "title")} | {"grounds": self.grounds}


class Choice:
    """Some text to send, and what to record about it in the conversation's log."""

    def __init__(
        self,
        text: str = "",
        sent: Sequence[Item] = (),
        left_out: Sequence[Item] = (),
        paths: Sequence[str] = (),
        notes: Json | None = None,
        scopes: Sequence[Json] | None = None,
    ) -> None:
        self.text, self.sent, self.left_out = text, sent, left_out
        self.paths = paths  # whose rules and docs have now been chosen
        self.notes = notes  # for the conversation's later choices
        self.scopes = scopes  # the caller's scopes, if the text lists them


def wording_of(rule: Json) -> str:
    """A digest of the title and body. It stays the same if a revision changes only what an agent is not shown."""
    return digest([rule["title"], rule["body"]])


def failure_line(lost: str, failure: Exception) -> str:
    return f"{lost}. {one_line(str(failure)) or type(failure).__name__}"


class Turn:
    def __init__(self, event: Event, place: Place, timeout_s: float) -> None:
        self.event, self.place, self.scope = event, place, place.scope
        self.deadline = time.monotonic() + timeout_s
        self._renewal_deadline = time.monotonic() + timeout_s * _SHARE_FOR_RENEWAL
        self.copy = rule_copy.RuleCopy(place.rules_path)
        self.failure = ""  # the last failure, as a line for the user
        self._conversation: Conversation | None = None
        self._requests: dict[tuple[str, str, int], Request] = {}
        self._renewal: Request | None = None
        self._step, self._asked = "", 0
        self._is_locked = self._has_timed_out = False
        self._start()

    def _start(self) -> None:
        self.room = client_formats.HOOK_CHARS
        self.texts: list[str] = []
        self.counts: list[counts.Count] = []
        self.refuses = self.must_be_noted = self.reloads_skills = False

    @property
    def conversation(self) -> Conversation:
        """Read on first use, since most hooks before a tool call never need it."""
        if not self._conversation:
            # A stopped call must pass when it is sent again, even where the client names no session.
            session = self.event.session or (self.place.root if self.event.moment == "before" else "")
            self._conversation = Conversation(log_path(session, self.event.agent))
        return self._conversation

    @cached_property
    def rules(self) -> list[Json]:
        return self.copy.rules

    def size(self, text: str) -> int:
        return client_formats.size_for(self.event.client, text)

    def _fail(self, lost: str, failure: Exception) -> None:
        self._has_timed_out |= isinstance(failure, TimeoutError)
        self.failure = failure_line(lost, failure)

    def _check_may_ask(self) -> None:
        """Raises after several timeouts in a row. Otherwise every tool call would wait for a server that hangs."""
        if self._is_locked:
            raise ConnectionError("A parallel hook is waiting for this one, so the server was not asked again.")
        timeouts, last_at = self.conversation.latest.get("timeouts", (0, 0))
        is_resting = timeouts >= _TIMEOUTS_BEFORE_REST and time.time() < last_at + _REST_S
        if is_resting and self.event.moment in ("file", "failure"):
            raise ConnectionError("The server keeps timing out, so hooks after tool calls skip it for a minute.")

    def ask(self, tool: str, /, **arguments: object) -> Json:
        """Raises if no answer comes in the hook's time."""
        from cairn_cli.hooks.requests import Request

        self._asked += 1
        if (key := (self._step, tool, self._asked)) not in self._requests:
            self._check_may_ask()
            self._requests[key] = Request(lambda server: server.call_once(tool, **arguments))
        answer: Json = self._requests[key].answer(self.deadline)
        return answer

    def renew(self) -> None:
        """Renews the local copy of the rules. It also starts sending the counts, and does not wait for that."""
        from cairn_cli.hooks.requests import Request

        if self._renewal or self._is_locked:
            return
        try:
            self._check_may_ask()
            self._renewal = Request(lambda server: rule_copy.renew(server, self.place))
            self._renewal.answer(self._renewal_deadline)
            Request(counts.send_pending)
        except Exception as failure:
            self._fail("the rules were not renewed", failure)
        self.copy = rule_copy.RuleCopy(self.place.rules_path)

    def choose(self, choose: Callable[..., Choice], *arguments: object, **facts: object) -> Choice | None:
        """Runs `choose` and adds its text. If it fails, this returns None, and the hook goes on without that text."""
        self._step, self._asked = choose.__name__, 0
        try:
            choice = choose(self, *arguments)
        except Exception as failure:
            self._fail(LOST.get(self.event.moment, "some text was not sent"), failure)
            return None
        self.take(choice, **facts)
        return choice

    def _sent(self, item: Item) -> Json:
        """The log's entry for a sent memory. A rule's entry also lets a later hook see that it has changed or ended."""
        memory, reach = item.memory, [self.place.account, self.scope]
        sent = item.described() | {"lines": checksums(item.text), "key": item.key}
        if (rule := self.copy.rule(memory["id"])) is not None:
            return sent | {
                "reach": reach,
                "wording": wording_of(rule) if rule["revision"] == memory["revision"] else "",
            }
        if rule_copy.is_rule(memory):  # the copy is behind, so only a later one can show that the rule has ended
            return sent | {"reach": reach, "wording": "", "uncopied_at": time.time()}
        return sent

    def take(self, choice: Choice, **facts: object) -> None:
        is_held = bool(choice.text) and not (self.event.takes_text or self.refuses)
        found = {
            "sent": list(map(self._sent, choice.sent)),
            "left_out": [item.described() for item in choice.left_out[:_MAX_LEFT_OUT]],
            "more_left_out": len(choice.left_out[_MAX_LEFT_OUT:]),
            "paths": list(choice.paths),
            "notes": choice.notes,
            "characters": len(choice.text),
            "held": is_held and choice.text,
        }
        self.conversation.note(**{name: value for name, value in (found | facts).items() if value})
        if is_held:
            self.room -= self.size(choice.text) + 2
        elif choice.text:
            self._say(choice.text, [item.memory["id"] for item in choice.sent])

    def _say(self, text: str, memory_ids: list[str]) -> None:
        self.texts.append(text)
        self.room -= self.size(text) + 2
        self.counts += [(memory_id, "sent", 1) for memory_id in dict.fromkeys(memory_ids)]

    def release_held(self) -> None:
        """Sends the text that an earlier hook held back because the client would have dropped it."""
        held = self.conversation.held
        if not self.event.takes_text:
            self.room -= sum(self.size(entry["held"]) + 2 for entry in held)
        elif held:
            for entry in held:
                self._say(entry["held"], [item["id"] for item in entry.get("sent", ())])
            self.conversation.note(released=True)

    def _output(self) -> str:
        from cairn_core.vocabulary import NOTICE

        event, text = self.event, "\n\n".join(self.texts)
        if NOTICE in text:  # once is enough, and it comes first
            text = f"{NOTICE}\n\n" + text.replace(f"{NOTICE}\n\n", "")
        if self.refuses:
            return json.dumps(client_formats.refusal(event.client, text))
        if event.client == "gemini" and event.moment == "subagent":
            return json.dumps(client_formats.longer_task(event.fields["tool_input"], text))
        answer = client_formats.context(event.client, event.name, text)
        if self.reloads_skills:
            answer["hookSpecificOutput"]["reloadSkills"] = True
        return json.dumps(answer)

    def _note_circumstances(self) -> None:
        conversation, place = self.conversation, [self.place.root, self.scope, self.place.account]
        if conversation.latest.get("place") != place:
            conversation.note(place=place, client=self.event.client, subagent=self.event.agent or None)
        timeouts, _ = conversation.latest.get("timeouts", (0, 0))
        if self._has_timed_out:
            conversation.note(timeouts=[timeouts + 1, time.time()])
        elif timeouts and (self._requests or self._renewal):
            conversation.note(timeouts=[0, 0])
        conversation.note(failure=self.failure or None)

    def run(self, act: Callable[[Turn], None]) -> None:
        """Chooses the text, prints it, and only then records it as sent."""
        act(self)
        if not (conversation := self._conversation):
            return
        try:
            if conversation.lock():
                self._is_locked = True
                self._start()
                act(self)
            self._note_circumstances()
            about = {"at": round(time.time(), 3), "moment": self.event.moment}
            if self.must_be_noted and not conversation.save(**about):
                raise OSError("The conversation's log cannot be saved, so a stopped call could never be sent again.")
            if self.texts or self.reloads_skills:
                print(self._output(), flush=True)
            if not self.must_be_noted:
                conversation.save(**about)
        finally:
            conversation.close()
        counts.add(self.place.account, self.counts)
        if self._renewal and self._renewal.is_alive():
            rule_copy.renew_in_background(self.place)
