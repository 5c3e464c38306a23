"""The context source, and values in its query."""

import json
import random
import sqlite3
from contextlib import closing

import pytest
from taskp_sqlite.binding import bind

from taskp import Slot


@pytest.fixture
def run(project, model, shop):
    def with_query(query, value="x", kind="text", database="shop.db"):
        entry = json.dumps({"type": "sqlite", "database": database, "query": query})
        front = f"mode: agent\ninputs: [{{name: v, type: {kind}}}]\ncontext: [{entry}]"
        project.skill("ask", f"---\n{front}\n---\nExplain.\n")
        model.always = "Done."
        return project.run("ask", "--set", f"v={value}")

    return with_query


@pytest.mark.parametrize(
    ("condition", "value", "kind", "ids"),
    [
        ("customer = {{v}}", "O'Neil", "text", [2]),
        ("customer = {{v}}", "007", "text", [3]),
        ("customer = {{v}}", "'' OR 1=1", "text", []),
        ("customer = '{{v}}'", "' OR ''='", "text", []),
        ("customer LIKE '%{{v}}%'", "'N", "text", [2]),
        ("total > {{v}}", "10", "number", [2]),
        ("id IN ({{v|words}})", "1 3", "text", [1, 3]),
        ("id = 1 -- isn't {{v}}", "\nOR 1", "textarea", [1]),
        ("{{v|raw}} IS NULL", "total", "text", [3]),
    ],
)
def test_a_value_is_a_bound_parameter(run, model, condition, value, kind, ids):
    outcome = run(f"SELECT id FROM orders WHERE {condition}", value, kind)
    assert outcome.code == 0, outcome.err
    rows = "".join(f"[{each}]\n" for each in ids)
    assert f'>\n["id"]\n{rows}</sqlite>' in model.requests[0].prompt


def test_any_text_comes_back_as_it_went_in():
    chance = random.Random(1)
    pieces = ["'", '"', "`", "[", "]", "--", "/*", "*/", "\n", "?", ":value0", ";", "é", " "]
    with closing(sqlite3.connect(":memory:")) as connection:
        for _ in range(500):
            own, value = ("".join(chance.choices(pieces, k=4)) for _ in range(2))
            slot, quoted = Slot("v", value), own.replace("'", "''")
            parts = ["SELECT ", slot, " /* ' ", slot, f" */, '{quoted}", slot, slot, f"{quoted}'"]
            row = connection.execute(*bind(parts, {})).fetchone()
            assert row == (value, own + value + value + own)


def test_a_password_is_bound_and_not_shown(run, model):
    run("SELECT id, customer FROM orders WHERE customer = {{v}}", "O'Neil", "password")
    assert '[2, "********"]' in model.requests[0].prompt
    assert "Neil" not in model.requests[0].prompt


@pytest.mark.parametrize(
    ("query", "database", "message"),
    [
        ('SELECT "{{v}}" FROM orders', "shop.db", "stands in a quoted name"),
        ("DELETE FROM orders", "shop.db", "only a query that reads is allowed"),
        ("SELECT * FROM orders", "shop.db", "more than 2 rows"),
        ("SELECT 1", "../{{v}}.db", "outside the project"),
    ],
)
def test_a_fault_fails_the_run_before_the_model(project, run, model, query, database, message):
    project.config("[sqlite]\nmax_rows = 2")
    outcome = run(query, database=database)
    needs_approval = message == "outside the project"
    assert outcome.code == (5 if needs_approval else 1)
    assert message in outcome.err and not model.requests
