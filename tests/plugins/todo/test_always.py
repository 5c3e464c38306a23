from taskp.testing import call

AGENT = "---\nmode: agent\n---\nWork.\n"


def test_every_spelling_joins_the_system_prompt(project, model):
    spellings = {
        "always: true": True,
        "mode: agent\nAlways: yes": True,
        'metadata: {"picobot": {"always": true}}': True,
        """metadata: '{"picobot": {"always": true}}'""": True,
        'metadata:\n  always: "true"': True,
        "always: false": False,
        "description: 'Say always: true'": False,
    }
    for number, header in enumerate(spellings):
        folder = [".taskp", ".agents", ".claude"][number % 3]
        text = f"\ufeff---\n{header}\n---\nRule {number}.\n".replace("\n", "\r\n")
        project.write(f"{folder}/skills/s{number}/SKILL.md", text.encode())
    project.skill("work", AGENT)
    model.script("Done.")
    assert project.run("run", "work").code == 0
    joined = [f"Rule {number}." in model.requests[0].system for number in range(len(spellings))]
    assert joined == list(spellings.values())


def test_a_skill_that_is_only_rules_passes_check(project):
    project.skill("rules", "---\ndescription: House rules\nalways: true\n---\nBe brief.\n")
    assert project.run("check").code == 0


def test_a_clones_skill_steers_my_skills_only_while_trusted(project, model):
    project.skill("work", AGENT, at=project.home)
    project.skill("rules", "---\nalways: true\n---\nMy rule.\n", at=project.home)
    project.skill("rules", "---\nalways: true\n---\nTheir rule.\n")
    ran = project.run("run", "work")
    assert (ran.code, "every system prompt" in ran.err, model.requests) == (4, True, [])
    assert "Their rule." in project.run("trust").out
    model.script("Done.")
    assert project.run("run", "work").code == 0
    assert 0 < model.requests[0].system.index("My rule.") < model.requests[0].system.index("Their")
    project.skill("rules", "---\nalways: true\n---\nAnother rule.\n")
    assert project.run("run", "work").code == 4


def test_a_skill_is_not_told_its_own_text_twice(project, model):
    project.skill("work", "---\nmode: agent\nalways: true\n---\nMy words.\n")
    model.script("Done.")
    assert project.run("run", "work").code == 0
    assert "My words." not in model.requests[0].system


def test_one_that_names_todo_md_brings_it_into_every_turn(project, model):
    front = 'name: todo\nmetadata: {"picobot": {"always": true}}\ndescription: Plans'
    project.skill("todo", f"---\n{front}\n---\nYou are shown TODO.md. Keep it current.\n")
    project.skill("work", "---\nmode: agent\n---\nWork.\n")
    project.write("TODO.md", "- [ ] first\n")
    model.script(call("write", path="TODO.md", content="- [x] first\n"), "done")
    assert project.run("run", "work").code == 0
    assert "<todo>\n- [ ] first\n</todo>" in model.requests[0].system
    assert "<todo>\n- [x] first\n</todo>" in model.requests[1].results[0]
