import json
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from taskp import TaskpError
from taskp_toolkit.parsing import parse_file

TEXTS = st.sampled_from(["", " ", "a", "--a", "${a}", "${b:-'}", "'", "cmd", "true", "$1", "a:b"])
SLIPS = st.one_of(TEXTS, st.none(), st.just([]), st.just({}), st.lists(TEXTS, max_size=2))


def tables(required, /, **optional):
    return st.fixed_dictionaries(required, optional=optional)


BACKENDS = st.recursive(
    tables({"command": SLIPS}, capture=TEXTS, required=st.booleans())
    | tables({"type": st.just("mcp"), "app": TEXTS, "tool": TEXTS}, args=tables({"k": SLIPS})),
    lambda inner: (
        tables({"type": st.just("composite"), "steps": st.lists(inner, max_size=2)}, parallel=SLIPS)
        | tables(
            {"type": st.just("conditional"), "condition": TEXTS, "branches": tables({}, a=inner)}
        )
    ),
    max_leaves=3,
)
PARAMS = st.lists(tables({"name": TEXTS}, default=TEXTS), max_size=2)
COMMANDS = st.lists(tables({"name": TEXTS, "backend": BACKENDS}, params=PARAMS), max_size=2)
TYPES = st.sampled_from(["cmd", "curated", "docs", "mcp", "mcp-remote", "python-plugin"])
APPS = st.one_of(
    tables({"type": st.just("curated"), "commands": COMMANDS}),
    tables({"type": TYPES}, command=SLIPS, commands=SLIPS, meta=tables({}, directory=SLIPS)),
    SLIPS,
)


@given(APPS)
def test_any_app_is_usable_or_has_an_error_with_a_line(app):
    parsed = json.loads(json.dumps(parse_file(json.dumps({"app": app}), Path("tasak.yaml"))))
    details = parsed["apps"]["app"]
    errors = [place for _, place, _, severity, _ in details["problems"] if severity == "error"]
    usable = details.keys() & {"argv", "text", "actions", "steps", "directory", "server", "script"}
    assert errors or usable
    assert all(place == ["tasak.yaml", 1] for place in errors)


@given(tables({}, header=SLIPS, apps_config=SLIPS | tables({}, enabled_apps=SLIPS, isolate=SLIPS)))
def test_any_head_gives_a_list_of_names_or_a_clean_error(head):
    try:
        enabled = parse_file(json.dumps(head), Path("tasak.yaml"))["enabled"]
    except TaskpError as error:
        assert error.message and error.place == ("tasak.yaml", 1)
    else:
        assert isinstance(enabled, list) and all(isinstance(name, str) for name in enabled)
