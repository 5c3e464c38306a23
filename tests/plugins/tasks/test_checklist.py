import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp import TaskpError
from taskp_tasks.checklist import Checklist, one_line, outline
from taskp_tasks.jsonfile import JsonFile


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("* [ ] a\n+ [X] b\n\n1. [x] c\n2) [ ] d", ["a", "b", "c", "d"]),
        ("- [ ] a\n  - [ ] b\n\t- [ ] c\n\n> - [ ] d\n", ["a", "b", "c", "d"]),
        ("```\n- [ ] no\n```\n- [ ] a\n  ~~~\n  - [ ] no\n  ~~~\n", ["a"]),
        ("<!--\n- [ ] no\n-->\n- [ ] a\n\ntext\n\n    - [ ] code\n", ["a"]),
        ("- [x](https://example.com)\n- [ ]\n- [?] no\n\n[ ] no\n", []),
        ("- [ ] long\n  line\n", ["long line"]),
        ("- [\u3000]\u3000全角\n", ["全角"]),
        ("\ufeff- [ ] a\r- [ ] b\u2028c\r\n", ["a", "b c"]),
    ],
)
def test_checkboxes_are_those_that_a_renderer_shows(text, found):
    assert [item.text for item in outline(text).items] == found


def test_the_title_is_the_first_real_top_heading():
    assert outline("```sh\n# no\n```\n## no\n# Learn C #\n# no\n").title == "Learn C #"
    assert outline("Underlined\n===\n").title == "Underlined"


LINES = ["# T", "## Tasks", "## Notes", "", "", "prose  ", "- [ ] a", "* [x] b [ ] c", "  - [ ] d"]
LINES += ["3. [X] e", "> - [ ] f", "- plain", "---", "<!-- c -->", "```", "\x0c", "  more", "<div>"]
documents = st.builds(
    lambda bom, lines, last: bom + "".join(line + eol for line, eol in lines) + last,
    st.sampled_from(["", "\ufeff"]),
    st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from(["\n", "\r\n", "\r"]))),
    st.sampled_from(["", "- [ ] last"]),
)


@given(documents)
def test_a_tick_changes_one_character(text):
    for item in outline(text).items:
        checklist = Checklist(text)
        checklist.tick([item], not item.done)
        assert sum(a != b for a, b in zip(text, checklist.text, strict=True)) == 1
        assert outline(checklist.text) == checklist.outline


@given(documents, st.text().filter(one_line))
def test_adding_only_inserts_and_adds_exactly_that_item(text, new):
    before = outline(text)
    for section in before.sections:
        checklist = Checklist(text)
        try:
            checklist.add_items(section, [new])
        except TaskpError:
            assert checklist.text == text
            assert "```" in text or "<div>" in text
            continue
        rest = iter(checklist.text)
        assert all(character in rest for character in text)
        texts = sorted(item.text for item in outline(checklist.text).items)
        assert texts == sorted([one_line(new), *(item.text for item in before.items)])


@pytest.mark.parametrize(
    ("text", "after"),
    [
        ("## T\n* [x] a\n  - [ ] b\n\nprose\n", "## T\n* [x] a\n  - [ ] b\n* [ ] n\n\nprose\n"),
        ("## T\r\n9. [ ] a", "## T\r\n9. [ ] a\r\n10. [ ] n\r\n"),
        ("## T\n\n## U\n", "## T\n- [ ] n\n\n## U\n"),
        ("## T\nprose\n\n---\nfooter\n", "## T\nprose\n\n- [ ] n\n\n---\nfooter\n"),
    ],
)
def test_a_new_item_follows_the_style_of_its_list(text, after):
    checklist = Checklist(text)
    checklist.add_items(checklist.outline.sections[0], ["n"])
    assert checklist.text == after


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=6,
)


@given(st.dictionaries(st.text(max_size=2), values), values, st.sampled_from([None, 2, "\t"]))
def test_a_json_edit_is_undone_byte_for_byte(tmp_path_factory, data, value, indent):
    path = tmp_path_factory.getbasetemp() / "edited.json"
    text = "\ufeff" + json.dumps({"first": 1.50} | data, indent=indent).replace("\n", "\r\n")
    path.write_bytes(text.encode())
    file = JsonFile(path)
    file.append(["outer", "list"], value)
    file.append(["outer", "list"], 2)
    file.set(["outer", "key"], value)
    assert file.data == {"first": 1.5} | data | {"outer": {"list": [value, 2], "key": value}}
    file.delete("outer")
    assert file.text == text
    file.delete("first")
    assert file.data == data
