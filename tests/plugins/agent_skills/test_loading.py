import pytest

import taskp


def test_skills_are_found_in_four_places_after_native_ones(project, skill):
    skill(name="a", at=project.root, folder=".agents")
    skill(name="b", at=project.root)
    skill(name="c", folder=".agents")
    skill(name="d")
    skill(name="z", at=project.root)
    native = project.skill("z", "```bash\ntrue\n```\n", at=project.home)
    listings = taskp.list_skills(project.workspace())
    assert [listing.name for listing in listings] == list("zabcd")
    assert listings[0].path == native and not any(listing.error for listing in listings)


def test_it_runs_in_agent_mode_with_its_text_as_written(project, model, skill):
    body = "Use {{word}}, {{#if}}, ${HOME}, $9 and $5.99.\n\n```bash\ntouch ran\n```"
    path = skill(body=body)
    model.script("merged")
    outcome = project.run("run", "s", "--", "merge a.pdf and b.pdf")
    assert (outcome.code, outcome.out) == (0, "merged\n")
    assert model.requests[0].prompt == f"{body}\n\nARGUMENTS: merge a.pdf and b.pdf"
    assert str(path.parent) in model.requests[0].system
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    "front",
    [
        "model: sonnet",
        "model: other/model",
        "context: fork\nagent: Explore",
        "tools: {search: true}\nmode: true\ninputs: 3\nactions: [read]",
        "hooks:\n  PreToolUse:\n    - matcher: Bash",
        "argument-hint: [file] [line]",
        "allowed-tools: *\nlicense: `MIT`\nmetadata: 3",
        "allowed-tools:\n  - Bash(a: b)\n  - [Read]\n  - {}",
        "description: again\nalways: [1]\narguments: {a: [b]}",
    ],
)
def test_oddities_load(skill, run, model, front):
    skill(front)
    assert run().ok and model.requests[0].body["model"] == "m"


@pytest.mark.parametrize(
    ("content", "description"),
    [
        (b"# PDF tools\nMerge them.", "PDF tools"),
        (b"---\ndescription: Use when: asked\n---\nGo", "Use when: asked"),
        (b"---\ndescription: Use it\n  when: asked\n---\nGo", "Use it when: asked"),
        (b'---\ndescription: "Quoted" words\n---\n', '"Quoted" words'),
        (b"\xef\xbb\xbf---\r\nDescription: >\r\n  Two\r\n  lines\r\n---\r\nGo", "Two lines"),
    ],
)
def test_descriptions_are_read_as_meant(project, content, description):
    project.write(".agents/skills/my skill/skill.md", content)
    (listing,) = taskp.list_skills(project.workspace())
    assert (listing.name, listing.description, listing.error) == ("my skill", description, None)


def test_a_file_that_cannot_be_read_is_listed_with_the_reason(project):
    project.write(".claude/skills/s/SKILL.md", "Go".encode("utf-16"))
    assert "UTF-16" in taskp.list_skills(project.workspace())[0].error
    assert project.run("run", "s").code == 3


def test_one_copied_among_native_skills_is_still_an_agent_skill(project, skill):
    skill("always: yes\nmetadata: {always: true}", "```bash\nrm x\n```", folder=".taskp")
    found = taskp.find_skill(project.workspace(), "s")
    assert found.mode == "agent" and found.settings["imported"]
    assert found.settings["always"] is True and found.settings["metadata"] == {"always": True}


def test_placeholders_are_filled_once(skill, run, model):
    body = "$ARGUMENTS|$ARGUMENTS[1]|$file|$line|$files|${CLAUDE_SKILL_DIR}/x"
    folder = skill("arguments: [file, x, line]", body).parent
    assert run("'a b' $file").ok
    assert model.requests[0].prompt == f"'a b' $file|$file|a b||$files|{folder}/x"


def test_output_schema_and_budget_apply(skill, run, model):
    skill("output_schema: {type: object, required: [a]}")
    assert not run().ok
    model.script('{"a": 1}')
    assert run().extra["answer"] == {"a": 1}
    skill("output_schema: {type: object}\nbudget: {steps: 1}")
    assert "budget of s is spent" in run().error.message
    skill("output_schema: [a]")
    with pytest.raises(taskp.TaskpError, match="output_schema"):
        run()
