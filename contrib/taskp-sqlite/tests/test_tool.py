"""The tool, as a model calls it."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from taskp.testing import call

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


@pytest.fixture
def ask(project, model, shop):
    """What the model is told for each query."""

    def results(*queries, database="shop.db", flags=(), **more):
        project.skill("ask", "---\nmode: agent\ntools: [sql]\n---\nLook.\n")
        model.script([call("sql", database=database, query=q, **more) for q in queries], "Done.")
        assert project.run("ask", *flags).code == 0
        return model.requests[-1].results

    return results


def files(project):
    return {path.name: path.read_bytes() for path in project.root.iterdir() if path.is_file()}


def test_the_plugin_has_no_fault(project):
    assert project.run("plugins", "--check").code == 0


def test_rows_follow_their_columns(ask):
    query = "SELECT customer, total, x'00ff' AS b FROM orders WHERE id > ?"
    assert ask(query, parameters=[1]) == [
        '["customer", "total", "b"]\n["O\'Neil", 20, "<2 bytes>"]\n["007", null, "<2 bytes>"]'
    ]


def test_schemas_json_and_full_text_can_be_read(ask):
    columns, each, found = ask(
        "PRAGMA table_info(orders)",
        "SELECT value FROM json_each('[7]')",
        "SELECT body FROM notes WHERE notes MATCH 'parcel'",
    )
    assert "customer" in columns and each.endswith("[7]") and found.endswith('["late parcel"]')


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_no_statement_changes_or_creates_a_file(project, ask, shop, journal):
    with closing(sqlite3.connect(shop)) as connection:
        connection.execute(f"PRAGMA journal_mode={journal}")
    before = files(project)
    read, *refused = ask(
        "SELECT count(*) FROM orders",
        "DELETE FROM orders RETURNING id",
        "WITH x AS (SELECT 1) INSERT INTO orders (id) VALUES (9)",
        "UPDATE sqlite_master SET sql = ''",
        "SELECT 1; DROP TABLE orders",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA query_only = 0",
        "PRAGMA journal_mode = off",
        "SELECT load_extension('x')",
    )
    assert read.endswith("[3]") and all(result.startswith("Error: ") for result in refused)
    assert files(project) == before


def test_what_a_live_writer_has_committed_is_seen(ask, shop):
    with closing(sqlite3.connect(shop, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode=wal")
        connection.execute("INSERT INTO orders (id) VALUES (4)")
        assert ask("SELECT count(*) FROM orders")[0].endswith("[4]")


def test_a_long_result_is_cut_and_says_so(project, ask):
    project.config("[sqlite]\nmax_rows = 3")
    many, wide, exact = ask(
        ENDLESS.format("i"), "SELECT hex(zeroblob(40000))", "SELECT id FROM orders"
    )
    assert many.startswith('["i"]\n[1]\n[2]\n[3]\n[Cut after 3 rows.')
    assert "[Cut after 0 rows." in wide and "Cut" not in exact


def test_a_slow_query_is_stopped_even_inside_one_function(project, ask):
    project.config("[sqlite]\ntimeout_ms = 500")
    one_call = "SELECT trim(hex(zeroblob(1e6)), replace(hex(zeroblob(1e6)), '0', 'x') || '0')"
    results = ask(ENDLESS.format("count(*)"), one_call)
    assert results == ["Error: the query was stopped after 500 ms"] * 2


def test_memory_is_limited(ask):
    assert "more than 256 MB" in ask("SELECT length(randomblob(900000000))")[0]


@pytest.mark.parametrize("name", ["~/own.db", "../home/own.db", "link.db"])
def test_a_database_outside_the_project_needs_approval(project, model, ask, shop, name):
    (project.root / "link.db").symlink_to(shutil.copy(shop, project.home / "own.db"))
    query = "SELECT count(*) FROM orders"
    project.skill("ask", "---\nmode: agent\ntools: [sql]\n---\nLook.\n")
    model.script(call("sql", database=name, query=query))
    assert "needs approval" in project.run("ask").err
    assert ask(query, database=name, flags=["--yes"])[0].endswith("[3]")


def test_a_path_is_no_uri(project, ask, shop):
    shop.rename(project.root / "a?mode=rwc#%41.db")
    assert ask("SELECT count(*) FROM orders", database="a?mode=rwc#%41.db")[0].endswith("[3]")
    assert ask("SELECT 1") == ["Error: there is no database file shop.db"]


def test_another_kind_of_file_is_named(project, ask):
    project.write("notes.txt", "hello\n" * 100)
    assert ask("SELECT * FROM t", database="notes.txt") == [
        "Error: notes.txt: file is not a database"
    ]
