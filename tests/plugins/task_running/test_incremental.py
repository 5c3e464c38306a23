import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp import Slot
from taskp_incremental import snapshots
from taskp_incremental.patterns import Pattern, find_files

HEAD = """\
sources: ["src/**/*.c"]
outputs: [app]
dotenv: .env
inputs: [{name: mode, default: debug}]
hooks: {before: echo hook >>marks}"""
BUILD = "test ! -e broken; cat src/*.c >app; echo built"


@pytest.fixture
def built(skills, project):
    project.write("src/a.c", "one")
    project.write("src/deep/b.c", "two")
    skills.add("build", HEAD, BUILD)
    assert runs(skills)


def runs(skills, name="build", *args, **options):
    result = skills.run(name, *args, **options)
    assert result.ok
    return "built" in result.output


@pytest.mark.parametrize("settled_ns", [0, snapshots.SETTLED_NS])
def test_contents_count_and_times_do_not(built, skills, project, monkeypatch, settled_ns):
    monkeypatch.setattr(snapshots, "SETTLED_NS", settled_ns)
    source = project.root / "src/a.c"
    assert (runs(skills), skills.said, skills.marks) == (False, "", ["hook"])
    source.touch()
    project.write("src/notes.txt", "")
    assert not runs(skills)
    times = source.stat()

    def edit_and_keep_the_time():
        source.write_text("ONE")
        os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))

    changes = {
        "src/a.c has changed": edit_and_keep_the_time,
        "src/.new.c is new": lambda: project.write("src/.new.c", ""),
        "src/deep/b.c is missing": (project.root / "src/deep/b.c").unlink,
        "app has changed": lambda: project.write("app", "edited"),
        "app is missing": (project.root / "app").unlink,
        "its env or dotenv changed": lambda: project.write(".env", "API_TOKEN=a-secret-value"),
        "its secrets changed": lambda: project.write(".env", "API_TOKEN=another-secret"),
        "its text changed": lambda: skills.add("build", HEAD, f"{BUILD} again"),
    }
    for reason, change in changes.items():
        change()
        assert (runs(skills), skills.said) == (True, f"build runs because {reason}")
        assert not runs(skills)
    assert runs(skills, rerun=True)
    assert runs(skills, "build", {"mode": "release"})
    assert runs(skills)


def test_two_edits_within_one_tick_are_seen(built, skills, project, monkeypatch):
    def coarse(root, patterns):
        files, unmatched = find_files(root, patterns)
        return {p: (s[0], tick, tick, *s[3:]) for p, s in files.items()}, unmatched

    tick = (project.root / "app").stat().st_ctime_ns
    monkeypatch.setattr(snapshots, "find_files", coarse)
    monkeypatch.setattr(snapshots.time, "time_ns", lambda: tick + 1)
    assert not runs(skills)
    project.write("src/a.c", "ONE")
    assert runs(skills)


def test_only_a_complete_success_counts(built, skills, project):
    broken = project.write("broken", "")
    assert not skills.run("build", rerun=True).ok
    broken.unlink()
    assert runs(skills)
    skills.add("two", "sources: src", "true", "echo built")
    assert skills.project.run("run", "two", "--only", "2").out == "built\n"
    assert runs(skills, "two")


def test_a_source_that_changes_during_the_run_counts_unless_it_is_an_output(built, skills):
    skills.add("racy", "sources: src", "echo built; echo edit >src/a.c")
    assert [runs(skills, "racy") for _ in range(3)] == [True, True, False]
    skills.add("format", "sources: src\noutputs: src", "echo built; echo tidy >src/a.c")
    assert [runs(skills, "format") for _ in range(2)] == [True, False]


def test_a_pattern_that_matches_nothing_is_reported_and_skips_nothing(built, skills):
    skills.add("typo", "sources: scr/*.c", "echo built")
    assert skills.problems("typo") == ['sources: "scr/*.c" matches nothing']
    assert [runs(skills, "typo") for _ in range(2)] == [True, True]
    assert '"scr/*.c" matches nothing' in skills.said
    skills.add("lazy", "sources: src\noutputs: lib", "echo built")
    assert [runs(skills, "lazy") for _ in range(2)] == [True, True]
    assert '"lib" matches nothing after the run' in skills.said


def test_needs_run_first_and_their_exports_count(built, skills, project):
    skills.add("version", "sources: src", 'export V="$(cat version)"')
    skills.add("pack", "needs: [version, build]\nsources: app", 'echo "packed $V"')
    assert "never skipped" in skills.problems("pack")[0]
    project.write("version", "1")
    assert [skills.run("pack").output for _ in range(2)] == ["packed 1\n", ""]
    project.write("version", "2")
    assert skills.run("pack").output == "packed 2\n"
    project.write("src/a.c", "new")
    assert skills.run("pack").output == "built\npacked 2\n"
    assert skills.run("pack", rerun=True).output == "built\npacked 2\n"


def test_plans_json_and_history_say_up_to_date(built, skills, project):
    assert "up to date: yes" in skills.run("build", dry_run=True).output
    result = skills.run("build").to_json()
    assert (result["skipped"], result["steps"][0]["status"]) == ("up to date", "skipped")
    assert "up to date" in project.run("runs", "show", result["run_id"]).out
    project.write("src/a.c", "new")
    assert "up to date: no, src/a.c has changed" in skills.run("build", dry_run=True).output
    assert runs(skills)


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("tree")
    for folder in ("", "a", "a/a", "a/b.d", "b.d", "b.d/a/a"):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in ("x.c", ".y.c", "z.h"):
            (root / folder / name).write_text("")
    return root


@given(
    folders=st.lists(st.sampled_from(["a", "b.d", "*", "**", "[ab]*", "?"]), max_size=3),
    name=st.sampled_from(["*.c", "x.c", "?.[ch]", "*.[!cd]"]),
)
def test_patterns_find_what_pathlib_finds(tree, folders, name):
    glob = "/".join([*folders, name])
    expected = {str(path.relative_to(tree)) for path in tree.glob(glob)}
    assert find_files(tree, [Pattern([glob])])[0].keys() == expected


def test_braces_exclusions_links_and_values(tmp_path):
    for name in ("a.c", "a.h", "gen/b.c", "[id]/c.c", "*.c", ".git/d.c", "../outside/e.c"):
        (path := tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
    root = tmp_path / "root"
    (root / "linked").symlink_to("../outside")
    (root / "loop").symlink_to(".")
    (root / "dangling.c").symlink_to("nowhere")

    def found(*patterns):
        return sorted(find_files(Path(root), [Pattern(parts) for parts in patterns])[0])

    assert found(["!gen"], ["**/*.{c,h}"]) == ["*.c", "[id]/c.c", "a.c", "a.h", "linked/e.c"]
    assert found(["[id]/*.c"]) == ["[id]/c.c"]
    assert found([Slot("name", "*"), ".c"]) == ["*.c"]
    assert found([f"{root}/gen"]) == ["gen", "gen/b.c"]


def test_an_environment_variable_that_a_step_expands_counts(project, skills):
    project.write("main.c", "")
    skills.add("compile", "sources: [main.c]", 'echo "$CC" >>marks')
    for compiler, other in ("gcc", "1"), ("gcc", "2"), ("clang", "2"):
        skills.run("compile", env={"CC": compiler, "OTHER": other})
    assert skills.marks == ["gcc", "clang"]


def test_a_password_in_a_file_name_stays_out_of_the_cache(skills, project):
    head = 'inputs: [{name: pw, type: password, env: PW}]\noutputs: ["out-{{pw}}"]'
    skills.add("build", head, "echo built | tee out-{{pw}}")
    project.env["PW"] = "s3cr3t-word"
    assert [runs(skills), runs(skills)] == [True, False]
    project.write("out-s3cr3t-word", "edited")
    assert runs(skills)
    (stamp,) = (project.workspace().cache_directory / "stamps").iterdir()
    assert b"s3cr3t" not in stamp.read_bytes()


@pytest.mark.parametrize("name", ["PGHOST", "STAGE"])
def test_a_target_or_a_variable_of_a_hook_counts(skills, project, name):
    project.write("src", "one")
    skills.add("build", "sources: [src]\nhooks: {before: TO=$STAGE}", "echo built")
    assert [runs(skills), runs(skills)] == [True, False]
    project.env[name] = "prod"
    assert runs(skills)


def test_a_nested_run_whose_output_is_used_is_not_skipped(skills, project):
    project.write("input", "1.2")
    skills.add("version", "sources: [input]", "echo ran >>marks; cat input")
    skills.add("middle", "", "taskp run version")
    uses = "@capture=v|taskp run middle", 'echo "<{{v}} $(taskp run version)>"'
    skills.add("s", "", "taskp run version", "taskp run middle", *uses)
    assert "<1.2 1.2>" in skills.run("s").output
    assert len(skills.marks) == (3 if os.path.exists("/proc/self/fd") else 4)
