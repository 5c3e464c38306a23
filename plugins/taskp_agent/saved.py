"""A step's conversation in the run's private checkpoint, from which a resume continues it."""

from __future__ import annotations

from copy import deepcopy
from typing import Literal

from taskp import JSON, Run, StepCall, digest
from taskp_agent.conversation import Conversation
from taskp_history import keep_private, kept_private

PLUGIN = "agent"
ANSWER = "agent-answer"
State = Literal["working", "waiting", "over"]
"""`waiting`: it stopped for an approval. `over`: it came to an end, good or bad."""


class SavedConversation:
    """Each entry has the fields that changed, and the messages after the first `kept`."""

    def __init__(self, call: StepCall) -> None:
        self._run, self._index = call.run, call.index
        self._fields: dict[str, JSON] = {}
        self._messages: list[JSON] = []
        # An undo stands in for its step, whose conversation is not its own.
        for entry in () if call.run.undoing else kept_private(call.run, call.index, PLUGIN):
            self._apply(entry)
        # As planned: the output of a skill's inline commands may differ in each attempt.
        template, values = call.run.plan[call.index].template, call.run.values
        used = [values[n].text for n in template.names if n in values and not values[n].secret]
        self._source = digest(repr([template.text or template.code, call.run.skill.preamble, used]))

    @property
    def state(self) -> State | None:
        """How the earlier attempt ended, if there was one."""
        return self._fields.get("state")

    @property
    def is_current(self) -> bool:
        """Whether the step's text and its values are still those that the model was given."""
        return self._fields.get("source") == self._source

    def restore(self) -> Conversation:
        """The conversation as it was last saved."""
        fields = {k: v for k, v in self._fields.items() if k not in ("state", "source")}
        return Conversation(deepcopy(fields | {"messages": self._messages}))

    def save(self, conversation: Conversation, state: State = "working") -> None:
        """Append what has changed since the last call."""
        if self._run.undoing:
            return
        fields = conversation.data | {"state": state, "source": self._source}
        messages = fields.pop("messages")
        pairs = zip(self._messages, messages, strict=False)
        shared = min(len(self._messages), len(messages))
        kept = next((at for at, (old, new) in enumerate(pairs) if old != new), shared)
        changed = {k: v for k, v in fields.items() if k not in self._fields or self._fields[k] != v}
        entry = deepcopy({"fields": changed, "kept": kept, "messages": messages[kept:]})
        self._apply(entry)
        keep_private(self._run, self._index, PLUGIN, entry, lasting=True)

    def _apply(self, entry: JSON) -> None:
        self._fields |= entry["fields"]
        self._messages[entry["kept"] :] = entry["messages"]


def keep_answer(call: StepCall, answer: JSON) -> None:
    """Make a step's parsed answer the run's, in later attempts too."""
    call.run.extra["answer"] = answer
    if not call.run.undoing:
        keep_private(call.run, call.index, ANSWER, answer)


def restore_answer(run: Run) -> None:
    """Take the answer of the last agent step that an earlier attempt finished."""
    for index, done in sorted(run.results.items()):
        if done.status == "success" and (answers := kept_private(run, index, ANSWER)):
            run.extra["answer"] = answers[-1]
