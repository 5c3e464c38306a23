"""Rows files as they are really saved."""

import csv
import io
import json
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from taskp import TaskpError, find_skill
from taskp_batch.reader import read_rows

INPUTS = "{name: name}, {name: zip_code, default: none}, {name: size, type: number, default: 1}"
CLEAN = [{"name": "a b", "zip_code": "007", "size": "1.50"}, {"name": "é", "size": "2"}]


@pytest.fixture
def read(batch, project):
    batch.skill(inputs=INPUTS)
    workspace = project.workspace()
    skill = find_skill(workspace, "s")

    def read(content):
        batch.rows(content)
        with closing(read_rows(workspace, skill, "rows.csv")) as rows:
            return [row.cells for row in rows]

    read.warnings = workspace.warnings
    return read


@pytest.mark.parametrize(
    "content",
    [
        "name,zip_code,size\na b,007,1.50\né,,2",
        "\ufeffName;Zip Code;SIZE\r\na b;007;1,50\r\n;;\r\né;;2\r\n\r\n",
        "name\tzip-code\tsize\ra b\t007\t1.50\ré\t\t2\r",
        '"name","zip_code","size"\n"a b","007","1.50" \n"é","","2"\n',
        "\nname , zip_code, size\na b , 007\xa0, 1.50\né, , 2 \n",
        "sep=;\nname;zip_code;size\na b;007;1.50\né;;2\n",
        "Name,,\n,,\nname,zip_code,size\na b,007,1.50\né,,2\n",
        "size,#note,zip_code,name,,\n1.50,hi,007,a b,,\n2,,,é\n",
        "name,zip_code,size\na b,007,1.50\n\ufeffname,zip_code,size\né,,2\n",
        '\ufeff{"Name":"a b","zip-code":"007","size":1.50}\r\n\r\n'
        '{"name":"é","size":2,"zip_code":null}',
    ],
)
def test_every_spelling_gives_the_same_rows(read, content):
    assert read(content) == CLEAN
    assert read.warnings == []


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        ("name,zipcod\na,1\n", 1, 'unknown column "zipcod"'),
        ("name,area\na,1\n", 1, 'unknown column "area"'),
        ("nmae,zip_code,size\na,1,1\n", 1, 'unknown column "nmae"'),
        ("name,NAME\na,b\n", 1, "two columns give the input name"),
        ('name,size\n\n"a\nb",1\nc\n', 5, "this row has 1 of the header's 2 cells"),
        ("name,size\na,1,5\n", 2, "this row has a value in column 3, which has no name"),
        ("name\na,b\n", 2, "this row has a value in column 2, which has no name"),
        ('name,size\na,1\n"b,2\nc,3\n', 3, "a quote in this row is not closed where its cell ends"),
        ("name,size\na,1\nTotal,1\n", 3, "this row looks like a total"),
        ("name\na\nname\n", 3, "this row repeats the header"),
        ("a\nb\nname\nc\n", 1, "no column has the name of an input"),
        (b"name\na\n\xe9\n", 3, "rows.csv is not UTF-8 text"),
        ("name\na\n".encode("utf-16"), 0, "rows.csv is not UTF-8 text"),
        ('{"name":"a"}\n{"name":"a","name":"b"}\n', 2, "two keys give the input name"),
        ('{"name":"a"}\n{"name":"a","sise":2}\n', 2, 'unknown key "sise"'),
        ('{"name":"a"}\n"b"\n', 2, "this line is not a JSON object"),
        ('// rows\n{"name":"a"}\n', 1, "this line is not a JSON object: Expecting value"),
        ('[\n  {"name":"a"}\n]\n', 1, "this is JSON, but not JSON Lines"),
    ],
)
def test_a_fault_is_named_with_its_line(read, content, line, message):
    with pytest.raises(TaskpError) as caught:
        read(content)
    assert (caught.value.message, caught.value.place.line) == (message, line)


def test_an_extra_column_is_left_out_when_it_cannot_be_meant_for_an_input(read):
    assert read("name,zip_code,size,Remarks\na b,007,1.50,hm\né,,2,\n") == CLEAN
    assert read.warnings == ['the column "Remarks" is not an input, so it is ignored']


def test_a_comma_that_may_group_thousands_is_not_guessed_at(read):
    rows = read("name;size\n1,5;1,234\nb;0,125\n")
    assert rows == [{"name": "1,5", "size": "1,234"}, {"name": "b", "size": "0.125"}]


def test_a_key_that_is_misspelt_in_one_line_does_not_give_that_row_the_default(read):
    rows = '{"name": "a", "zip_code": "1", "size": 1}\n{"name": "b", "zip_cod": "2", "size": 1}\n'
    with pytest.raises(TaskpError, match='unknown key "zip_cod"') as refusal:
        read(rows)
    assert refusal.value.place.line == 2


def test_a_cell_may_be_large(read):
    assert read(f"name\n{'x' * 300_000}\n") == [{"name": "x" * 300_000}]


CELLS = st.text(st.sampled_from("a0é,;\t\"' \n|#\\{\u2028"), min_size=1, max_size=8)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_writer_quotes_comes_back_unchanged(read, pairs, separator):
    rows = [{"name": name, "zip_code": code} for name, code in pairs]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL)
    writer.writerows([rows[0], *pairs])
    assert read(text.getvalue()) == rows
    assert read("\n".join(json.dumps(row, ensure_ascii=False) for row in rows)) == rows
