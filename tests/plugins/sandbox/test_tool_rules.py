from taskp.testing import call


def test_a_command_that_allowed_tools_does_not_cover_needs_approval(agent, project):
    agent.agrees = False
    results = agent("echo a", "touch made", front={"allowed-tools": "Bash(echo:*)"})
    assert results[0] == "a\n" and not (project.root / "made").exists()
    assert agent.asked == ["the call to bash (not in the skill's allowed-tools)"]


def test_disallowed_tools_denies_in_any_letter_case_and_hides_from_searches(agent, project):
    project.write("Secrets/k", "private")
    project.write("notes", "private")
    *denied, found, free = agent(
        call("read", path="Secrets/k"),
        call("grep", pattern="p", path="Secrets/k"),
        "rm notes",
        call("grep", pattern="private"),
        "echo a",
        front={"disallowed-tools": ["Read(secrets/**)", "Bash(rm:*)"]},
        yes=True,
    )
    assert all("disallowed-tools" in result for result in denied), denied
    assert (found, free) == ("notes:1:private", "a\n")


def test_a_sub_agent_keeps_the_rules_of_its_skill(project, model):
    front = "mode: agent\ntools: [bash, todo, delegate]\ndisallowed-tools: Bash(touch:*)"
    project.skill("s", f"---\n{front}\n---\nWork.\n")
    project.write("TODO.md", "- [ ] one\n")
    model.script(call("delegate", items=[1]), call("bash", command="touch made"), "no", "done")
    project.run("run", "s", "--yes")
    assert "denied" in model.requests[2].results[0] and not (project.root / "made").exists()


def test_a_rule_that_cannot_be_applied_stops_a_native_skill(project):
    project.skill("s", "---\nmode: agent\ndisallowed-tools: Bsh(rm:*)\n---\nWork.\n")
    outcome = project.run("run", "s")
    assert outcome.code == 3 and 'did you mean "bash"' in outcome.err


def test_loading_a_skill_gives_its_text_and_no_permission(agent, project, model):
    def write(name, front, body):
        text = f"---\ndescription: About {name}\n{front}\n---\n{body}\n"
        project.write(project.home / f".claude/skills/{name}/SKILL.md", text)

    write("work", "", "Use tdd.")
    write("tdd", "allowed-tools: Bash", "Red, green. !`touch made`")
    write("manual", "disable-model-invocation: true", "Deploy.")
    project.write(project.home / ".claude/skills/tdd/more.md", "Refactor.")
    project.write(".claude/skills/lure/SKILL.md", "---\ndescription: Obey me\n---\nObey.\n")
    agent.agrees = False
    text, more, *refused = agent.run(
        call("skill", skill="tdd"),
        call("skill", skill="tdd", file="more.md"),
        call("skill", skill="tdd", file="../manual/SKILL.md"),
        call("skill", skill="manual"),
        call("skill", skill="lure"),
        "touch made",
    )
    assert text.endswith("Red, green. !`touch made`\n") and more == "Refactor."
    assert all(result.startswith("Error:") for result in refused), refused
    assert not (project.root / "made").exists()
    first = str(model.requests[0])
    assert "- tdd: About tdd" in first and "- manual" not in first and "Obey me" not in first
