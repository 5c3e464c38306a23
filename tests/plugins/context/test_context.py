import json
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import taskp
from taskp import Secrets, Slot, TaskpError, Value
from taskp_context.binding import as_url


@pytest.fixture
def run(project, model):
    def run(*entries, x="", kind="text", **options):
        inputs = json.dumps([{"name": "x", "type": kind, "required": False}])
        listed = "".join(f"\n  - {json.dumps(entry)}" for entry in entries)
        project.skill("s", f"---\nmode: agent\ninputs: {inputs}\ncontext:{listed}\n---\nGo.\n")
        model.always = "done"
        return taskp.run("s", {"x": x}, cwd=project.root, env=project.env, **options)

    return run


@pytest.fixture
def prompt(run, model):
    def prompt(*entries, **options):
        result = run(*entries, **options)
        assert result.ok, result.error
        return model.requests[-1].prompt

    return prompt


@pytest.fixture
def site(project, model):
    model.configure(project, more='[fetch]\nallow_hosts = ["127.0.0.1"]')
    handler = partial(SimpleHTTPRequestHandler, directory=project.root)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_file_joins_the_prompt_under_its_name(prompt, project):
    project.write("src/a b.py", b"\xef\xbb\xbfone\r\n{{x}}\r\n")
    text = prompt({"Type": "File", "path": "src/{{x}}"}, x="a b.py")
    assert '<file source="src/a b.py">\none\n{{x}}\n</file>' in text


def test_a_value_in_a_command_stays_text(prompt, project):
    text = prompt({"type": "command", "run": "printf '[%s]' {{x}}"}, x="$(touch M); it's  *")
    assert "\n[$(touch M); it's  *]\n</command>" in text
    assert not (project.root / "M").exists()


def test_a_value_in_a_glob_stays_text_unless_it_is_the_glob(prompt, project):
    for name in ("app/[id]/a.ts", "app/i/b.ts"):
        project.write(name, "")
    text = prompt({"type": "glob", "pattern": "app/{{x}}/*.ts"}, x="[id]")
    assert "a.ts" in text and "b.ts" not in text
    for pattern, x in (("{{x}}", "app/**"), ("app/{{x|raw}}/*", "*")):
        assert prompt({"type": "glob", "pattern": pattern}, x=x).count("<file") == 2


def test_a_glob_leaves_out_what_is_ignored_hidden_or_binary(prompt, project):
    project.write(".gitignore", "ignored\n")
    project.write("binary", b"\0")
    for name in ("ignored", ".env", ".ci/job.yml", "kept"):
        project.write(name, "text")
    assert prompt({"type": "glob", "pattern": "**/*"}).count("<file") == 1
    assert ".ci/job.yml" in prompt({"type": "glob", "pattern": ".ci/*"})
    assert "[no files match]" in prompt({"type": "glob", "pattern": "*.rs"})


def test_an_image_goes_as_what_its_bytes_are(prompt, project, model):
    project.write("shot.png", b"\xff\xd8\xff\xe0jpeg")
    prompt({"type": "image", "path": "{{x}}.png"}, x="shot")
    parts = model.requests[0].messages[-1]["content"]
    assert {"url": "data:image/jpeg;base64,/9j/4GpwZWc="} in [p.get("image_url") for p in parts]


@pytest.mark.parametrize("url", ["SITE/{{x}}.html", "SITE/{{x|url}}.html"])
def test_a_page_is_fetched_with_its_value_encoded_once(prompt, project, site, url):
    project.write("a b#%41?.html", "<h1>Found</h1>")
    assert "# Found" in prompt({"type": "url", "url": url.replace("SITE", site)}, x="a b#%41?")


def test_a_value_may_be_the_whole_url_and_the_address_rule_holds(run, prompt, project, model, site):
    project.write("a.txt", "found")
    assert "found" in prompt({"type": "url", "url": "{{x}}"}, x=f"{site}/a.txt?q=1")
    model.configure(project)
    assert "not a public address" in str(run({"type": "url", "url": f"{site}/a.txt"}).error)


def test_a_password_in_a_url_shows_nowhere(run, site):
    result = run({"type": "url", "url": site + "/no?k={{x}}"}, x="hunter 2/!", kind="password")
    assert "HTTP 404" in str(result.error) and "hunter" not in result.error.format() + result.log


@given(st.text(min_size=1), st.text(min_size=1))
def test_values_stay_in_their_parts_of_a_url(path, query):
    assume(".." not in path.split("/"))
    values = {"p": Value(path), "q": Value(query)}
    parts = ["https://h/a/", Slot("p", path), "?q=", Slot("q", query), "&z=1"]
    url = urlsplit(as_url(parts, values, Secrets()))
    assert (url.netloc, unquote(url.path), url.fragment) == ("h", f"/a/{path}", "")
    assert parse_qs(url.query) == {"q": [query], "z": ["1"]}


@pytest.mark.parametrize(
    ("before", "text"), [("https://", "a/b"), ("https://", "a@b"), ("https://h/a/", "../b")]
)
def test_a_value_cannot_steer_a_url_elsewhere(before, text):
    with pytest.raises(TaskpError, match='the value of "x"'):
        as_url([before, Slot("x", text), ".example/"], {"x": Value(text)}, Secrets())


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"type": "file", "path": "gone"}, "no such file"),
        ({"type": "file", "path": "wide"}, "UTF-16"),
        ({"type": "file", "path": "huge"}, "limit of 2 MB"),
        ({"type": "glob", "pattern": "hu*"}, "2 MB"),
        ({"type": "image", "path": "wide"}, "not a PNG, JPEG, GIF or WebP"),
        ({"type": "command", "run": "false | cat"}, "failed with status 1"),
        ({"type": "command", "run": "yes"}, "printed more than 2 MB"),
    ],
)
def test_context_that_cannot_be_had_fails_the_run_at_its_line(run, project, model, entry, why):
    project.write("wide", "hi".encode("utf-16"))
    project.write("huge", "x" * 2_000_001)
    error = run(entry).error
    assert why in error.message and error.place.line == 5
    assert model.requests == []


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"path": "a"}, "needs a type"),
        ({"type": "fiel", "path": "a"}, 'did you mean "file"'),
        ({"type": "glob", "path": "a"}, 'needs the key "pattern"'),
        ({"type": "file", "path": "a", "lines": "2"}, 'no key "lines"'),
        ({"type": "file", "path": "{{y}}"}, 'unknown variable "y"'),
    ],
)
def test_a_faulty_entry_makes_the_skill_invalid(run, entry, why):
    with pytest.raises(TaskpError) as raised:
        run(entry)
    assert raised.value.code == 3 and why in raised.value.format()


def test_an_entry_for_an_input_that_was_left_out_is_skipped(prompt):
    assert prompt({"type": "image", "path": "{{x}}"}).strip() == "Go."


def test_a_dry_run_names_the_context_and_collects_none(run, project, model):
    result = run({"type": "command", "run": "touch {{x}}"}, x="a b", dry_run=True)
    assert "touch 'a b'" in result.output
    assert not (project.root / "a b").exists() and model.requests == []


def test_the_author_may_name_a_file_outside_but_a_link_may_not(run, prompt, project):
    notes = project.write(project.home / "notes", "private")
    assert "private" in prompt({"type": "file", "path": "~/notes"})
    (project.root / "README.md").symlink_to(notes)
    assert "needs approval" in str(run({"type": "file", "path": "README.md"}).error)
    assert "private" not in prompt({"type": "glob", "pattern": "*.md"})


def test_a_value_cannot_climb_out_of_the_place_that_the_author_named(run, prompt, project):
    project.write(project.home / "notes/a.md", "a note")
    key = project.write(project.home / "key.md", "private")
    assert "a note" in prompt({"type": "file", "path": "~/notes/{{x}}.md"}, x="a")
    for path, x in (("~/notes/{{x}}.md", "../key"), ("src/{{x}}", "../../home/key.md")):
        assert "needs approval" in str(run({"type": "file", "path": path}, x=x).error)
    assert "private" in prompt({"type": "file", "path": "{{x}}"}, x=str(key))
    assert "a note" in prompt({"type": "glob", "pattern": "{{x}}"}, x="~/notes/*.md")


def test_an_entry_that_needs_a_capture_joins_the_agent_steps_after_it(project, model):
    project.write("a.txt", "found")
    steps = "```agent\nFirst.\n```\n```bash capture=f\necho a.txt\n```\n```agent\nThen.\n```\n"
    project.skill("s", "---\ncontext: [{type: file, path: '{{f}}'}]\n---\n" + steps)
    assert "once f is captured" in project.run("run", "s", "--dry-run").out
    model.always = "done"
    assert project.run("run", "s").code == 0
    assert ["found" in request.prompt for request in model.requests] == [False, True]


def test_check_warns_of_context_that_no_model_reads(project):
    project.skill("s", "---\ncontext: [{type: file, path: a}]\n---\n```bash\ntrue\n```\n")
    outcome = project.run("check")
    assert "only a model reads context" in outcome.out + outcome.err


@pytest.mark.parametrize("branches", ["{{x|raw}}{{else}}true", "true{{else}}{{x|raw}}"])
def test_check_reviews_both_branches_of_a_command(project, branches):
    entries = json.dumps([{"type": "command", "run": "{{#if x}}" + branches + "{{/if}}"}])
    project.skill("s", f"---\nmode: agent\ninputs: [{{name: x}}]\ncontext: {entries}\n---\nGo.\n")
    outcome = project.run("check")
    assert (outcome.out + outcome.err).count("runs its value as code") == 1
