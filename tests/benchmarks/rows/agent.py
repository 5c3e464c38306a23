"""Agent mode, against a scripted server that answers at once. No daemon runs."""

from contextlib import contextmanager

from harness import MB, Failed, Target, row

ANSWER = "the-final-answer"


@contextmanager
def agent(tool, tools, api_type="chat"):
    """Yields a function that times one run in which the model makes the given calls."""
    from taskp.testing import ModelServer

    head = f"name: work\ndescription: A skill to time\nmode: agent\ntools: [{tools}]"
    tool.write(".taskp/skills/work/SKILL.md", f"---\n{head}\n---\n\nDo the work.\n")
    tool.env["TASKP_NO_DAEMON"] = "1"
    with ModelServer() as server:
        tool.write(
            ".taskp/config.toml",
            f'[ai]\ndefault_model = "mock/m"\n[cli]\nmax_agent_steps = 200\n'
            f'[ai.providers.mock]\nbase_url = "{server.url}"\napi_type = "{api_type}"\n',
        )

        def run(calls=(), result=""):
            server.requests.clear()
            server.script(*calls, ANSWER)
            sample = tool.run_skill("work", expect=ANSWER)
            if len(server.requests) != len(calls) + 1:
                raise Failed(f"made {len(server.requests)} requests")
            if calls and result not in server.requests[-1].results[-1]:
                raise Failed(f"wrong tool result: {server.requests[-1].results[-1][:200]}")
            return sample

        yield run


def calls(count, name, **arguments):
    from taskp.testing import call

    return [call(name, **arguments)] * count


@row("One answer", peers=["ts"], target=Target(ratio=0.6), budget=8)
def one_answer(tool):
    with agent(tool, "bash, read, write") as run:
        yield run


@row("20 bash calls", peers=["ts"], target=Target(ratio=0.75), budget=10)
def bash_calls(tool):
    with agent(tool, "bash, read, write") as run:
        yield lambda: run(calls(20, "bash", command="printf 'hello-%s' world"), "hello-world")


@row("One answer through litellm, cold", budget=10)
def litellm_answer(tool):
    with agent(tool, "bash, read, write", "anthropic") as run:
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
