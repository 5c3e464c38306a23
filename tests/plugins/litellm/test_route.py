"""Providers that only litellm knows."""

import signal
import sys
from contextlib import closing

import psutil
import pytest

import taskp
from taskp.services import open_service
from taskp.testing import Reply, call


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

    def run(more="max_retries = 0"):
        model.configure(project, "litellm", more)
        workspace = project.workspace(plugins={"host": host})
        return taskp.execute(taskp.Request(skill="a"), workspace)

    return run


def test_tools_run_with_the_providers_headers(project, run, model):
    project.config('[ai.providers.hosted_vllm.headers]\nX-Team = "ops"\n')
    model.script(call("bash", command="echo $((6*7))"), "The end" + " again" * 300)
    result = run()
    assert result.output.count("again") == 300
    assert result.extra["usage"]["input_tokens"] == 20
    assert (model.requests[1].results, model.requests[1].headers["x-team"]) == (["42\n"], "ops")


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(text="half", finish="length"), "cut off"),
        (Reply(text="half", finish="content_filter"), "filtered"),
        (Reply(text="half", finish="network_error"), "aborted the response"),
        (Reply(text="half", finish="novel"), "finish_reason: novel"),
        (Reply(text="half", end="cut"), "before"),
        (Reply(events=[]), "before"),
        (Reply(text="half", end="drop"), "closed connection"),
        (Reply(status=401), "refused the key in MOCK_API_KEY"),
        (Reply(status=500), "HTTP 500: scripted failure"),
    ],
)
def test_only_a_finished_answer_is_a_success(run, model, reply, said):
    model.script(call("bash", command="true"), reply)
    result = run()
    assert (result.exit_code, result.output, len(model.requests)) == (1, "", 2)
    assert said in result.error.message


def test_a_stall_times_out(run, model):
    model.script(Reply(text="and then", end="stall"))
    assert "stalled" in run("max_retries = 0\nidle_timeout_ms = 300").error.message


def test_rate_limits_and_overflows_are_recovered_from(run, model):
    model.script(
        Reply(status=429, headers={"Retry-After": "0"}),
        call("bash", command="seq 4000"),
        Reply(status=400, body={"error": {"message": "prompt is too long"}}),
        "I counted.",
        "done",
    )
    assert run("").output == "done\n"
    assert "I counted." in model.requests[4].prompt


def test_without_litellm_the_error_has_the_line_that_installs_it(project, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "litellm", None)
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    model.configure(project, "litellm")
    with pytest.raises(taskp.TaskpError, match="needs litellm") as caught:
        taskp.execute(taskp.Request(skill="a"), project.workspace())
    assert caught.value.code == 4 and "'litellm" in caught.value.hint
    assert "taskp[" not in caught.value.hint
    with pytest.raises(taskp.TaskpError) as caught:
        taskp.execute(
            taskp.Request(skill="a", options={"model": "antropic/x"}), project.workspace()
        )
    assert 'did you mean "anthropic"?' in caught.value.format()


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
    model.configure(project, "litellm")
    model.script(Reply(end="stall"))
    process = project.spawn("run", "a")
    project.wait_for(lambda: model.requests)
    (worker,) = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == -signal.SIGINT
    assert not worker.is_running()
