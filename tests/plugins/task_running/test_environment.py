import pytest


@pytest.fixture
def sub(project):
    (project.root / ".git").mkdir()
    return project.write("sub/file", "in sub\n").parent


def test_exports_win_over_env_then_the_caller_then_later_dotenv_files(skills, project):
    project.write(".env", "A=file\nB=file\nC=file\nD=file\nE=file\n")
    project.write(".env.prod", "D=prod\n")
    head = 'inputs: [{name: to}]\nenv: {A: env, B: "{{to}}"}\ndotenv: [.env, ".env.{{to}}", .none]'
    show = 'echo "$A $B $C $D $E"'
    skills.add("s", f"{head}\nhooks: {{before: '{show} >marks'}}", "export A=step", show)
    result = skills.run("s", {"to": "prod"}, env={"B": "caller", "C": "caller"})
    assert result.output == "step prod caller prod file\n"
    assert skills.marks == ["env", "prod", "caller", "prod", "file"]


def test_a_dotenv_file_as_people_save_it(skills, project):
    text = "export A = 1 # note\r\n\r\nB=\"${A}\\n${OUTER}\"\r\nC='${A}$(x)'\r\nBARE\r\n"
    project.write(".env", text.encode("utf-8-sig"))
    skills.add("s", "dotenv: .env", 'echo "$A|$B|$C|${BARE-unset}"')
    assert skills.run("s", env={"OUTER": "o"}).output == "1|1\no|${A}$(x)|unset\n"
    project.write(".env", 'A=1\n\nTOKEN="never closed\n')
    error = skills.refusal("s")
    assert "line 3 of" in error.message
    assert "never closed" not in error.format()


def test_secret_looking_values_stay_out_of_logs_plans_and_history(skills, project):
    project.write(".env", "DB_PASSWORD=hunter2\nURL=pg://me:opensesame@db\nHOST=example\n")
    skills.add("s", "dotenv: .env", 'echo "$DB_PASSWORD $URL $HOST" >&2; false')
    assert skills.run("s").log == "******** pg://me:********@db example\n"
    assert "dotenv: .env (DB_PASSWORD, URL, HOST)" in skills.run("s", dry_run=True).output
    stored = b"".join(path.read_bytes() for path in project.home.rglob("*") if path.is_file())
    assert b"hunter2" not in stored
    assert b"opensesame" not in stored


def test_a_need_may_write_the_dotenv_file_and_create_the_directory(skills):
    skills.add("setup", "", "mkdir out; echo A=1 >out/.env")
    skills.add("s", "needs: setup\ncwd: out\ndotenv: .env", 'echo "$A ${PWD##*/}"')
    assert skills.run("s").output == "1 out\n"


def test_a_need_reads_the_dotenv_file_that_an_earlier_need_wrote(skills):
    skills.add("setup", "", "echo A=1 >.env")
    skills.add("use", "dotenv: .env", 'echo "$A"')
    skills.add("top", "needs: [setup, use]")
    assert skills.run("top").output == "1\n"


def test_a_confined_run_reads_no_dotenv_file_outside_the_project(skills, project):
    project.write(project.home / "private", "A=outside\n")
    project.write(".env", "A=inside\n")
    skills.add("s", "dotenv: .env", 'echo "$A"')
    assert skills.run("s", sandbox=True).output == "inside\n"
    skills.add("s", "dotenv: ../home/private", 'echo "$A"')
    assert "does not let s read" in skills.refusal("s", sandbox=True).message


def test_an_action_adds_to_the_env_of_its_skill(skills, project):
    head = "env: {A: skill, B: skill}\nactions: {a: {env: {B: action}}}"
    project.skill("s", f'---\n{head}\n---\n## action:a\n```bash\necho "$A $B"\n```\n')
    assert skills.run("s:a").output == "skill action\n"


def test_a_computed_default_starts_in_the_skills_directory(skills, project, sub):
    project.write("VERSION", "1.2\n")
    head = 'cwd: "{{__project__}}"\ninputs: [{name: v, default: {run: cat VERSION}}]'
    skills.add("s", head, "echo {{v}}")
    skills.add("top", "needs: s")
    assert skills.run("top", cwd="sub").output == "1.2\n"
    assert skills.frontend.asked == []


def test_cwd_moves_steps_and_hooks_and_a_path_input_keeps_its_meaning(skills, project, sub):
    head = 'cwd: "{{__project__}}"\ninputs: [{name: f, type: path}]\nhooks: {after: pwd >marks}'
    skills.add("s", head, "pwd; cat {{f}}; echo {{__cwd__}}")
    assert skills.run("s", {"f": "file"}, cwd="sub").output == f"{project.root}\nin sub\n{sub}\n"
    assert (skills.marks, skills.said) == ([str(project.root)], "")


def test_without_cwd_a_run_below_the_project_says_so(skills, project, sub):
    project.write(".env", "A=1\n")
    skills.add("s", "dotenv: .env", 'echo "$PWD $A"')
    assert skills.run("s", cwd="sub").output == f"{sub} 1\n"
    assert f"s runs in {sub}, not in the project's folder" in skills.said
    skills.add("other", "", "true")
    skills.add("top", "needs: [s, other]")
    assert (skills.run("top", cwd="sub").ok, skills.said.count("runs in")) == (True, 1)
    assert (skills.run("s").ok, skills.said) == (True, "")


def test_resume_goes_on_in_the_same_directory(skills, project, sub):
    skills.add("s", "cwd: sub", "test -e mended; pwd")
    assert not skills.run("s").ok
    project.write("sub/mended", "")
    assert project.run("resume").out == f"{sub}\n"


def test_a_step_takes_its_directory_from_variables(skills, project):
    head = "inputs: [{name: d, required: false}]"
    scripts = "@capture=made|mkdir -p 'a b/c'; echo c", '@cwd="{{d}}/{{made}}"|pwd'
    skills.add("s", head, *scripts)
    assert skills.run("s", {"d": "a b"}).output == f"c\n{project.root}/a b/c\n"
    skills.add("empty", head, "@cwd={{d}}|echo ran >marks")
    assert (skills.run("empty").ok, skills.marks) == (False, [])
    skills.add("typo", "", "@cwd={{nope}}|true")
    assert skills.problems("typo") == ['unknown variable "nope"']


def test_mistakes_are_found_before_anything_runs(skills):
    skills.add("s", 'env: {A-B: x, PATH: "bin:$PATH", C: "{{nope}}"}', "true")
    assert sorted(skills.problems("s")) == [
        '"A-B" cannot be the name of an environment variable',
        "env.PATH is plain text: $ is not expanded",
        'unknown variable "nope"',
    ]
    skills.add("gone", "cwd: gone", "true")
    assert "gone is not a directory" in skills.refusal("gone").message
