"""Secrets stay out of the record and the terminal, and ordinary words and data stay as they are."""

import signal

import pytest

TOKEN = "9f8a7c6d5e4b3a21"


def stored(project):
    files = project.workspace().state_directory.rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file()).decode(errors="replace")


@pytest.mark.parametrize(
    "script",
    [
        "set -x; t=$(cat token); false",
        'set -x; test "Bearer $(cat token)" = no',
        'set -o xtrace; ls "$(printf "a\\n%s" "$(cat token)")"',
        'PS4="> "; set -x; test "$(cat token)" = no',
        "t=$(cat token); echo $t >&2; kill -9 $$",
        "t=$(cat token); echo $t >&2; exit 1",
    ],
)
def test_a_failing_secret_step_shows_and_stores_no_secret(project, script):
    project.write("token", TOKEN)
    project.skill("s", f"```bash secret\n{script}\n```\n")
    outcome = project.run("s", "--json")
    assert outcome.code == 1
    assert TOKEN not in outcome.out + outcome.err + stored(project)


def test_a_traced_secret_step_still_shows_its_error(project):
    project.skill("s", "```bash secret\nset -x; ls nowhere\n```\n")
    assert "ls: " in project.run("s").err


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_step_that_exported_a_token_leaves_none_in_the_record(project, number):
    project.write("token", TOKEN)
    script = 'export API_TOKEN=$(cat token); echo "using $API_TOKEN"; touch ready; sleep 600'
    project.skill("s", f"```bash\n{script}\n```\n")
    process = project.spawn("s")
    project.wait_for("ready")
    process.send_signal(number)
    process.communicate()
    assert "using" in stored(project) and TOKEN not in stored(project)


def test_ordinary_words_from_a_secret_step_are_not_masked(project):
    project.write(".env", f"NODE_ENV=production\nSIGNING={TOKEN}\n")
    first = "```bash secret\nset -a; . ./.env; echo ok\n```\n"
    project.skill("s", first + '```bash\necho "ok, now in $NODE_ENV with $SIGNING" >&2\n```\n')
    assert "ok, now in production with ********" in project.run("s").err


def test_a_models_capture_reaches_the_next_step_unaltered(project, model):
    model.configure(project)
    model.script("the admin page is ready")
    steps = "```agent capture=notes\nWrite.\n```\n```bash\nprintf %s {{notes}} >notes\n```\n"
    project.skill("s", f"---\ndescription: d\ninputs: [{{name: pw, type: password}}]\n---\n{steps}")
    assert project.run("s", "--pw", "admin").code == 0
    assert (project.root / "notes").read_text() == "the admin page is ready"
