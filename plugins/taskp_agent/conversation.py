"""What a model has been sent and has answered, as plain JSON that is only ever appended to."""

from __future__ import annotations

import json
from collections.abc import Sequence

from taskp import JSON

BYTES_PER_TOKEN = 3.5
IMAGE_BYTES = 6000


class Conversation:
    """`Conversation(data)` restores one exactly from its `data`, also after a trip through JSON.

    Providers sign and cache the system prompt, the tools and every message up to the model's last
    turn, so none of those may change. Only the `unread` messages after that turn still can.
    """

    def __init__(self, data: dict[str, JSON]) -> None:
        self.data = data
        """Everything: `system`, `shared_prefix`, `tools`, `tool_prompts`, `task`, `messages`,
        `calls` (how many have results), `images` (from those, not yet in a message) and the
        latest `answer`."""
        self._fixed_bytes = size(data["system"]) + size(json.dumps(data["tools"]))
        self._bytes = self._fixed_bytes + sum(map(message_size, self.messages))

    @classmethod
    def start(
        cls, shared: str, tool_prompts: Sequence[str], facts: str, tools: Sequence[JSON]
    ) -> Conversation:
        """An empty one. Its system prompt has `shared`, which is the same in every run, first."""
        return cls(
            {
                "system": "\n\n".join(filter(None, [shared, *tool_prompts, facts])),
                "shared_prefix": len(shared),
                "tools": list(tools),
                "tool_prompts": list(tool_prompts),
                "task": None,
                "messages": [],
                "calls": 0,
                "images": [],
                "answer": "",
            }
        )

    @property
    def messages(self) -> list[JSON]:
        """Those that follow the system prompt, in Chat Completions form."""
        messages: list[JSON] = self.data["messages"]
        return messages

    @property
    def system(self) -> JSON:
        """The system prompt as a message."""
        return {"role": "system", "content": self.data["system"]}

    @property
    def tokens(self) -> float:
        """An estimate of the next request's size."""
        return self._bytes / BYTES_PER_TOKEN

    @property
    def base_tokens(self) -> float:
        """The part of `tokens` that a new conversation would have too."""
        return (self._fixed_bytes + message_size(self.data["task"])) / BYTES_PER_TOKEN

    @property
    def read(self) -> int:
        """How many messages there are up to and including the model's last turn."""
        positions = range(len(self.messages), 0, -1)
        return next((at for at in positions if self.messages[at - 1]["role"] == "assistant"), 0)

    @property
    def unread(self) -> list[JSON]:
        """The messages after the model's last turn."""
        return self.messages[self.read :]

    @property
    def pending_calls(self) -> list[JSON]:
        """The calls of the model's last turn that have no result yet."""
        calls = self.messages[read - 1].get("tool_calls", ()) if (read := self.read) else ()
        answered = {message.get("tool_call_id") for message in self.unread}
        return [call for call in calls if call["id"] not in answered]

    def add(self, message: JSON) -> None:
        """Append a message. The first one is the task."""
        self.data["task"] = self.data["task"] or message
        self.data["calls"] += message["role"] == "tool"
        self.messages.append(message)
        self._bytes += message_size(message)

    def replace_unread(self, messages: Sequence[JSON]) -> None:
        """Put these in the place of the messages that the model has not answered yet."""
        self._bytes += sum(map(message_size, messages)) - sum(map(message_size, self.unread))
        self.messages[self.read :] = messages

    def update_tool_prompts(self, prompts: Sequence[str]) -> None:
        """Append those that have changed, such as TODO.md, to the last unread message.

        They get no message of their own, since some servers refuse a user message after a result.
        """
        if changed := [text for text in prompts if text and text not in self.data["tool_prompts"]]:
            *others, last = self.unread
            note = "\n\n".join(["[taskp: this replaces its earlier version.]", *changed])
            self.replace_unread([*others, with_text(last, note)])
        self.data["tool_prompts"] = list(prompts)

    def restart(self, progress: str) -> None:
        """Become a new conversation, which has the task and then `progress` as its one message."""
        self.data["messages"] = [with_text(self.data["task"], progress)]
        self._bytes = self._fixed_bytes + message_size(self.messages[0])
        # Updates went with the old messages, so only what the system prompt has is still known.
        prompts = self.data["tool_prompts"]
        self.data["tool_prompts"] = [text for text in prompts if text in self.data["system"]]


def with_text(message: JSON, text: str) -> JSON:
    """A copy of the message with one more paragraph."""
    if isinstance(content := message["content"], str):
        return message | {"content": f"{content.rstrip()}\n\n{text}"}
    return message | {"content": [*content, {"type": "text", "text": text}]}


def size(text: str) -> int:
    """Bytes predict tokens across languages better than characters do."""
    return len(text.encode(errors="replace"))


def message_size(message: JSON) -> int:
    """About how many bytes of text a message is worth."""
    if isinstance(content := message["content"], list):
        return sum(size(part["text"]) if "text" in part else IMAGE_BYTES for part in content)
    arguments = (call["function"]["arguments"] for call in message.get("tool_calls", ()))
    return 20 + sum(map(size, [content, message.get("reasoning_content", ""), *arguments]))
