"""Ranking, wrapping, quoting and reading output, for any text."""

import os
import subprocess
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.cli import harmless
from taskp_tui.command_line import quote
from taskp_tui.escapes import output_line
from taskp_tui.markdown import render
from taskp_tui.pager import Prose
from taskp_tui.search import Search, fold
from taskp_tui.text import clip, line_width, wrap

LINES = st.lists(st.tuples(st.sampled_from(["", "bold"]), st.text("ab 日本\u0301", max_size=30)))
PIECES = ["\x1b", "[", "]", "31m", "38;5;", "2J", "\r", "\b", "\t", "\x01", "\x9b", "\a", "a", "²"]


def item(name, description=""):
    return SimpleNamespace(name=name, folded=(fold(name), fold(description)))


def plain(lines):
    return ["".join(text for _, text in line) for line in lines]


@pytest.mark.parametrize(
    ("query", "best", "worse"),
    [
        ("test", item("test"), item("test-all")),
        ("test", item("test-all"), item("latest")),
        ("add", item("task:add"), item("address")),
        ("dp", item("deploy-prod"), item("dump")),
        ("DEP", item("dxexp"), item("ship", "deploy it")),
        ("ｄｅｐ prod", item("deploy:prod"), item("deploy", "to production")),
        ("envrnment", item("a", "the envrnment"), item("b", "the environment")),
    ],
)
def test_the_closer_match_comes_first(query, best, worse):
    assert Search([worse, best]).rank(query) == [best, worse]


def test_letters_scattered_over_a_description_are_no_match():
    assert Search([item("a", "deploy your own app")]).rank("drop") == []


@given(st.text(min_size=1, max_size=20), st.data())
def test_any_letters_of_a_name_in_order_match_and_are_marked(name, data):
    places = sorted(data.draw(st.sets(st.integers(0, len(name) - 1))))
    typed = "".join(name[at] for at in places)
    search = Search([entry := item(name)])
    assert search.rank(typed) == [entry]
    assert {fold(name)[at] for at in search.positions(entry)[0]} == set(
        "".join(fold(typed).split())
    )


@given(st.lists(st.text("abc ", max_size=5)))
def test_earlier_queries_leave_no_trace(queries):
    items = [item("abc", "b"), item("cab", "a c"), item("b", "cc")]
    search = Search(items)
    for query in queries:
        assert search.rank(query) == Search(items).rank(query)


@given(LINES, st.integers(2, 20), st.booleans())
def test_wrapping_loses_nothing_and_nothing_sticks_out(line, width, words):
    rows = wrap(line, width, words=words)
    assert "".join(plain(rows)) == plain([line])[0]
    assert max(map(line_width, [*rows, clip(line, width)])) <= width


@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_no_control_character_of_output_survives(raw):
    (text,) = plain([output_line(raw.replace("\n", ""))])
    assert harmless(text) == text
    assert "\t" not in text


@given(st.lists(st.binary().map(os.fsdecode) | st.text(), min_size=1))
def test_bash_reads_a_quoted_word_back(words):
    words = [word.replace("\0", "") for word in words]
    line = " ".join(map(quote, words))
    echoed = subprocess.run(["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True).stdout
    assert line.isprintable()
    assert echoed.split(b"\0")[:-1] == [os.fsencode(word) for word in words]


def test_markdown_that_arrives_in_pieces_ends_as_it_would_whole():
    text = "# Title\n\nOne **two**\nthree.\n\n- a\n- b\n\n```sh\nx\n\ny\n```\n\nEnd\n===\n"
    prose = Prose()
    prose.is_open = False
    for character in text:
        prose.add(character)
        prose.rows(40)
    assert [line.rstrip() for line in plain(prose.rows(40))] == plain(render(text, 40))
