"""Agent mode, against a scripted server that answers at once. No daemon runs."""

import json
import shutil
from contextlib import contextmanager

from harness import MB, OURS, Failed, Target, row

ANSWER = "the-final-answer"

MODELS = {
    "Anthropic": ("anthropic", "claude-haiku-4-5", "ANTHROPIC_API_KEY"),
    "OpenAI": ("openai", "gpt-5", "OPENAI_API_KEY"),
    "Gemini": ("google", "gemini-2.5-pro", "GOOGLE_GENERATIVE_AI_KEY"),
    "Chat": ("mock", "m", "MOCK_API_KEY"),
    "litellm": ("hosted_vllm", "m", "HOSTED_VLLM_API_KEY"),
}
"""The provider, a model and the key's variable. The first three have a price to look up."""


@contextmanager
def agent(tool, tools, route="Chat"):
    """Yields a function that times one run in which the model makes the given calls."""
    from taskp.testing import ModelServer

    provider, model, key = MODELS[route]
    head = f"name: work\ndescription: A skill to time\nmode: agent\ntools: [{tools}]"
    tool.write(".taskp/skills/work/SKILL.md", f"---\n{head}\n---\n\nDo the work.\n")
    tool.env |= {"TASKP_NO_DAEMON": "1", key: "a-key-for-the-mock"}
    api_type = {"Chat": 'api_type = "chat"', "litellm": 'api_type = "litellm"'}.get(route, "")
    with ModelServer() as server:
        tool.write(
            ".taskp/config.toml",
            f'[ai]\ndefault_model = "{provider}/{model}"\n[cli]\nmax_agent_steps = 200\n'
            f'[ai.providers.{provider}]\nbase_url = "{server.url}"\n{api_type}\n',
        )

        def run(calls=(), result="", flags=()):
            server.requests.clear()
            script = iter([*calls, ANSWER])
            # A request without tools asks for the summary that a full context restarts from.
            server.always = lambda request: next(script) if "tools" in request.body else "So far."
            sample = tool.run_skill("work", *flags, expect=ANSWER)
            turns = [request for request in server.requests if "tools" in request.body]
            if len(turns) != len(calls) + 1:
                raise Failed(f"made {len(turns)} requests")
            if calls and result not in json.dumps(turns[-1].messages[-1]):
                raise Failed(f"wrong tool result: {str(turns[-1].messages[-1])[:200]}")
            return sample

        yield run


def calls(count, name, **arguments):
    from taskp.testing import call

    return [call(name, **arguments)] * count


@row("One answer", peers=["ts"], target=Target(ratio=0.6), budget=8)
def one_answer(tool):
    with agent(tool, "bash, read, write") as run:
        yield run


def one_answer_from(route):
    @row(f"One answer from {route}", peers=["ts"], target=Target(ratio=0.45, mb=40), budget=8)
    def answer(tool):
        with agent(tool, "bash, read, write", route) as run:
            yield run

    return answer


anthropic_answer = one_answer_from("Anthropic")
openai_answer = one_answer_from("OpenAI")
gemini_answer = one_answer_from("Gemini")


def cold_answer_from(route):
    @row(f"One answer from {route}, cold cache", peers=["ts"], target=Target(ratio=0.45, mb=40))
    def answer(tool):
        with agent(tool, "bash, read, write", route) as run:

            def forget_and_run():
                shutil.rmtree(tool.home)
                tool.home.mkdir()
                return run()

            yield forget_and_run

    return answer


cold_priced_answer = cold_answer_from("Anthropic")
cold_unpriced_answer = cold_answer_from("Chat")


def twenty_calls_from(route):
    @row(f"20 bash calls from {route}, unconfined", peers=["ts"], target=Target(ratio=0.6))
    def bash_calls(tool):
        script = calls(20, "bash", command="printf 'hello-%s' world")
        flags = ["--no-sandbox"] if tool.name == OURS else []
        with agent(tool, "bash, read, write", route) as run:
            yield lambda: run(script, "hello-world", flags)

    return bash_calls


chat_calls = twenty_calls_from("Chat")
anthropic_calls = twenty_calls_from("Anthropic")
openai_calls = twenty_calls_from("OpenAI")
gemini_calls = twenty_calls_from("Gemini")


def twenty_calls_under(backend, target=None):
    """The peer has no sandbox. A back end that does not work refuses the calls, failing the row."""

    @row(f"20 bash calls, confined by {backend}", peers=["ts"], target=target)
    def bash_calls(tool):
        script = calls(20, "bash", command="printf 'hello-%s' world")
        tool.env["TASKP_SANDBOX_BACKEND"] = backend.lower()
        with agent(tool, "bash, read, write") as run:
            yield lambda: run(script, "hello-world")

    return bash_calls


landlock_calls = twenty_calls_under("Landlock", Target(ratio=0.75))
if shutil.which("bwrap"):
    bubblewrap_calls = twenty_calls_under("bubblewrap")


@row("One answer through litellm, cold", budget=10)
def litellm_answer(tool):
    with agent(tool, "bash, read, write", "litellm") as run:
        yield run


@row("200 turns that read 20 kB each", peers=["ts"], target=Target(mb=60), budget=12)
def long_run(tool):
    tool.write("notes.txt", "a line of the notes\n" * 1000)
    with agent(tool, "read") as run:

        def one_round():
            short = run(calls(40, "read", path="notes.txt"), "a line") if ours else None
            sample = run(calls(199, "read", path="notes.txt"), "a line")
            if short and sample.memory > short.memory + 5 * MB:
                raise Failed(f"memory grew from {short.memory} bytes to {sample.memory}")
            return sample

        ours = tool.name == "taskp"
        yield one_round
