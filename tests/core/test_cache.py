"""Whatever state the cache is in, results are the same."""

import shutil

import pytest

SKILL = "---\ndescription: d\n---\n```sh\necho ran\n```\n"


def flip(path):
    path.write_bytes(path.read_bytes().replace(b"ran", b"bad").replace(b"taskp_", b"wrong_"))


@pytest.mark.parametrize(
    "damage", [flip, lambda p: p.write_bytes(b""), lambda p: p.write_text("{}")]
)
def test_a_corrupt_entry_is_computed_again(project, damage):
    project.skill("s", SKILL)
    project.config("isolate = true")
    listed = project.run("list"), project.run("s", "-q")
    for path in (project.home / ".cache/taskp").iterdir():
        damage(path)
    assert (project.run("list"), project.run("s", "-q")) == listed
    assert listed[1] == (0, "ran\n", "")


def test_a_cache_that_cannot_be_written_is_no_error(project):
    project.skill("s", SKILL)
    shutil.rmtree(project.home / ".cache", ignore_errors=True)
    (project.home / ".cache").write_text("not a directory")
    assert project.run("s", "-q") == (0, "ran\n", "")


def test_the_cache_is_private_and_does_not_grow_with_edits(project):
    sizes = []
    for word in ("one", "two"):
        project.skill("s", SKILL.replace("ran", word))
        assert project.run("s").out == f"{word}\n"
        sizes.append(len(list((project.home / ".cache/taskp").iterdir())))
    assert sizes[0] == sizes[1]
    assert (project.home / ".cache/taskp").stat().st_mode & 0o777 == 0o700
