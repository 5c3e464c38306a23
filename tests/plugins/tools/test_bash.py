import taskp
from taskp.events import ProcessStarted
from taskp.testing import call
from taskp.tools import RESULT_LIMIT, ToolContext
from taskp_tools.bash import bash

TOKEN = [{"name": "token", "type": "password"}]


def test_both_streams_come_in_order_with_a_failing_status(use):
    result = use(call("bash", command="echo a; echo b >&2; false; echo $(echo c); exit 7"))
    assert result == "Error: a\nb\nc\n[exit status 7]"


def test_it_has_no_stdin_and_runs_where_it_is_told(use, project):
    project.write("sub/x", "")
    here, nowhere = use(
        call("bash", command="cat; pwd", cwd="sub"), call("bash", command=":", cwd="no")
    )
    assert here == f"{project.root}/sub\n"
    assert nowhere == "Error: cwd no is not a directory"


def test_a_timeout_ends_the_command_and_says_so(use):
    assert use(call("bash", command="sleep 600 | cat", timeout=100)).endswith("after 100 ms]")


def test_no_provider_key_is_in_its_environment(use, project):
    project.env |= {"ANTHROPIC_API_KEY": "sk-ant-0123456789", "OWN": "kept"}
    command = 'echo "${MOCK_API_KEY-none} ${ANTHROPIC_API_KEY-none} $OWN"'
    assert use(call("bash", command=command)) == "none none kept\n"


def test_it_can_use_a_password_that_the_model_never_sees(use, project, model):
    command = 'printf %s "$TASKP_INPUT_TOKEN" | tee got'
    assert (
        use(call("bash", command=command), declare=TOKEN, inputs={"token": "hunter2!"}) == "*" * 8
    )
    assert (project.root / "got").read_text() == "hunter2!"
    assert "hunter2" not in str(model.requests)


def test_a_huge_output_keeps_both_ends_and_says_how_to_get_the_rest(use):
    result = use(call("bash", command="echo first; yes | head -c 20000000; echo last"))
    assert len(result) <= RESULT_LIMIT
    assert result.startswith("first\n") and result.endswith("last\n")
    assert "bytes cut here. To see them" in result


def test_a_cut_never_leaves_half_a_password(use):
    command = 'for i in {1..9000}; do printf %s "$TASKP_INPUT_TOKEN"; done'
    result = use(call("bash", command=command), declare=TOKEN, inputs={"token": "QZQZQZQZQZQZJ"})
    assert "cut here" in result and not set("QZJ") & set(result)


def test_history_can_tell_which_step_a_command_belongs_to(project):
    class Watcher(taskp.Frontend):
        def show(self, event):
            if isinstance(event, ProcessStarted):
                started.append(f"{event.step + 1} {event.group}\n")

    started = []
    project.skill("s", "```bash\ntrue\n```\n")
    run = taskp.prepare(taskp.Request(skill="s"), project.workspace(), Watcher())
    result = bash(ToolContext(run.workspace, run.cancel, run, 0), "echo $TASKP_STEP $$")
    assert [result.text] == started


def test_its_directory_may_start_at_home(use, project):
    project.write("~/x", "")
    assert use(call("bash", command="pwd", cwd="~")) == f"{project.home}\n"


def test_editors_and_pagers_do_not_wait(use, project):
    project.env |= {"GIT_EDITOR": "sleep 600 #", "PAGER": "sleep 600"}
    commit = "git init -q $T; git -C $T -c user.name=a -c user.email=a@b commit --allow-empty"
    project.env["T"] = project.env["TMPDIR"]
    result = use(call("bash", command=f"echo shown | $PAGER; {commit}", timeout=60_000))
    assert "shown" in result and "empty commit message" in result
