"""Choosing a model, and `taskp models`."""

import tomllib

import pytest

from taskp.testing import ModelServer

SKILL = "---\nmode: agent\n---\nGo.\n"


def planned_model(project, *words):
    text = project.run("run", "a", "--dry-run", "--json", *words).json["steps"][0]["text"]
    return text.partition("\n")[0].removeprefix("model: ")


@pytest.mark.parametrize(
    ("config", "own", "words", "chosen"),
    [
        ('default_model = "openai/x"', "", [], "openai/x"),
        ('default_model = "openai/x"', "model: y", [], "openai/y"),
        ('default_provider = "zai"\ndefault_model = "openai/x"', "", [], "openai/x"),
        ('default_provider = "omlx"\nproviders.omlx.default_model = "a/b"', "", [], "omlx/a/b"),
        ('default_provider = "kimi-coding"', "", [], "kimi-coding/kimi-for-coding"),
        (
            'default_provider = "zai"\ndefault_model = "x"\nproviders.zai.default_model = "y"',
            "",
            [],
            "zai/y",
        ),
        ('default_model = "openai/x"', "model: Ollama/hf.co/a:8B", [], "ollama/hf.co/a:8B"),
        ("", "model: openai/x", ["-m", "groq/y"], "groq/y"),
    ],
)
def test_the_model_is_chosen_in_order(project, config, own, words, chosen):
    project.config(f"[ai]\n{config}\n")
    project.skill("a", f"---\nmode: agent\n{own}\n---\nGo.\n")
    assert planned_model(project, *words) == chosen


def test_the_nearer_files_default_model_wins(project):
    project.skill("a", SKILL)
    own = '[ai]\ndefault_provider = "ollama"\nproviders.ollama.default_model = "users"\n'
    project.config(own, at=project.home)
    project.config('[ai]\ndefault_model = "projects"\n')
    assert planned_model(project) == "ollama/projects"


def test_with_no_model_the_error_shows_the_lines_to_add(project):
    project.skill("a", SKILL)
    result = project.run("run", "a")
    assert result.code == 4
    lines = "\n".join(line for line in result.err.split("\n") if line.startswith("  "))
    assert tomllib.loads(lines)["ai"]["default_provider"] == "anthropic"
    project.config(lines)
    assert planned_model(project).startswith("anthropic/claude")


@pytest.mark.parametrize(
    ("key", "said"), [("", "MOCK_API_KEY is not set"), ("a\nb", "contains a line break")]
)
def test_a_missing_or_garbled_key_is_refused_before_any_request(agent, model, key, said):
    result = agent(env={"MOCK_API_KEY": key})
    assert (result.code, model.requests) == (4, [])
    assert said in result.err


def test_a_key_pasted_as_the_variables_name_is_not_shown(project, agent, model):
    project.config('[ai.providers.mock]\napi_key_env = "sk-live-123"\n')
    result = agent()
    assert result.code == 4
    assert "name of a variable" in result.err and "sk-live" not in result.err


def test_a_key_goes_only_to_its_own_provider(project, agent, model):
    with ModelServer() as other:
        project.config(f'[ai.providers.other]\nbase_url = "{other.url}/"\n')
        other.script("done")
        assert agent("-m", "other/x", env={"OPENAI_API_KEY": "k", "OTHER_API_KEY": "k"}).code == 0
    assert other.requests[0].path == "/v1/chat/completions"
    assert "authorization" not in other.requests[0].headers


def test_parameters_join_the_request(project, agent, model):
    project.config("[ai.providers.mock.parameters]\ntemperature = 0.2\n")
    model.script("done")
    agent()
    assert model.requests[0].body["temperature"] == 0.2


def test_a_mistyped_api_type_is_refused(project, agent):
    project.config('[ai.providers.mock]\napi_type = "respones"\n')
    result = agent()
    assert result.code == 4 and 'did you mean "responses"' in result.err


def test_models_shows_keys_and_the_default_but_no_secret(project, model):
    project.config('[ai.providers.corp]\nbase_url = "https://me:sesame@127.0.0.1/v1"\n')
    project.env["GEMINI_API_KEY"] = "sesame"
    shown = project.run("models").out
    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in shown.split("\n") if line}
    assert rows["google"].startswith("GEMINI_API_KEY (set)")
    assert rows["anthropic"].startswith("ANTHROPIC_API_KEY (not set)")
    assert rows["corp"] == "needs none - https://127.0.0.1/v1"
    assert rows["default:"] == "mock/m"
    report = project.run("models", "--json")
    assert [p["name"] for p in report.json["providers"] if p["has_key"]] == ["google", "mock"]
    assert "sesame" not in shown + report.out


def test_an_in_house_provider_is_a_few_lines(project, agent, model):
    project.plugin(
        "acme",
        f"""
        from dataclasses import replace

        from taskp import Provider, hookimpl
        from taskp_openai_compat import chat

        def stream(request):
            return chat.stream(replace(request, headers={{"X-Team": "ops"}}))

        @hookimpl
        def taskp_providers():
            yield Provider(name="acme", stream=stream, base_url="{model.url}", key_env=["ACME"])
        """,
    )
    model.script("done")
    assert agent("-m", "acme/x", env={"ACME": "token"}).out == "done\n"
    headers = model.requests[0].headers
    assert (headers["authorization"], headers["x-team"]) == ("Bearer token", "ops")


@pytest.mark.parametrize("name", ["mock/m", "anthropic/claude-haiku-4-5"])
def test_a_repeated_run_imports_nothing_slow(project, agent, model, name):
    project.config(f'[ai.providers.anthropic]\nbase_url = "{model.url}"\n')
    project.env["ANTHROPIC_API_KEY"] = "key"
    model.always = "done"
    agent("-m", name)
    log = agent("-m", name, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert ("$" in log) == (name != "mock/m") and "genai_prices" not in log
    loaded = {line.rpartition("|")[2].strip() for line in log.split("\n")}
    assert "http.client" in loaded
    assert not loaded & {"litellm", "httpx", "httpx2", "rich", "jsonschema", "asyncio", "msgspec"}


def test_a_provider_keeps_a_token_for_the_step(project, agent):
    source = """
        from itertools import count

        from taskp import Provider, hookimpl
        from taskp.transport import call_chunk, chunk

        tokens = count(1)

        def stream(request):
            token = request.resources.keep("token", lambda: f"token {next(tokens)}")
            if len(request.messages) == 2:
                yield call_chunk(0, "bash", {"command": "true"})
            yield chunk("stop", content=token)

        @hookimpl
        def taskp_providers():
            yield Provider(name="own", stream=stream)
    """
    project.plugin("own", source)
    assert agent("-m", "own/x").out == "token 1\n"


def test_a_providers_crash_is_one_line_unless_debugging(project, agent):
    source = """
        from taskp import Provider, hookimpl

        def broken_stream(request):
            return {}["oops"]

        @hookimpl
        def taskp_providers():
            yield Provider(name="own", stream=broken_stream)
    """
    project.plugin("own", source)
    plain, debug = agent("-m", "own/x"), agent("-m", "own/x", env={"TASKP_DEBUG": "1"})
    assert plain.code == debug.code == 1
    assert "own/x: the provider's plugin failed" in plain.err and "Traceback" not in plain.err
    assert "Traceback" in debug.err and "in broken_stream" in debug.err


def test_a_token_that_a_provider_makes_is_masked(project, agent):
    source = """
        from taskp import Provider, hookimpl

        def stream(request):
            request.secrets.add("made-token")
            yield {"choices": [{"delta": {"content": "a made-token"}, "finish_reason": "stop"}]}

        @hookimpl
        def taskp_providers():
            yield Provider(name="own", stream=stream)
    """
    project.plugin("own", source)
    assert agent("-m", "own/x").out == "a ********\n"


@pytest.mark.parametrize("key", ["sk-ant-0123456789", "AIzaSy" + "aB3" * 11])
def test_a_key_that_stands_in_place_of_its_variable_is_never_shown(project, agent, model, key):
    project.config(f'[ai.providers.mock]\napi_key_env = "{key}"\n')
    outcomes = [agent(), project.run("models"), project.run("models", "--json")]
    assert "not the key itself" in outcomes[0].err
    assert key not in str(outcomes)


def test_flags_and_keys_for_a_model_are_not_passed_over_where_none_runs(project):
    project.skill("s", "---\ndescription: d\noutput_schema: {}\n---\n```bash\necho ran\n```\n")
    refused = project.run("run", "s", "--approve")
    assert (refused.code, refused.out) == (2, "") and "--step" in refused.err
    warned = project.run("run", "s", "--model", "a/b")
    assert (warned.code, warned.out) == (0, "ran\n") and "--model does nothing" in warned.err
    assert "only an agent step uses output_schema" in project.run("check").out
