"""`taskp plugins`: each plugin, its state and what it offers."""

from __future__ import annotations

from collections.abc import Iterator

import click

from taskp.cli.console import print_json, say, show, table
from taskp.errors import ExitCode, TaskpError, did_you_mean
from taskp.offers import Offer
from taskp.records import JSON
from taskp.references import Lazy
from taskp.registry import Plugin, Registry
from taskp.workspace import Workspace


@click.command("plugins")
@click.option(
    "--check", is_flag=True, help="Load every lazy reference and look for misspelt hooks."
)
@click.option("--json", is_flag=True, help="Print a JSON array.")
@click.pass_obj
def plugins(workspace: Workspace, check: bool, json: bool) -> int:
    """Show each plugin, its state and what it offers. With --check, a fault exits 4."""
    registry = workspace.plugins
    specs = {name: hook.spec for name, hook in vars(registry.manager.hook).items() if hook.spec}
    registrations = [n for n, spec in specs.items() if not spec.argnames and n != "taskp_hookspecs"]
    offers = [pair for hook in registrations for pair in registry.offers(hook)]
    entries: list[JSON] = []
    for plugin in registry.plugins:
        own = [offer for name, offer in offers if name == plugin.name and not plugin.error]
        by_kind: dict[str, list[str]] = {}
        for offer in own:
            by_kind.setdefault(offer.kind, []).append(offer.name)
        hooks = [hook for hook in _hooks(registry, plugin) if hook not in registrations]
        faults = [plugin.error] if plugin.error else []
        faults += _faults(registry, plugin, own, list(specs)) if check else []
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
        show(table([[str(e["name"]), str(e["state"]), _summary(e)] for e in entries], cut=False))
    faulty = [f"{entry['name']}: {fault}" for entry in entries for fault in entry["errors"]]
    if check and not json:
        say("\n".join(f"error: {fault}" for fault in faulty) or f"{len(entries)} plugins, no fault")
    return ExitCode.CONFIG if check and faulty else 0


def _hooks(registry: Registry, plugin: Plugin) -> list[str]:
    callers = registry.manager.get_hookcallers(plugin.module) if plugin.state == "active" else None
    return sorted({caller.name for caller in callers or ()})


def _summary(entry: JSON) -> str:
    errors, offers, hooks = entry["errors"], entry["offers"], entry["hooks"]
    parts = [f"{kind}: {', '.join(names)}" for kind, names in offers.items()]
    parts += [f"hooks: {', '.join(h.removeprefix('taskp_') for h in hooks)}"] if hooks else []
    return "; ".join(errors or parts)


def _faults(
    registry: Registry, plugin: Plugin, offers: list[Offer], known: list[str]
) -> Iterator[str]:
    if plugin.state != "active":
        return
    hooks = _hooks(registry, plugin)
    for hook in hooks:
        found = getattr(registry.manager.hook, hook).get_hookimpls()
        if hook not in known and not all(
            f.optionalhook for f in found if f.plugin is plugin.module
        ):
            near = did_you_mean(hook, known) or "see the hook reference."
            yield f"there is no hook {hook}; {near}"
    for name in dir(plugin.module):
        if name in known and name not in hooks and callable(getattr(plugin.module, name)):
            yield f"{name} lacks the @hookimpl decorator"
    for offer in offers:
        for reference in vars(offer).values():
            if isinstance(reference, Lazy):
                try:
                    reference.load()
                except TaskpError as error:
                    yield f"{offer.kind} {offer.name}: {error.message}"
