def test_neighbours_run_together_and_the_next_step_waits_for_all(skills):
    skills.add(
        "s",
        "",
        f"@parallel id=web capture=v|{skills.meet('a', 'b')}; sleep 0.1; printf wh; printf ole",
        f"@parallel|{skills.meet('b', 'a')}; echo two; echo problem >&2",
        "echo got {{v}}",
    )
    result = skills.run("s")
    *together, last = result.output.splitlines()
    assert (sorted(together), last) == (["[2] two", "[web] whole"], "got whole")
    assert "[2] problem\n" in result.log


def test_a_variable_that_two_steps_set_is_unavailable(skills):
    first = "@parallel|until test -e second; do sleep 0.01; done; sleep 0.1; export X=first Y=y"
    skills.add("s", "", first, "@parallel|export X=second; touch second", 'echo "$X $Y"')
    assert "each changed it, in parallel" in skills.run("s").error.message
    assert "later steps run without $X" in skills.said
    add = "@parallel|n=$((n + 1))"
    skills.add("s", "", "n=1", add, add, "echo $n")
    assert "needs $n" in skills.run("s").error.message


def test_what_each_step_adds_is_merged_in_the_order_of_the_file(skills):
    add = "@parallel|list+=({0}); text+={0}; same=1; PATH=/{0}:$PATH".format
    show = 'echo "${list[*]} $text $same ${PATH:0:6}" >>marks'
    skills.add("s", "", "list=(o); text=o", add("a"), add("b"), show, f"@undo|{show}", "false")
    skills.run("s")
    assert skills.marks == ["o", "a", "b", "oab", "1", "/b:/a:"] * 2


def test_different_keys_of_a_map_are_merged(skills, modern_bash):
    steps = "@parallel|m[a]=1", "@parallel|m[b]=2", 'echo "${m[a]}${m[b]}${m[o]}"'
    skills.add("s", "", "declare -A m=([o]=0)", *steps)
    assert skills.run("s").output == "120\n"


def test_a_failure_lets_its_neighbours_finish_and_resume_runs_only_the_rest(skills, project):
    failing = f"@parallel|{skills.meet('a', 'b')}; test -e mended; echo a >>marks"
    slow = f"@parallel|{skills.meet('b', 'a')}; sleep 0.1; echo b >>marks"
    skills.add("s", "", failing, slow, "echo c >>marks")
    assert (skills.run("s").status, skills.marks) == ("failed", ["b"])
    project.write("mended", "")
    assert (project.run("resume").code, skills.marks) == (0, ["b", "a", "c"])


def test_a_neighbours_capture_is_an_error_and_a_lone_step_a_warning(skills):
    skills.add("s", "", "@parallel capture=v|echo 1", "@parallel|echo {{v}}")
    assert (
        skills.refusal("s").message
        == '"v" is captured by a step that runs in parallel with this one'
    )
    skills.add("lone", "", "@parallel|echo 1")
    assert "does nothing" in skills.problems("lone")[0]
    assert skills.run("lone").output == "1\n"


def test_a_neighbours_variable_is_never_empty(skills):
    skills.add("s", "", "@parallel|DIR=x", '@parallel|echo "build/$DIR" >>marks')
    assert "runs in parallel with it" in skills.run("s").error.message
    skills.add("s", "", "DIR=a", "@parallel|DIR=x; n=1", '@parallel|n=2; echo "$DIR$n" >>marks')
    assert skills.run("s").ok and skills.marks == ["a2"]
