"""A company's model gateway: the provider `gateway`, and a policy for what runs may do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from taskp import Approval, ConfigKey, Provider, Verdict, hookimpl, lazy

if TYPE_CHECKING:
    from taskp import Run

_RULES = {
    "deny_tools": ("Tools that no model may call; * is a wildcard.", '["fetch"]'),
    "ask_tools": ("Tools whose every call needs approval.", '["write", "edit"]'),
    "deny_commands": ("Words that no command may hold.", '["kubectl delete"]'),
    "ask_commands": ("Words that make a command need approval.", '["git push"]'),
}


@hookimpl
def taskp_providers() -> Iterator[Provider]:
    yield Provider(name="gateway", stream=lazy("taskp_gateway.provider:stream"))


@hookimpl
def taskp_settings() -> Iterator[ConfigKey]:
    yield ConfigKey(
        name="gateway.url",
        type=str,
        description="Where the gateway's Chat Completions API is.",
        example='"https://llm.example.com/v1"',
        needs_trust=True,
    )
    yield ConfigKey(
        name="gateway.token_command",
        type=list[str],
        description="A program that prints a token for the gateway, and its arguments.",
        example='["corp-login", "token"]',
        needs_trust=True,
    )
    yield ConfigKey(
        name="gateway.token_seconds",
        type=lazy("taskp.validation:Positive"),
        default=300,
        description="How long a token is used if its command does not say.",
        example="300",
        user_only=True,
    )
    for name, (description, example) in _RULES.items():
        yield ConfigKey(
            name=f"gateway.policy.{name}", type=list[str], description=description, example=example
        )


@hookimpl
def taskp_approve(run: Run, approval: Approval) -> Verdict | None:
    from taskp_gateway.policy import judge

    return judge(run.workspace, approval)
