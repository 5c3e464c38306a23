"""Apps as listings and skills."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from taskp import (
    JSON,
    ExitCode,
    Input,
    Listing,
    Place,
    Problem,
    Skill,
    SkillSource,
    did_you_mean,
)
from taskp_toolkit import NAME
from taskp_toolkit.levels import App, Toolkit
from taskp_toolkit.refusal import refusal


def find_apps(toolkit: Toolkit, name: str | None) -> Iterator[Listing]:
    """The enabled apps, or the one called `name`; and what keeps one from being found."""
    yield from _unreadable(toolkit, name)
    scripts = _scripts(toolkit, name)
    enabled = toolkit.enabled.keys() | scripts.keys()
    for called in enabled if name is None else enabled & {name}:
        if apps := toolkit.definitions(called):
            # A server is listed by the MCP client, and hides the apps that it replaces.
            shown = takewhile(lambda app: not app.is_server, apps)
            yield from (listing_of(toolkit, app) for app in shown)
        elif called in scripts:
            yield from scripts[called]
        elif not _is_found_elsewhere(toolkit, called):
            yield _undefined(toolkit, called)
    if name is not None and name not in enabled:
        yield from _not_enabled(toolkit, name)


def listing_of(toolkit: Toolkit, app: App) -> Listing:
    """An app that is not an MCP server, enabled or not. A run says what it has to ignore."""
    listing = _listing(toolkit, app)

    def load(running: bool) -> Skill:
        if running and not listing.error:
            for problem in app.details["problems"]:
                toolkit.workspace.warn(str(Problem.from_json(problem)))
        return listing.load(running)

    return replace(listing, load=load) if app.details["problems"] else listing


def _listing(toolkit: Toolkit, app: App) -> Listing:
    level, details, problems = app.level, app.details, app.problems
    if any(problem.severity == "error" for problem in problems):
        return refusal(app.name, level.scope, level.path, problems)
    if details["type"] == "docs":
        from taskp_docs import Tree

        directory = level.resolve(toolkit.workspace, details["directory"])
        fields = {key: details[key] for key in ("exclude", "includes", "description", "line")}
        tree = Tree(app.name, level.scope, level.path, directory, problems=problems, **fields)
        return tree.listing()
    if details["type"] == "python-plugin":
        from taskp_toolkit.scripts import declared_script

        return declared_script(toolkit, app)
    return Listing(
        name=app.name,
        scope=level.scope,
        path=level.path,
        load=lambda running: _skill(app, app.name, details, problems),
        description=_description(details).partition("\n")[0],
        actions={name: each["description"] for name, each in details.get("actions", {}).items()},
    )


def _skill(app: App, ref: str, details: JSON, problems: Sequence[Problem]) -> Skill:
    actions = details.get("actions", {})
    own = {key: value for key, value in details.items() if key not in ("actions", "problems")}
    return Skill(
        ref=ref,
        scope=app.level.scope,
        path=app.level.path,
        mode=NAME,
        description=_description(details),
        inputs=[Input(**spec) for spec in details.get("inputs", ())],
        actions={n: _skill(app, f"{ref}:{n}", each, problems) for n, each in actions.items()},
        arguments="verbatim" if details.get("type") == "cmd" else "none",
        settings={NAME: own | {"cwd": app.level.cwd and str(app.level.cwd)}},
        lines={NAME: details["line"]},
        problems=problems,
    )


def _description(details: JSON) -> str:
    if details["description"] or details.get("type") != "curated":
        return str(details["description"])
    titles = [step["title"] for step in details.get("steps", ())]
    return f"Runs {', '.join(titles)}" if titles else ""


def _scripts(toolkit: Toolkit, name: str | None) -> dict[str, list[Listing]]:
    """The enabled scripts. Most toolkits have none, and need not look."""
    wanted = toolkit.enabled.keys() if name is None else toolkit.enabled.keys() & {name}
    undefined = any(not toolkit.definitions(called) for called in wanted)
    if not (undefined or any(level.parsed["all_scripts"] for level in toolkit.levels)):
        return {}
    from taskp_toolkit.scripts import enabled_scripts

    return enabled_scripts(toolkit, name)


def _unreadable(toolkit: Toolkit, name: str | None) -> Iterator[Listing]:
    """Another skill must not run in the place of an app whose file is broken."""
    for file in toolkit.broken:
        if name is None:
            yield refusal(file.path.name, file.scope, file.path, file.problems)
        elif (file.scope.kind != "global" and file.may_decide(name)) or not (
            toolkit.definitions(name) or _is_found_elsewhere(toolkit, name)
        ):
            yield refusal(name, file.scope, file.path, file.problems)
        else:
            toolkit.workspace.warn(str(file.problems[0]))


def _not_enabled(toolkit: Toolkit, name: str) -> Iterator[Listing]:
    if (apps := toolkit.definitions(name)) and not _is_found_elsewhere(toolkit, name):
        level, line = apps[0].level, apps[0].details["line"]
        hint = "add it to apps_config.enabled_apps."
        problem = Problem(f"the app {name} is not enabled", Place(str(level.path), line), hint)
        yield refusal(name, level.scope, level.path, [problem], ExitCode.NOT_FOUND)


def _undefined(toolkit: Toolkit, name: str) -> Listing:
    level = toolkit.enabled[name]
    near = did_you_mean(name, (n for each in toolkit.levels for n in each.parsed["apps"]))
    place = Place(str(level.path), level.parsed["enabled_line"])
    problem = Problem(f"the app {name} is enabled, but not defined", place, near)
    return refusal(name, level.scope, level.path, [problem])


def _is_found_elsewhere(toolkit: Toolkit, name: str) -> bool:
    workspace = toolkit.workspace
    others = (source for source in workspace.plugins.all(SkillSource) if source.name != NAME)
    return any(found.name == name for source in others for found in source.find(workspace, name))
