"""What a run costs, and the limits on that."""

from datetime import UTC, datetime

import pytest

import taskp
from taskp.testing import Reply, call
from taskp_agent.models import find_model
from taskp_agent.prices import cost

PRICED = "[ai.providers.mock.prices]\nm = { input = 1000, output = 18000, cached_input = 100 }\n"
"""A scripted reply costs $0.10."""
TRUE = call("bash", command="true")


@pytest.fixture
def run(project, model):
    project.config(PRICED)

    def run(head="", **options):
        project.skill("a", f"---\nmode: agent\n{head}\n---\nGo.\n")
        return taskp.execute(taskp.Request(skill="a", options=options), project.workspace())

    return run


def test_usage_and_the_summary_have_the_cost(project, agent, model):
    project.config(PRICED)
    model.script(TRUE, Reply(text="done", cached_tokens=10))
    result = agent("--json")
    assert result.json["usage"]["cost_usd"] == 0.191
    assert "10 out, $0.1910" in result.err


@pytest.mark.parametrize(
    ("ours", "theirs", "name"),
    [
        ("anthropic", "anthropic", "claude-haiku-5-5"),
        ("openai", "openai", "gpt-5"),
        ("google", "google", "gemini-2.5-pro"),
        ("deepseek", "deepseek", "deepseek-chat"),
        ("groq", "groq", "llama-3.3-70b-versatile"),
    ],
)
def test_costs_and_windows_are_those_of_the_price_list(project, ours, theirs, name):
    from genai_prices import Usage, calc_price

    workspace = project.workspace()
    listed = find_model(workspace, f"{ours}/{name}")
    for tokens in (1000, 300_000):
        usage = Usage(
            input_tokens=tokens, output_tokens=50, cache_read_tokens=200, cache_write_tokens=30
        )
        now = datetime.now(UTC)
        expected = calc_price(usage, name, provider_id=theirs, genai_request_timestamp=now)
        counts = {"input_tokens": tokens, "output_tokens": 50, "cached_tokens": 200}
        found = cost(listed.price(workspace), counts, 30)
        assert found == pytest.approx(float(expected.total_price))
    assert listed.window(workspace) == (expected.model.context_window or 128_000)


@pytest.mark.parametrize(
    ("head", "config", "options", "said"),
    [
        ("budget: {usd: 0.25}", "", {}, "$0.30 of $0.25"),
        ("budget: {tokens: 40}", "", {}, "45 of 40 tokens"),
        ("budget: {steps: 9}", "steps = 3", {}, "3 of 3 steps"),
        ("budget: {usd: 0.01}", "usd = 0.01", {"budget_usd": 0.3}, "$0.30 of $0.30"),
    ],
)
def test_a_spent_budget_fails_the_run(project, run, model, head, config, options, said):
    project.config(f"{PRICED}[ai.budget]\n{config}\n")
    model.always = TRUE
    result = run(head, **options)
    assert (result.exit_code, len(model.requests)) == (1, 3)
    assert f"the budget of a is spent: {said}" in result.error.message
    assert not list((project.root.parent / "tmp").glob("taskp-budget-*"))


def test_a_project_cannot_raise_the_users_budget(project, run, model):
    model.configure(project, more="budget.steps = 1")
    project.config("[ai.budget]\nsteps = 9\n")
    model.always = TRUE
    assert "1 of 1 steps" in run().error.message


def test_a_budget_covers_sub_agents(project, run, model):
    project.write("TODO.md", "- [ ] one\n")
    model.script(call("delegate", items=[1]))
    model.always = TRUE
    assert "3 of 3 steps" in run("tools: [delegate, bash]\nbudget: {steps: 3}").error.message
    assert len(model.requests) == 3


def test_a_budget_covers_runs_that_a_shell_step_starts(project, model):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    project.skill("s", "---\nbudget: {steps: 1}\n---\n```bash\ntaskp run a\ntaskp run a\n```\n")
    model.always = "done"
    result = project.run("run", "s")
    assert (result.code, result.out, len(model.requests)) == (1, "done\n", 1)
    assert "the budget of s is spent" in result.err


def test_on_a_batch_the_flag_covers_all_rows_and_config_each(project, model):
    project.config(f"{PRICED}[ai.budget]\nsteps = 1\n")
    project.skill("a", "---\nmode: agent\ninputs: [{name: n}]\n---\nGo {{n}}.\n")
    project.write("rows.csv", "n\n1\n2\n3\n4\n")
    model.always = "done"
    result = project.run("run", "a", "--each", "rows.csv", "--jobs", "1", "--budget-usd", "0.2")
    assert (result.code, len(model.requests)) == (1, 2)
    assert "$0.20 of $0.20" in result.out + result.err


def test_a_money_budget_needs_a_price(project, run, model):
    project.config("")
    with pytest.raises(taskp.TaskpError, match="price of mock/m is not known"):
        run(budget_usd=1)
    assert model.requests == []


@pytest.mark.parametrize(("limit", "ok"), [("usd", False), ("tokens", False), ("steps", True)])
def test_a_budget_needs_the_servers_usage(run, model, limit, ok):
    model.script(Reply(text="done", input_tokens=0, output_tokens=0))
    result = run(f"budget: {{{limit}: 5}}")
    assert result.ok if ok else "reports no usage" in result.error.message
    assert "cost_usd" not in result.extra["usage"]


@pytest.mark.parametrize("text", ["0", "nan", "lots"])
def test_the_flag_takes_only_an_amount(agent, model, text):
    assert (agent("--budget-usd", text).code, model.requests) == (2, [])


def test_rows_on_other_machines_cannot_share_a_budget(project, model):
    source = """
        from taskp import hookimpl
        from taskp_batch import Pool

        @hookimpl(optionalhook=True)
        def taskp_pools():
            yield Pool(name="far", open=print, remote=True)
    """
    project.plugin("far", source)
    project.skill("a", "---\nmode: agent\ninputs: [{name: n}]\n---\nGo {{n}}.\n")
    project.write("rows.csv", "n\n1\n")
    result = project.run("run", "a", "--each", "rows.csv", "--pool", "far", "--budget-usd", "1")
    assert "cannot share one budget" in result.err and model.requests == []


def test_a_resume_continues_with_what_is_left_also_after_a_kill_and_on_another_machine(
    project, model, tmp_path
):
    project.config(PRICED)
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    model.script(TRUE, lambda _: first.kill() or TRUE)
    model.always = TRUE
    first = project.spawn("run", "a", "--budget-usd", "0.2")
    first.wait()
    assert "$0.20 of $0.20" in project.run("resume", "--yes").err
    assert len(model.requests) == 3
    export = project.run("runs", "export", project.run("runs", "--json").json[0]["run_id"]).out
    elsewhere = {"XDG_STATE_HOME": str(tmp_path / "elsewhere")}
    assert project.run("runs", "import", "-", stdin=export, env=elsewhere).code == 0
    assert "$0.30 of $0.30" in project.run("resume", "--budget-usd", "0.3", env=elsewhere).err
    assert len(model.requests) == 4


@pytest.mark.parametrize("key", ["needs: a", "hooks: {before: taskp run a}"])
def test_a_budget_covers_needs_and_hooks(project, model, key):
    project.skill("a", "---\nmode: agent\n---\nGo.\n")
    project.skill("s", f"---\n{key}\nbudget: {{steps: 2}}\n---\n```bash\ntrue\n```\n")
    model.always = TRUE
    assert "the budget of s is spent" in project.run("run", "s").err
    assert len(model.requests) == 2


def test_a_nested_run_without_a_model_needs_no_access_to_the_budget(project):
    project.config("[ai.budget]\nsteps = 1\n")
    project.skill("kid", "```bash\necho ran\n```\n")
    hide = "rm ~/.local/state/taskp/checkpoints/*/*.budgets.*"  # As the sandbox does.
    project.skill("s", f"```bash\n{hide}; taskp run kid\n```\n")
    assert project.run("run", "s").out == "ran\n"
