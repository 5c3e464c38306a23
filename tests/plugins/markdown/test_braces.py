"""Properties of the default syntax."""

from hypothesis import given
from hypothesis import strategies as st

from taskp import Segment, TaskpError, Value, plain_text
from taskp_markdown.braces import render
from taskp_markdown.tokenizer import compile_braces

NAMES = st.sampled_from(["a", "b", "dry-run", "名前"])
PLAIN = st.text("xy .'\"%#/", min_size=1)
TREES = st.recursive(
    st.lists(PLAIN.map(lambda text: f".{text}.") | st.tuples(NAMES), max_size=3),
    lambda inner: st.lists(st.tuples(NAMES, inner, inner), min_size=1, max_size=2),
    max_leaves=8,
)
VALUES = st.fixed_dictionaries(
    dict.fromkeys(
        ["a", "b", "dry-run", "名前"], st.sampled_from(["", "false", "0", "{{a}}", "{{/if}}"])
    )
)


def fill(text, values):
    (compiled,) = compile_braces([Segment(text, 1)], "f")
    return plain_text(render(compiled.code, {n: Value(v) for n, v in values.items()}, "f"))


def source(tree):
    def piece(node):
        match node:
            case (name,):
                return f"{{{{{name}}}}}"
            case (name, yes, no):
                return f"{{{{#if {name}}}}}{source(yes)}{{{{else}}}}{source(no)}{{{{/if}}}}"
        return node

    return "".join(map(piece, tree))


def meaning(tree, values):
    def piece(node):
        match node:
            case (name,):
                return values[name]
            case (name, yes, no):
                return meaning(no if values[name] in ("", "false") else yes, values)
        return node

    return "".join(map(piece, tree))


@given(TREES, VALUES)
def test_a_template_means_what_its_tree_does(tree, values):
    assert fill(source(tree), values) == meaning(tree, values)


@given(st.lists(st.sampled_from(["{{", "}}", "a", "#if a", "/if", "else", " ", "\n", "|", "."])))
def test_escaping_every_opening_keeps_any_text(pieces):
    text = "".join(pieces)
    assert fill(text.replace("{{", "\\{{"), {}) == text


@given(
    st.lists(st.sampled_from(["{{", "}}", "a", "#if a", "/if", "else", "\\", "\n", "|raw", "$"]))
)
def test_any_text_compiles_or_is_refused_with_a_line(pieces):
    text = "".join(pieces)
    try:
        (compiled,) = compile_braces([Segment(text, 1)], "f")
    except TaskpError as error:
        assert 1 <= error.place.line <= text.count("\n") + 1
    else:
        assert render(compiled.code, dict.fromkeys(compiled.names, Value("v")), "f") is not None
