"""YAML: scalars as typed, lines, and limits."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from taskp import Place, TaskpError
from taskp.yamlfile import parse_yaml

START = Place("f", 1)
TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
DATA = st.recursive(
    TEXT,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(TEXT.filter("<<".__ne__), inner, max_size=3)
    ),
)


@given(DATA, st.booleans())
def test_what_another_writer_dumps_reads_back(data, flow):
    assert parse_yaml(yaml.safe_dump({"a": data}, default_flow_style=flow), START).data == {
        "a": data
    }


@given(
    st.lists(
        st.sampled_from(
            ["a", ": ", "- ", "\n", " ", "\t", "[", "]", "{", "*a", "&a ", "'", "|", "<<", "\x01"]
        )
    )
)
def test_any_text_parses_or_is_refused_with_a_place(pieces):
    try:
        assert parse_yaml("".join(pieces), START).path == "f"
    except TaskpError as error:
        assert (error.code, error.place.path) == (3, "f")


def test_aliases_and_merges_work_and_values_keep_their_lines():
    document = parse_yaml("base: &b {x: 1, y: no}\nown:\n  <<: *b\n  y: |\n    text\n", START)
    assert document.data["own"] == {"x": "1", "y": "text\n"}
    assert (document.place("own.y").line, document.place("own.absent").line) == (5, 2)


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 1_000_000, "nested deeper than 50|nesting depth"),
        ("- " * 100_000, "nested deeper than 50"),
        (CHAIN, "nested deeper than 50"),
        (LAUGHS, "more than 200,000 values"),
        (f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 30}]", "or 20 MB"),
        ("a: &a [*a]", "unknown alias"),
    ],
    ids=lambda value: value[:20],
)
def test_limits_are_refused(text, message):
    with pytest.raises(TaskpError, match=message):
        parse_yaml(text, START)
