"""Which model a step uses, and how to reach it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from taskp import JSON, ExitCode, Place, Provider, TaskpError, Workspace, config_path, did_you_mean
from taskp.providers import ApiType
from taskp_agent import EXAMPLE_MODEL
from taskp_agent.prices import Price, current_price, listing

if TYPE_CHECKING:
    from taskp import Run

CONTEXT_TOKENS = 128_000
"""For a model that is not listed. A smaller window is learned when the server refuses a request."""
SETUP_HINT = f"""\
pass --model PROVIDER/MODEL, or add these lines to ~/.taskp/config.toml:

  [ai]
  default_provider = "anthropic"
  default_model = "{EXAMPLE_MODEL}"

`taskp models` lists the providers."""


class Route(NamedTuple):
    """A provider with the user's settings applied."""

    provider: Provider
    settings: Mapping[str, JSON]
    key_is_optional: bool = False
    """The provider may have other means to sign in, which only litellm knows."""
    wire: ApiType | None = None
    """Its format, unless a plugin offers it with one of its own."""

    def require_known(self, run: Run) -> None:
        """Raise TaskpError if it is to be reached by a name that its format does not know."""
        if not (self.wire and self.wire.providers):
            return
        name = self.provider.name
        others = [each for each in provider_names(run.workspace) if each != name]
        try:
            known = self.wire.providers(run.workspace, run.cancel)
        except TaskpError as error:
            typo = did_you_mean(name, others)
            hint = f"{typo} If not, {error.hint}" if typo and error.hint else error.hint
            raise TaskpError(f"{name}: {error.message}", code=error.code, hint=hint) from None
        if name not in known:
            hint = did_you_mean(name, [*others, *known]) or (
                f"give it a base_url under [ai.providers.{name}]. If the slash is part of the "
                "model's own name, put its provider before that."
            )
            raise TaskpError(f'unknown provider "{name}"', code=ExitCode.CONFIG, hint=hint)

    def key_variable(self, workspace: Workspace) -> str | None:
        """The variable that contains its key now."""
        return next((n for n in self.provider.key_env if workspace.env.get(n, "").strip()), None)

    def key(self, workspace: Workspace) -> str | None:
        """Its key, or None if it needs none. Raises TaskpError if that is missing."""
        name, wanted = self.provider.name, self.provider.key_env
        if variable := self.key_variable(workspace):
            if re.fullmatch(r"[ -~]+", key := workspace.env[variable].strip()):
                return key
            message = (
                f"{variable} contains a line break or another character that is invalid in a key"
            )
            raise TaskpError(message, code=ExitCode.CONFIG)
        if not wanted or self.key_is_optional:
            return None
        if not is_variable(wanted[0]):
            message = f"api_key_env of {name} must be the name of a variable, not the key itself"
            raise TaskpError(message, code=ExitCode.CONFIG)
        raise TaskpError(
            f"the provider {name} needs a key, and {' or '.join(wanted)} is not set",
            code=ExitCode.CONFIG,
            hint=f"export it, or name another variable as api_key_env in [ai.providers.{name}].",
        )


class Model(NamedTuple):
    """A model at a provider."""

    route: Route
    name: str

    def __str__(self) -> str:
        return f"{self.route.provider.name}/{self.name}"

    @property
    def configured_window(self) -> int | None:
        """`context_tokens`, from config or from the provider's plugin."""
        usual = self.route.provider.options.get("context_tokens")
        tokens: int | None = self.route.settings.get("context_tokens", usual)
        return tokens

    def window(self, workspace: Workspace) -> int:
        """How much it can read, as far as is known before it refuses a request."""
        return self.configured_window or self._listing(workspace).get("window") or CONTEXT_TOKENS

    def price(self, workspace: Workspace) -> Price | None:
        """What its tokens cost: from config, else from the price list. None if it is not known."""
        own: Price | None = self.route.settings.get("prices", {}).get(self.name)
        return own or current_price(self._listing(workspace))

    def _listing(self, workspace: Workspace) -> JSON:
        provider = self.route.provider
        usual = provider.name if self.route.key_is_optional else None  # One of litellm's.
        if (url := provider.base_url or "").startswith("https://"):  # As every listed service is.
            usual = url
        price_list = provider.options.get("price_list", usual)
        return listing(workspace, price_list, self.name) if price_list else {}


def is_variable(text: str) -> bool:
    """Whether `api_key_env` looks like a name. If not it is the key itself, and is never shown."""
    return bool(re.fullmatch(r"[A-Za-z_]\w{0,29}|[A-Z0-9_]+|[a-z_]+", text))


def inherited_option(run: Run | None, name: str) -> JSON:
    """A run option, of this run or else of the nearest one above it."""
    return run and (run.request.options.get(name) or inherited_option(run.parent, name))


def model_of(run: Run) -> Model:
    """`--model`, else the skill's, else the default. Raises TaskpError."""
    if provider := run.workspace.plugins.hook.taskp_agent_provider(run=run):
        return Model(Route(provider, provider.options), provider.default_model)
    if chosen := inherited_option(run, "model"):
        return find_model(run.workspace, chosen)
    if own := run.skill.settings.get("model"):
        return find_model(run.workspace, own, run.skill.place("model"))
    return default_model(run.workspace)


def default_model(workspace: Workspace) -> Model:
    """The default provider's own `default_model` or `ai.default_model`, from the nearer file."""
    name, general = workspace.config["ai.default_provider"], workspace.config["ai.default_model"]
    route = find_route(workspace, name) if name else None
    if route and (own := route.settings.get("default_model")) and _own_wins(workspace, route):
        return Model(route, own)
    if general:
        return find_model(workspace, general)
    if route and route.provider.default_model:
        return Model(route, route.provider.default_model)
    hints = [SETUP_HINT, *workspace.plugins.gather("taskp_agent_setup_hints", workspace=workspace)]
    raise TaskpError("no model is configured", code=ExitCode.CONFIG, hint="\n".join(hints))


def _own_wins(workspace: Workspace, route: Route) -> bool:
    general = dict(workspace.config.layers("ai.default_model"))
    providers = dict(workspace.config.layers("ai.providers"))
    for scope in workspace.all_scopes:
        tables = {name.lower(): table for name, table in providers.get(scope, {}).items()}
        if "default_model" in tables.get(route.provider.name, {}):
            return True
        if scope in general:
            return False
    return True


def find_model(workspace: Workspace, reference: str, place: Place | None = None) -> Model:
    """The model that `provider/model` or a bare `model` names."""
    provider, slash, name = reference.strip().partition("/")
    if not slash:
        provider, name = workspace.config["ai.default_provider"], provider
        if not provider and "/" in (general := workspace.config["ai.default_model"] or ""):
            provider = general.partition("/")[0]
    if provider:
        route = find_route(workspace, provider)
        if name := name or route.provider.default_model or "":
            return Model(route, name)
    raise TaskpError(
        f'the model "{reference}" needs both a provider and a name',
        code=ExitCode.CONFIG,
        place=place,
        hint="write it as provider/model, or set default_provider under [ai].",
    )


def provider_names(workspace: Workspace) -> list[str]:
    """The providers that plugins offer or config describes."""
    offered = {provider.name for provider in workspace.plugins.all(Provider)}
    return sorted(offered.union(_tables(workspace)))


def find_route(workspace: Workspace, name: str) -> Route:
    """A provider by name. One that no plugin offers is reached by its base_url, or by litellm."""
    plugins, name = workspace.plugins, name.strip().lower()
    settings = _tables(workspace).get(name, {})
    provider, api_type = plugins.find(Provider, name), settings.get("api_type", "").lower()
    guessed = not (provider or api_type or "base_url" in settings)
    if guessed and not plugins.find(ApiType, "litellm"):
        plugins.one(Provider, name)  # Raises, and names the plugins that are off.
    wire = None
    if api_type or not provider:
        layers = workspace.config.layers("ai.providers")
        place = next((Place(str(config_path(s))) for s, tables in layers if name in tables), None)
        wire = plugins.one(ApiType, api_type or ("litellm" if guessed else "chat"), place=place)
        usual = [re.sub(r"\W", "_", name).upper() + "_API_KEY"] if wire.name == "litellm" else []
        provider = provider or Provider(name=name, stream=wire.stream, key_env=usual)
        listed = {key: value for key, value in provider.options.items() if key == "price_list"}
        provider = replace(provider, stream=wire.stream, options={**wire.options, **listed})
        if not (usual or provider.base_url or "base_url" in settings):
            hint = f"add it under [ai.providers.{name}]."
            message = f"the provider {name} has no base_url"
            raise TaskpError(message, code=ExitCode.CONFIG, place=place, hint=hint)
    own = {field: settings[field] for field in ("base_url", "default_model") if field in settings}
    if "api_key_env" in settings:
        own["key_env"] = [settings["api_key_env"]]
    key_is_optional = (guessed or api_type == "litellm") and "key_env" not in own
    return Route(replace(provider, **own), settings, key_is_optional, wire)


def _tables(workspace: Workspace) -> dict[str, JSON]:
    return {name.lower(): table for name, table in (workspace.config["ai.providers"] or {}).items()}
