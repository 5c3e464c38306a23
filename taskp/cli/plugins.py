"""`taskp plugins`: each plugin, its state and what it offers."""

from __future__ import annotations

from contextlib import suppress

import click

from taskp import hookspecs
from taskp.cli.console import paint_problem, print_json, say, show, write_error
from taskp.cli.layout import Cell, table
from taskp.errors import ExitCode
from taskp.plugin.manager import Plugin, Registry
from taskp.plugin.types import Offer
from taskp.project.workspace import Workspace
from taskp.records import JSON


@click.command("plugins")
@click.option(
    "--check",
    is_flag=True,
    help="Load every lazy reference, and look for misspelled hooks and names offered twice.",
)
@click.option("--json", is_flag=True, help="Print a JSON array.")
@click.pass_obj
def plugins(workspace: Workspace, check: bool, json: bool) -> int:
    """Show each plugin, its state and what it offers. With --check, an error exits 4."""
    registry = workspace.plugins
    specs = {name: hook.spec for name, hook in vars(registry.manager.hook).items() if hook.spec}
    registrations = [n for n, spec in specs.items() if not spec.argnames and n != "taskp_hookspecs"]
    offers = [pair for hook in registrations for pair in _offers(registry, hook)]
    offers = [pair for pair in offers if registry.manager.has_plugin(pair[0])]
    entries: list[JSON] = []
    for plugin in registry.plugins:
        own = [offer for name, offer in offers if name == plugin.name]
        by_kind: dict[str, list[str]] = {}
        for offer in own:
            by_kind.setdefault(offer.kind, []).append(offer.name)
        hooks = [hook for hook in _hooks(registry, plugin) if hook not in registrations]
        faults = [plugin.error] if plugin.error else []
        if check and plugin.state == "active":
            from taskp.cli.plugin_checks import plugin_faults

            faults += plugin_faults(workspace, plugin, own, specs)
        entries.append(
            {
                "name": plugin.name,
                "state": plugin.state,
                "distribution": plugin.distribution,
                "version": plugin.version,
                "offers": by_kind,
                "hooks": hooks,
                "errors": faults,
            }
        )
    if json:
        print_json(entries)
    elif not check:
        show(table([_row(entry) for entry in entries], cut=False))
    faulty = [f"{entry['name']}: {fault}" for entry in entries for fault in entry["errors"]]
    if check and not json:
        for fault in faulty:
            write_error(f"{paint_problem(f'error: {fault}')}\n".encode(errors="replace"))
        if not faulty:
            say(f"{len(entries)} plugins, no errors", "green")
    return ExitCode.CONFIG if check and faulty else 0


def _offers(registry: Registry, hook: str) -> list[tuple[str, Offer]]:
    if hasattr(hookspecs, hook):
        return list(registry.offers(hook))
    # A plugin's own hook may yield anything, which is not an error in its implementers.
    found: list[tuple[str, Offer]] = []
    for name, items in registry.call(hook, lambda *_: None):
        with suppress(TypeError):
            found += [(name, item) for item in items if getattr(item, "hook", None) == hook]
    return found


def _hooks(registry: Registry, plugin: Plugin) -> list[str]:
    callers = registry.manager.get_hookcallers(plugin.module) if plugin.state == "active" else None
    return sorted({caller.name for caller in callers or ()})


def _row(entry: JSON) -> list[Cell]:
    errors, offers, hooks = entry["errors"], entry["offers"], entry["hooks"]
    parts = [f"{kind}: {', '.join(names)}" for kind, names in offers.items()]
    parts += [f"hooks: {', '.join(h.removeprefix('taskp_') for h in hooks)}"] if hooks else []
    colour = "red" if errors else "green" if entry["state"] == "active" else "dim"
    return [(entry["name"], "bold cyan"), (entry["state"], colour), "; ".join(errors or parts)]
