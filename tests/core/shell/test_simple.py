import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.shell import ends_in_simple_command, simple_command


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("git log --oneline HEAD~2\n", ["git", "log", "--oneline", "HEAD~2"]),
        ("git 'a; $b' \"c d\" e\\ f \\\n ''", ["git", "a; $b", "c d", "e f", ""]),
        ("git show stash@{0} a=b", ["git", "show", "stash@{0}", "a=b"]),
    ],
)
def test_a_simple_command_gives_its_words(text, words):
    assert simple_command(text) == words


@pytest.mark.parametrize(
    "text",
    [
        *["", "a; b", "a && b", "a | b", "a &", "a\nb", "(a)", "{ a; }", "! a", "time a", "f() a"],
        *["a $(b)", 'a "`b`"', "a <(b)", "a $b", "a $'b'", "a *", "a {b,c}", "a {1..2}", "a ~"],
        *["A=1 a", "a >b", "a 2>&1", "a <<E\nE", "a 'b", "a # b", "a\\", "a \0", "a {'b',c}"],
        *["a\u00a0; b", "a[1 ;b]", "declare a=(b)"],
    ],
)
def test_anything_more_is_no_simple_command(text):
    assert simple_command(text) is None


@given(st.text("ab '\"\\\n;$*{},.~=#[]!", max_size=8))
def test_bash_agrees_on_the_words(shell, text):
    if words := simple_command(f"show {text}"):
        ran = shell.run(f"show() {{ printf '[%s]' show \"$@\"; }}; show {text}")
        assert ran.out == "".join(f"[{word}]" for word in words)


@pytest.mark.parametrize("text", ["a", "a b\n", "cd a && b 'c'", "a | b $(c)", "a >b", "# a\nb"])
def test_arguments_can_follow_a_simple_command(text):
    assert ends_in_simple_command(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a # b",
        "a;",
        "a &",
        "a |",
        "(a)",
        "if a; then b; fi",
        "a <<E\nb\nE",
        "A=1",
        "a 'b",
        "a\\",
    ],
)
def test_arguments_cannot_follow_anything_else(text):
    assert not ends_in_simple_command(text)
