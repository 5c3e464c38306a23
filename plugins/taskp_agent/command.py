"""`taskp models`: the providers, which of them have a key, and the default model."""

from __future__ import annotations

import click

from taskp import JSON, MASK, TaskpError, Workspace
from taskp.cli import STDERR, harmless, paragraph, print_json, say, show, table
from taskp_agent.models import default_model, find_route, is_variable, provider_names


@click.command("models")
@click.option("--json", is_flag=True, help="Print a JSON object.")
@click.pass_obj
def models(workspace: Workspace, json: bool) -> None:
    """List the providers, their API key status and the default model. No provider is contacted."""
    entries = [_entry(workspace, name) for name in provider_names(workspace)]
    try:
        default, fault = str(default_model(workspace)), None
    except TaskpError as error:
        default, fault = None, error
    if json:
        print_json({"default": default, "providers": entries})
        return
    rows = [[e["name"], _key(e), e["default_model"] or "-", e["base_url"] or "-"] for e in entries]
    headings = ["PROVIDER", "KEY", "DEFAULT MODEL", "BASE URL"]
    show(table([headings, *rows], header=True, optional=(3, 2)))
    show(harmless(f"\ndefault: {default or 'none'}"))
    if fault:
        say(paragraph(f"{fault.message}: {fault.hint}", None, STDERR))


def _entry(workspace: Workspace, name: str) -> dict[str, JSON]:
    route = find_route(workspace, name)
    variable, url = route.key_variable(workspace), route.provider.base_url
    if url and "@" in url:
        url = f"{url.partition('//')[0]}//{url.rpartition('@')[2]}"
    wanted = (text if is_variable(text) else MASK for text in route.provider.key_env)
    return {
        "name": name,
        "key_env": variable or next(wanted, None),
        "has_key": variable is not None,
        "default_model": route.provider.default_model,
        "base_url": url,
    }


def _key(entry: JSON) -> str:
    if not entry["key_env"]:
        return "needs none"
    return f"{entry['key_env']} ({'set' if entry['has_key'] else 'not set'})"
