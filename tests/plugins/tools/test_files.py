import os
import re

import pytest

from taskp.testing import call
from taskp.tools import RESULT_LIMIT

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


def test_read_takes_a_range_of_lines(use, project):
    project.write("a.txt", b"\xef\xbb\xbf1\r\n2\r\n3\r\n4")
    assert use(
        call("read", path="a.txt"),
        call("read", path="a.txt", offset=2, limit=2),
        call("read", path="a.txt", offset=9),
    ) == [
        "1\n2\n3\n4",
        "2\n3\n[Lines 2 to 3. There are more; continue with offset=4.]",
        "Error: offset 9 is past the end: the last line is 4",
    ]


def test_following_the_offsets_reads_a_long_file_whole(use, project):
    text = "".join(f"line {n} {'x' * 90}\n" for n in range(1200))
    project.write("long.txt", text)

    def go_on(request):
        return call("read", path="long.txt", offset=re.search(r"=(\d+)", request.results[-1])[1])

    pages = use(call("read", path="long.txt"), go_on, go_on)
    assert max(map(len, pages)) <= RESULT_LIMIT
    assert re.sub(r"\[Lines.*?\]", "", "".join(pages)) == text


def test_read_cuts_one_endless_line_and_still_counts_lines(use, project):
    project.write("min.js", "x" * 3_000_000 + "\nsecond\n")
    first, second = use(call("read", path="min.js"), call("read", path="min.js", offset=2))
    assert "Line 1 is cut" in first and second == "second\n"


def test_read_says_what_it_found_in_place_of_text(use, project):
    project.write("d/wide.txt", "hi".encode("utf-16"))
    os.mkfifo(project.root / "d/pipe")
    assert use(*(call("read", path=p) for p in ("d", "d/wide.txt", "d/pipe", "gone"))) == [
        "pipe\nwide.txt",
        "Error: cannot read d/wide.txt: it is binary, or text in UTF-16",
        "Error: cannot read d/pipe: it is not a regular file",
        "Error: cannot read gone: no such file or directory",
    ]


def test_read_shows_an_image(use, project, model):
    project.write("shot.jpg", PNG)
    use(call("read", path="shot.jpg"))
    assert "data:image/png;base64,iVBORw0KGg" in str(model.requests[-1].messages)


def test_write_makes_directories_and_keeps_mode_line_ends_bom_and_links(use, project):
    old = project.write("run.bat", b"\xef\xbb\xbfa\r\nb\r\n")
    old.chmod(0o751)
    (project.root / "link").symlink_to("run.bat")
    use(call("write", path="link", content="c\nd\n"), call("write", path="x/y/z", content="é\n"))
    assert old.read_bytes() == b"\xef\xbb\xbfc\r\nd\r\n" and old.stat().st_mode & 0o777 == 0o751
    assert (project.root / "link").is_symlink()
    assert (project.root / "x/y/z").read_bytes() == "é\n".encode()


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\nc\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\r\nc\nd", "c", "x", b"a\nb\r\nx\nd"),
        (b"\xef\xbb\xbfcaf\xe9 a.*", "a.*", r"$& \1", b"\xef\xbb\xbfcaf\xe9 $& \\1"),
    ],
)
def test_edit_changes_only_the_bytes_that_it_must(use, project, before, old, new, after):
    file = project.write("f", before)
    assert use(call("edit", path="f", oldString=old, newString=new)).startswith("Edited f")
    assert file.read_bytes() == after


@pytest.mark.parametrize(
    ("old", "why"),
    [
        ("b", "first on lines 2 and 3"),
        ("aa", "more than once"),
        ("z", "is not in f"),
        ("", "empty"),
    ],
)
def test_edit_needs_exactly_one_match(use, project, old, why):
    file = project.write("f", "aaa\nb\nb\n")
    assert why in use(call("edit", path="f", oldString=old, newString="x"))
    assert file.read_text() == "aaa\nb\nb\n"


def test_a_read_only_file_is_left_alone(use, project):
    file = project.write("f", "kept")
    file.chmod(0o444)
    assert "read-only" in use(call("write", path="f", content="lost"))
    assert file.read_text() == "kept"


def test_writing_back_a_masked_file_does_not_destroy_its_secret(use, project):
    file = project.write("app.ini", "key=hunter2!\n")
    seen, refusal = use(
        call("read", path="app.ini"),
        call("write", path="app.ini", content="key=********\nmore\n"),
        declare=[{"name": "token", "type": "password"}],
        inputs={"token": "hunter2!"},
    )
    assert seen == "key=********\n" and "would destroy it" in refusal
    assert file.read_text() == "key=hunter2!\n"


def test_a_range_of_lines_shows_no_part_of_a_secret(use, project):
    project.write("f", "a\nfirst half\nsecond half\nb")
    assert use(
        call("read", path="f", offset=2, limit=1),
        call("read", path="f", offset=3),
        declare=[{"name": "key", "type": "password"}],
        inputs={"key": "first half\nsecond half"},
    ) == ["********\n[Lines 2 to 2. There are more; continue with offset=3.]", "b"]


def test_a_providers_key_can_be_neither_felt_out_nor_overwritten(use, project):
    text = f"KEY={project.env['MOCK_API_KEY']}\n"
    file = project.write("settings.sh", text)
    found, refusal = use(
        call("grep", pattern="KEY=mock"), call("write", path="settings.sh", content="KEY=********")
    )
    assert found == "[no matches]"
    assert "would destroy it" in refusal and file.read_text() == text


def test_write_does_not_put_back_what_read_could_not_decode(use, project):
    file = project.write("menu.txt", b"caf\xe9\n")
    seen, refusal = use(
        call("read", path="menu.txt"), call("write", path="menu.txt", content="caf\ufffd\ntea\n")
    )
    assert seen == "caf\ufffd\n"
    assert "is not UTF-8" in refusal and file.read_bytes() == b"caf\xe9\n"


def test_a_directorys_name_makes_no_file(use, project):
    assert "names a directory" in use(call("write", path="docs/", content=""))
    assert not (project.root / "docs").exists()


def test_a_file_with_two_names_stays_one_file(use, project):
    first, second = project.write("a", "one long line"), project.root / "b"
    second.hardlink_to(first)
    use(call("edit", path="a", oldString=" long line", newString=""))
    assert second.read_text() == "one" and first.samefile(second)


def test_a_name_that_only_looks_right_gets_the_near_match(use, project):
    project.write("shots/at 9\u202fAM.txt", "x")
    project.write("d\u043ecs/a.md", "x")
    space, letter, other = use(
        call("read", path="shots/at 9 AM.txt"),
        call("edit", path="docs/a.md", oldString="x", newString="y"),
        call("read", path="shots/unrelated"),
    )
    assert "at 9\\u202fAM.txt" in space and "d\\u043ecs/a.md" in letter
    assert other == "Error: cannot read shots/unrelated: no such file or directory"


def test_a_short_name_with_a_typographic_quote_is_named(use, project):
    project.write("a\u2019b", "x")
    assert "a\\u2019b" in use(call("read", path="a'b"))
