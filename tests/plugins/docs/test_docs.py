import json
import subprocess
import sys

import pytest

import taskp
from taskp import TaskpError, find_skill


@pytest.fixture
def docs(project):
    (project.root / ".git").mkdir()

    def declare(pages, more=""):
        project.config(f'[docs.docs]\ndirectory = "./pages"\n{more}')
        for name, text in pages.items():
            project.write(f"pages/{name}", text)

    return declare


def read(project, ref, inputs=None):
    result = taskp.run(ref, inputs, cwd=project.root, env=project.env)
    if result.error:
        raise result.error
    return result.output


def every_page(project):
    return [page.ref for page in find_skill(project.workspace(), "docs").leaves()]


def test_a_page_is_reached_in_every_spelling_and_from_a_subfolder(project, docs):
    docs({"guides/intro.md": "# Intro\n{{x}} ${y}", "guides/v1.2.md": "old", "A: B.MD": "odd"})
    for words in (["guides", "intro"], ["guides:intro"], ["guides/intro.md"]):
        outcome = project.run("docs", *words, cwd=project.root / "pages/guides")
        assert outcome[:2] == (0, "# Intro\n{{x}} ${y}\n")
    assert read(project, "docs:Guides:INTRO").startswith("# Intro")
    assert read(project, "docs:guides:v1.2") == "old\n"
    assert read(project, "docs:A_ B") == "odd\n"


def test_a_listing_has_titles_hides_empty_folders_and_joins_chains(project, docs):
    front = "---\nlayout: x\ntitle: 'Given'\n---\n# Not this"
    docs({"b.md": front, "A.md": "---\n# no\n---\n\n## Found\n", "x/y/z/p.md": "", "img/a.png": ""})
    outcome = project.run("docs")
    assert "Actions:\n  A  Found\n  b  Given\n\nGroups:\n  x:y:z\n" in outcome.out
    assert read(project, "docs:x:y:z:p") == "\n"


def test_a_page_beside_a_folder_of_its_name_keeps_its_suffix(project, docs):
    docs({"api.md": "about", "api/a.md": "", "api/b.md": "", "faq.md": "faq", "faq/pic.png": ""})
    assert every_page(project) == ["docs:api:a", "docs:api:b", "docs:api.md", "docs:faq"]
    assert read(project, "docs:api.md") == "about\n"


@pytest.mark.parametrize("pattern", ["drafts", "drafts/**", "DRAFTS/*", "**/drafts/", "./a/drafts"])
def test_what_is_excluded_is_reached_in_no_way(project, docs, pattern):
    pages = {"a/drafts/plan.md": "SECRET", "a/drafts/deep/plan.md": "SECRET", "a/open.md": ""}
    includes = ["a/drafts/plan.md", "link.md", "door/plan.md", "up/drafts/deep/plan.md"]
    docs(pages | {"index.md": "\n".join(f"@{i}" for i in includes)}, f'exclude = ["{pattern}"]')
    for link, target in {"link.md": "a/drafts/plan.md", "door": "a/drafts", "up": "a"}.items():
        (project.root / "pages" / link).symlink_to(target)
    assert every_page(project) == ["docs:a:open", "docs:index", "docs:up:open"]
    assert "SECRET" not in read(project, "docs:index")
    for path in ("a:drafts:plan", "a:Drafts:plan", "a:draft", "link", "door:plan", "up:drafts"):
        with pytest.raises(TaskpError, match="has no action") as raised:
            read(project, f"docs:{path}")
        assert "drafts" not in (raised.value.hint or "")


def test_nothing_outside_the_root_or_other_than_markdown_is_reached(project, docs):
    outside = project.write("pages-private/secret.md", "SECRET")
    includes = ["../pages-private/secret.md", outside, "out.md", "away/secret.md", "env.md"]
    docs({"index.md": "\n".join(f"@{name}" for name in includes), ".env": "SECRET"})
    links = {
        "out.md": outside,
        "away": outside.parent,
        "env.md": ".env",
        "self": ".",
        "o.md": "o.md",
    }
    for link, target in links.items():
        (project.root / "pages" / link).symlink_to(target)
    assert every_page(project) == ["docs:index"]
    outcome = project.run("docs", "index")
    assert "SECRET" not in outcome.out and outcome.err.count("is not a page of docs") == 5
    for path in ("..:pages-private:secret", outside, "out", "away/secret", "env", ".env"):
        with pytest.raises(TaskpError, match="has no action"):
            read(project, f"docs:{path}")


def test_includes_nest_from_the_including_page_and_can_be_turned_off(project, docs):
    index = b"\xef\xbb\xbftop\r\n  @part/one.md\r\n@ann see @z.md\r\n@z.md\r\n"
    pages = {"index.md": index, "part/one.md": "one\n@../z.md\n", "z.md": "end"}
    docs(pages)
    assert read(project, "docs:index") == "top\none\nend\n@ann see @z.md\nend\n"
    docs(pages, "includes = false")
    assert read(project, "docs:part:one") == "one\n@../z.md\n"


def test_an_include_cycle_is_an_error_that_check_finds_too(project, docs):
    docs({"a.md": "@b.md", "b.md": "text\n@a.md"})
    outcome = project.run("docs", "a")
    assert outcome[:2] == (1, "") and "a.md -> b.md -> a.md\n  pages/b.md:2" in outcome.err
    assert project.run("check").code == 3


def test_includes_that_multiply_are_refused(project, docs):
    docs({f"{n}.md": f"@{n + 1}.md\n" * 10 for n in range(20)} | {"20.md": "x"})
    with pytest.raises(TaskpError, match="includes add more than 10 MB"):
        read(project, "docs:0")


def test_a_tree_is_served_as_one_tool_that_takes_a_path(project, docs):
    docs(
        {"guides/intro.md": "# Start", "faq.md": "# Questions", "no.md": ""}, 'exclude = ["no.md"]'
    )
    server = project.spawn("serve")

    def ask(method, **params):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        server.stdin.write(json.dumps(message).encode() + b"\n")
        server.stdin.flush()
        while "id" not in (answer := json.loads(server.stdout.readline())):
            pass
        return answer["result"]

    def call(**arguments):
        result = ask("tools/call", name="docs", arguments=arguments)
        return result.get("isError", False), result["content"][0]["text"].strip()

    client = {"name": "test", "version": "1"}
    ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
    assert [tool["name"] for tool in ask("tools/list")["tools"]][:-3] == ["docs"]
    assert call() == (False, "faq  Questions\nguides/")
    assert call(path="guides/") == (False, "guides/intro  Start")
    assert call(path="guides/intro") == (False, "# Start")
    assert call(path="no")[0] and call(path="../pages/faq")[0]


@pytest.mark.parametrize(
    "pattern", ["docs/drafts", "./site/docs/drafts/*", "{root}/site/docs/drafts"]
)
def test_an_exclude_that_starts_above_the_root_still_hides_its_pages(project, pattern):
    for page in ("drafts/plan", "open", "more/drafts/other"):
        project.write(f"site/docs/{page}.md", "text\n")
    pattern = pattern.format(root=project.root)
    project.config(f'[docs.book]\ndirectory = "site/docs"\nexclude = ["{pattern}"]\n')
    assert project.run("book", "drafts", "plan").code == 2
    assert project.run("book", "more", "drafts", "other").out == "text\n"


def test_checking_lists_a_folder_no_more_often_for_holding_more_pages(project, docs):
    counter = (
        "import sys, taskp\n"
        "scans = []\n"
        "sys.addaudithook(lambda event, _: event == 'os.scandir' and scans.append(event))\n"
        "workspace = taskp.Workspace()\n"
        "skill = taskp.find_skill(workspace, 'docs')\n"
        "assert not taskp.skill_problems(workspace, skill, thorough=True)\n"
        "print(len(scans))\n"
    )
    docs({f"{number}.md": "# Page" for number in range(100)}, 'exclude = ["old/drafts"]')
    command = [sys.executable, "-P", "-c", counter]
    assert int(subprocess.check_output(command, cwd=project.root, env=project.env)) < 100
