"""Watching a run."""

from taskp.testing import Reply, call

WAIT = "until test -e go; do sleep 0.02; done"


def test_steps_show_their_state_while_output_arrives(tui, project, skill):
    steps = [
        f"# First\n```bash\necho live-$((1+1)) >&2; {WAIT}\n```",
        "# Second\n```bash\ntrue\n```",
    ]
    skill("two", *steps)
    screen = tui().see("▌ two").press("Enter").see("live-2", "○ 2 Second", "running", "tskp_")
    project.write("go", "")
    screen.see("✓ 1 First", "✓ 2 Second", "✓ done")


def test_ctrl_c_cancels_the_run_runs_its_cleanup_and_keeps_the_tui(tui, project, skill):
    skill(
        "slow",
        "echo began-$((1+1)); exec sleep 100",
        "touch later",
        keys="hooks: {after: touch tidy}",
    )
    screen = tui().see("▌ slow").press("Enter").see("began-2").press("Ctrl-C").see("■ cancelled")
    assert [(project.root / name).exists() for name in ("tidy", "later")] == [True, False]
    screen.press("Ctrl-C", "Enter").see("Search skills")


def test_one_key_resumes_a_failed_run_with_its_password(tui, project, skill):
    keys = "inputs: [{name: pw, type: password}]"
    skill("fix", "echo {{pw}} >>log", "test -e go; echo again-{{pw}} >>log", keys=keys)
    screen = tui().see("▌ fix").press("Enter", "hunter2", "Enter").see("✗ failed", "r resume")
    project.write("go", "")
    screen.press("r").see("✓ done")
    assert (project.root / "log").read_text() == "hunter2\nagain-hunter2\n"


def test_an_approval_shows_the_whole_step_and_starts_on_no(tui, project, skill):
    code = "".join(f": line-{n}\n" for n in range(40))
    skill("ask", f"```bash confirm\n{code}touch done\n```")
    screen = tui().see("▌ ask").press("Enter").see("Approval", "line-0", "↓ more", "● No")
    screen.press("End").see("touch done").press("Enter").see("■ stopped")
    assert not (project.root / "done").exists()
    screen.press("r").see("Approval").press("Ctrl-C").see("■ cancelled")
    screen.press("r").see("Approval").press("y", "Enter").see("✓ done")
    assert (project.root / "done").exists()


def test_a_projects_hooks_need_trust_before_a_global_skill_runs(tui, project, skill):
    project.config('[hooks]\non_success = ["touch hooked"]\n')
    skill("mine", "true", at=project.home)
    screen = tui().see("▌ mine").press("Enter").see("Trust this project?", "touch hooked")
    screen.press("Esc").see("not trusted", "not started").press("Enter").see("▌ mine")
    screen.press("Enter").see("Trust this project?").press("y", "Enter").see("✓ done")
    assert (project.root / "hooked").exists()


def test_an_agent_streams_markdown_and_asks_through_dialogs(tui, project, skill, model):
    def last(request):
        return f"## Report\n\nIt is **{request.results[0]}** and `List<T>`."

    model.script(call("ask_user", question="Which colour?"), call("bash", command="touch x"), last)
    skill("bot", "# Do it", keys="mode: agent\ntools: [ask_user, bash]")
    screen = tui("tui", "--model", "mock/big", "--approve").see("▌ bot").press("Enter")
    screen.see("Question", "Which colour?")
    assert "mock/big · tskp_" in screen.lines[0]
    screen.press("teal", "Enter").see("Approval", "touch x").press("y", "Enter")
    screen.see("✓ bash", "It is teal and List<T>.", "✓ done", "run bot --model mock/big --approve")
    assert screen.text.count("Report") == 1
    assert (project.root / "x").exists()


def test_an_answer_shows_before_it_ends_and_a_retry_replaces_it(tui, skill, model):
    model.script(Reply(text="A void start", end="drop"), Reply(text="So **far** good", end="stall"))
    skill("bot", "# Do it", keys="mode: agent")
    screen = tui().see("▌ bot").press("Enter").see("So far good", "running")
    assert "void" not in screen.text
    screen.press("Ctrl-C").see("■ cancelled", "So far good")


def test_output_cannot_redraw_the_screen(tui, skill):
    codes = r"\e[2J\e[H\e[?1049l\e]0;owned\a\ec\x01\e[5A\x02\xc2\x9b2J"
    skill("evil", f"printf 'before\\n{codes}after\\n10%%\\r99%%\\n\\xff\\tend'")
    screen = tui().see("▌ evil").press("Enter").see("before", "after", "\n99%\n", "�       end")
    screen.see("✓ done")
    assert screen.lines[0].startswith(" evil")
    assert screen.screen.title == ""
    assert screen.raw.rfind(b"\x1b[?1049l") < screen.raw.rfind(b"\x1b[?1049h")


def test_a_million_lines_are_bounded_and_scroll(tui, skill):
    skill("flood", "seq 1000000")
    screen = tui().see("▌ flood").press("Enter").see("\n1000000\n", "✓ done", "lines not kept")
    screen.press("Up").lose("\n1000000\n").press("Home").lose("99999")
    assert int(screen.lines[3]) > 900_000
    screen.press("End").see("\n1000000\n")


def test_scrolling_back_holds_still_while_output_goes_on(tui, project, skill):
    skill("more", "seq -f 'first %g' 100", f"{WAIT}; seq -f 'second %g' 100")
    screen = tui().see("▌ more").press("Enter").see("first 100").press("Home").see("first 1\n")
    project.write("go", "")
    assert "first 1\n" in screen.see("✓ done").text
    screen.press("Tab", "Tab").see("second 1\n")


def test_a_manual_step_shows_its_prose_and_an_undone_step_is_marked(tui, project, skill):
    manual = "# Lever\nMind the gap.\n```manual\nPull the lever.\n```"
    skill("ops", "touch made", "```bash undo\nrm made\n```", manual, "false")
    screen = tui().see("▌ ops").press("Enter").see("Manual step", "Mind the gap.", "Have you done")
    screen.press("y", "Enter").see("✗ failed", "[undo 1/3]", "↶", "undone")
    assert not (project.root / "made").exists()
