"""The Anthropic, Gemini, Responses and OpenAI formats, through litellm."""

import json
import signal
from contextlib import closing

import psutil
import pytest

import taskp
from taskp.services import open_service
from taskp.testing import Reply, call
from taskp.testing.wire_formats import SIGNATURE

FORMATS = ["anthropic", "gemini", "responses"]
PNG = b"\x89PNG\r\n\x1a\n" + bytes(30)


class Host:
    """Keeps sessions warm between tests, as the daemon does between runs."""

    def __init__(self):
        self.session = None

    @taskp.hookimpl
    def taskp_services(self):
        yield taskp.ServiceHost(name="tests", open=lambda *_: self)

    def call(self, request, cancel):
        return self.session.call(request, cancel)

    def close(self):
        pass


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    host = Host()
    workspace = taskp.Workspace(home, {"HOME": str(home)})
    with closing(open_service(workspace, "litellm", {}, hosted=False)) as host.session:
        yield host


@pytest.fixture
def run(project, model, host):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")

    def run(api_type, more="max_retries = 0", **options):
        model.configure(project, api_type, more)
        workspace = project.workspace(plugins={"host": host})
        return taskp.execute(taskp.Request(skill="a", options=options), workspace)

    return run


@pytest.mark.parametrize(
    ("api_type", "path", "header"),
    [
        ("anthropic", "/v1/messages", "x-api-key"),
        ("gemini", "/v1/models/m:streamGenerateContent?alt=sse", "x-goog-api-key"),
        ("responses", "/v1/responses", "authorization"),
    ],
)
def test_tools_run_and_reasoning_goes_back(project, run, model, api_type, path, header):
    calls = [call("bash", command="echo $((6*7))"), call("bash", command="echo $((7*8))")]
    model.script(Reply(reasoning="Let me see.", calls=calls, cached_tokens=4), "All done.")
    result = run(api_type)
    assert (result.error, result.output) == (None, "All done.\n")
    assert result.extra["usage"] == {
        "requests": 2,
        "input_tokens": 20,
        "output_tokens": 10,
        "cached_tokens": 4,
    }
    second = model.requests[1]
    assert second.path == path
    assert second.headers[header].endswith(project.env["MOCK_API_KEY"])
    sent = json.dumps(second.messages)
    assert all(text in sent for text in (SIGNATURE, "Let me see.", '"42\\n"', '"56\\n"'))
    assert '"text": ""' not in sent


@pytest.mark.parametrize("api_type", FORMATS)
@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(text="half", finish="length"), "cut off"),
        (Reply(text="half", finish="content_filter"), "filtered"),
        (Reply(text="half", end="cut"), "before"),
        (Reply(events=[]), "before"),
        (Reply(text="half", end="drop"), "closed connection"),
        (Reply(status=401), "refused the key in MOCK_API_KEY"),
        (Reply(status=500), "HTTP 500: scripted failure"),
    ],
)
def test_only_a_finished_answer_is_a_success(run, model, api_type, reply, said):
    model.script(call("bash", command="true"), reply)
    result = run(api_type)
    assert (result.exit_code, result.output, len(model.requests)) == (1, "", 2)
    assert said in result.error.message


def test_a_failure_that_litellm_calls_a_stop_is_a_failure(run, model):
    model.script(Reply(text="half", finish="MALFORMED_FUNCTION_CALL"))
    assert "broke the answer off" in run("gemini").error.message


@pytest.mark.parametrize("api_type", FORMATS)
def test_a_stall_times_out(run, model, api_type):
    model.script(Reply(text="and then", end="stall"))
    assert "stalled" in run(api_type, "max_retries = 0\nidle_timeout_ms = 300").error.message


@pytest.mark.parametrize("api_type", FORMATS)
def test_rate_limits_and_overflows_are_recovered_from(run, model, api_type):
    model.script(
        Reply(status=429, headers={"Retry-After": "0"}),
        call("bash", command="seq 4000"),
        Reply(status=400, body={"error": {"message": "prompt is too long"}}),
        "I counted.",
        "done",
    )
    assert run(api_type, "").output == "done\n"
    assert "I counted." in json.dumps(model.requests[4].messages)


@pytest.mark.parametrize("api_type", FORMATS)
def test_an_image_reaches_the_model(project, run, model, api_type):
    project.write("a.png", PNG)
    project.skill("a", "---\nmode: agent\ncontext: [{type: image, path: a.png}]\n---\nGo.\n")
    model.script("done")
    assert run(api_type).ok
    assert "iVBORw0KGgo" in json.dumps(model.requests[0].messages)


def test_claude_is_asked_to_cache_even_if_litellm_does_not_know_the_model(run, model):
    model.script("done")
    assert run("anthropic", model="mock/claude-next-9").ok
    body = model.requests[0].body
    assert "cache_control" in body["system"][-1]
    assert "cache_control" in body["messages"][-1]["content"][-1]


def test_responses_are_streamed_and_not_stored(run, model):
    model.script("done")
    run("responses")
    assert (model.requests[0].body["stream"], model.requests[0].body["store"]) == (True, False)


@pytest.mark.parametrize("api_type", ["anthropic", "gemini"])
def test_a_key_follows_no_redirect(run, model, api_type):
    model.always = Reply(status=307, headers={"Location": f"{model.url}/elsewhere"})
    assert not run(api_type).ok
    assert len(model.requests) == 1


def test_a_long_run_of_equal_chunks_is_an_answer(run, model):
    model.script("The end" + " again" * 300)
    assert run("anthropic").output.count("again") == 300


@pytest.mark.parametrize(
    ("name", "variable", "path"),
    [
        ("anthropic", "ANTHROPIC_API_KEY", "/v1/messages"),
        ("openai", "OPENAI_API_KEY", "/v1/chat/completions"),
        ("google", "GEMINI_API_KEY", "/v1/models/x:streamGenerateContent?alt=sse"),
        ("kimi-coding", "KIMI_API_KEY", "/v1/messages"),
    ],
)
def test_each_provider_sends_its_own_key(project, run, model, name, variable, path):
    project.config(f'[ai.providers.{name}]\nbase_url = "{model.url}"\n')
    project.env |= {
        "OPENAI_API_KEY": "foreign",
        "ANTHROPIC_API_KEY": "foreign",
        variable: "own-key",
    }
    model.script(call("bash", command="true"), "done")
    assert run("chat", model=f"{name}/x").output == "done\n"
    headers = str(model.requests[0].headers)
    assert model.requests[0].path == path
    assert "own-key" in headers and "foreign" not in headers


def test_a_mistyped_provider_is_refused_before_any_hook(project, model):
    project.skill("a", "---\nmode: agent\nhooks: {before: touch hooked}\n---\nGo.\n")
    for typed, meant in {"antropic": "anthropic", "openruoter": "openrouter"}.items():
        result = project.run("run", "a", "-m", f"{typed}/x")
        assert result.code == 4 and f'did you mean "{meant}"?' in result.err
    assert not (project.root / "hooked").exists()


def test_another_of_litellms_providers_gets_its_own_variables_and_prints_nothing(project, model):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    project.write(".env", "HOSTED_VLLM_API_KEY=from-a-file\n")
    project.config(f'[ai.providers.hosted_vllm]\napi_type = "litellm"\nbase_url = "{model.url}"\n')
    model.script(call("bash", command="env | grep -c VLLM_API_KEY"), "done")
    env = {"HOSTED_VLLM_API_KEY": "own-key", "OPENAI_API_KEY": "foreign"}
    result = project.run("run", "a", "-q", "-m", "hosted_vllm/x", env=env)
    assert result == (0, "done\n", "")
    assert model.requests[0].headers["authorization"] == "Bearer own-key"
    assert model.requests[1].results[0].startswith("Error: 0\n")


def test_ctrl_c_leaves_no_worker(project, model):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    model.configure(project, "anthropic")
    model.script(Reply(end="stall"))
    process = project.spawn("run", "a")
    project.wait_for(lambda: model.requests)
    (worker,) = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert not worker.is_running()
