"""Finding a skill."""

import json
import sys
from pathlib import Path

import pytest

ACTIONS = """
    ---
    description: Manage chores
    actions:
      add: {description: Write one down}
      list: {description: Show them all}
    ---
    ## action:add
    ```bash
    echo added-$((1+1))
    ```
    ## action:list
    ```bash
    echo listed
    ```
    """


def test_typing_and_enter_runs_the_best_match_as_soon_as_there_is_a_frame(tui, skill):
    skill("audit-deploys", "echo wrong")
    skill("deploy", "echo deployed-$((6*7))")
    screen = tui("tui", "--approve").see("Search skills").press("deploy", "Enter")
    screen.see("deployed-42", "✓ done", "$ taskp run deploy")
    assert b"--approve" not in screen.raw  # The command line refuses it where no model runs.
    assert screen.press("Esc").end() == 0
    assert screen.is_restored
    assert b"taskp run deploy" in screen.raw.rpartition(b"\x1b[?1049l")[2]


def test_search_covers_actions_and_descriptions_and_marks_the_match(tui, project, skill):
    project.skill("task", ACTIONS)
    skill("tidy", "true", description="Sweep the cellar", at=project.home)
    screen = tui().see("task:add", "task:list", "tidy")
    screen.press("cellar").see("▌ tidy", "global · ~/.taskp/skills/tidy").lose("task:add")
    marked = [cell.data for cell in screen.screen.buffer[2].values() if cell.underscore]
    assert "".join(marked) == "cellar"
    screen.press("Ctrl-U", "zzz").see("Nothing matches").press("Enter", "Ctrl-U", "tadd", "Enter")
    screen.see("added-2")


def test_the_skill_that_ran_last_comes_first(tui, skill):
    for name in ("alpha", "beta"):
        skill(name, f"echo ran-{name}")
    screen = tui().see("▌ alpha").press("Down", "Enter").see("ran-beta", "✓ done")
    screen.press("Enter").see("▌ beta", "recent")
    assert screen.lines[2].startswith("▌ beta")


def test_the_preview_renders_markdown_and_hides_a_default_password(tui, skill):
    keys = "inputs: [{name: pw, type: password, message: Which key, default: hunter2}]"
    skill("vault", "# Unlock\nBe **careful** with `List<T>`.", "echo {{pw}}", keys=keys)
    screen = tui(size=(120, 30)).see("Be careful with List<T>.", "Which key", "local · .taskp/")
    assert b"hunter2" not in screen.raw


def test_a_broken_skill_shows_its_error_and_does_not_run(tui, skill):
    skill("bad", "touch ran; echo {{nope}}")
    screen = tui().see("broken", 'unknown variable "nope"')
    screen.press("Enter").see("Opening bad", 'unknown variable "nope"', "Esc back")
    screen.press("Esc").see("Search skills")


def test_with_no_skills_it_says_how_to_make_one(tui):
    tui(env={"TASKP_DISABLE_PLUGINS": "todo,toolkit,docs,tasks"}).see("taskp init NAME")


def test_run_with_no_name_opens_the_picker_and_needs_no_history(tui, skill):
    skill("only", "false")
    screen = tui("run", env={"TASKP_DISABLE_PLUGINS": "history"}).see("▌ only")
    assert "resume" not in screen.press("Enter").see("✗ failed", "Esc quit").text


def test_a_slow_source_holds_up_neither_the_first_frame_nor_typing(tui, project, skill):
    project.plugin(
        "slow",
        """
        import time
        from taskp import SkillSource, hookimpl

        def find(workspace, name):
            while not (workspace.cwd / "go").exists():
                time.sleep(0.02)
            return []

        @hookimpl
        def taskp_skill_sources():
            yield SkillSource(name="slow", find=find)
        """,
    )
    skill("late", "echo came-$((2+2))")
    screen = tui().see("Looking for skills").press("late").see("› late").press("Enter")
    screen.see("Esc back")
    project.write("go", "")
    screen.see("came-4")


def test_groups_of_actions_open_a_picker_of_their_own(tui, project):
    project.plugin(
        "nest",
        """
        from taskp import Listing, Skill, SkillSource, hookimpl

        def find(workspace, name):
            def made(ref, **fields):
                scope = workspace.global_scope
                return Skill(ref=ref, scope=scope, path=scope.root, mode="template", **fields)

            leaf = made("nest:group:leaf", body="```bash\\necho deep-$((1+2))\\n```", syntax="")
            top = made("nest", actions={"group": made("nest:group", actions={"leaf": leaf})})
            where = {"scope": top.scope, "path": top.path}
            yield Listing(name="nest", load=lambda _: top, actions={"group": ""}, **where)

        @hookimpl
        def taskp_skill_sources():
            yield SkillSource(name="nest", find=find)
        """,
    )
    screen = tui().see("nest:group").press("nest", "Enter").see("▌ nest:group:leaf", "Esc back")
    screen.press("Enter").see("deep-3")


def test_japanese_is_searched_and_stays_aligned_through_resizes(tui, skill):
    skill("deploy", "true", description="本番環境へデプロイします。" * 8)
    skill("other", "true")
    screen = tui().see("本番環境").press("デプロイ").lose("other")
    screen.resize(121, 30).until(lambda: screen.screen.buffer[2][54].data == "│")
    assert all(screen.screen.buffer[row][54].data == "│" for row in range(2, 29))
    screen.resize(12, 4).until(lambda: "Enter run" not in screen.text)
    screen.resize(80, 24).until(lambda: "Esc quit" in screen.lines[23])


@pytest.mark.parametrize("env", [{}, {"NO_COLOR": "1"}])
def test_colours_are_the_terminals_own_and_no_color_removes_them(tui, skill, env):
    skill("paint", "# Title\nSome `code`.", "printf '\\e[32mgreen\\e[0m\\n'")
    screen = tui(env=env)

    def colours():
        cells = [cell for row in screen.screen.buffer.values() for cell in row.values()]
        assert {cell.bg for cell in cells} == {"default"}
        return {cell.fg for cell in cells if cell.data.strip()} - {"default"}

    screen.see("Some code.")
    assert bool(colours()) != bool(env)
    assert not colours() & {"black", "white", "brightwhite"}
    screen.press("Enter").see("✓ done")
    assert ("green" in colours()) != bool(env)


def test_escape_sequences_in_a_description_are_only_text(tui, skill):
    skill("evil", "# \x1b]0;owned\x07 hi", "true", description='"a\\e[2J\\e]0;owned\\ab"')
    screen = tui().see("a\\x1b[2J", " hi")
    assert screen.screen.title == ""


def test_without_a_terminal_it_says_so(project):
    outcome = project.run("tui")
    assert (outcome.code, outcome.out) == (1, "")
    assert "needs a terminal" in outcome.err


def test_a_projects_new_server_starts_only_when_it_is_opened_and_then_offers_its_tools(
    tui, project
):
    server = Path(__file__).parents[1] / "mcp_client" / "fake_server.py"
    start = json.dumps(["-c", f"touch started; exec {sys.executable} -IS {server}"])
    project.config(f'[mcp.servers.fake]\ncommand = "sh"\nargs = {start}\n')
    screen = tui(env={"TASKP_NO_DAEMON": "1"}).see("▌ fake").press("Ctrl-T").see("Esc back")
    assert not (project.root / "started").exists()
    screen = tui(env={"TASKP_NO_DAEMON": "1"}).see("▌ fake").press("Enter").see("fake:echo")
    screen.press("echo", "Enter").see("Ctrl-R run").press("hello", "Ctrl-R").see("✓ done", "hello")
