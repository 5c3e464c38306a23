from dataclasses import dataclass
from typing import Literal

import pytest

from taskp import TaskpError, Tool, lazy
from taskp.process import Cancel
from taskp.tools import ToolContext, ToolResult, call_tool, tool_definition


@dataclass
class Label:
    name: str


def ticket(
    number: int,
    context: ToolContext,
    state: Literal["open", "closed"] = "open",
    labels: list[Label] | None = None,
):
    """Look up a ticket.

    Args:
        number: Its number,
            without the hash.
        state (str): Which kind.
    """
    return {"next": number + 1, "state": state, "labels": labels, "in": context.cwd.name}


@pytest.fixture
def context(project):
    return ToolContext(project.workspace(), Cancel())


def test_the_definition_follows_from_the_signature_and_docstring(context):
    _, description, schema = tool_definition(context.workspace, Tool(name="t", function=ticket))
    assert description == "Look up a ticket." and schema["required"] == ["number"]
    number, state, labels = schema["properties"].values()
    assert number == {"type": "integer", "description": "Its number, without the hash."}
    assert (state["type"], state["default"]) == ("string", "open")
    assert labels["items"]["required"] == ["name"]


def test_an_edited_function_gets_a_new_definition(project, model):
    project.plugin(
        "own",
        """
        from taskp import Tool, hookimpl, lazy

        @hookimpl
        def taskp_tools():
            yield Tool(name="own", function=lazy("own_code:own"))
        """,
    )
    project.skill("s", "---\nmode: agent\ntools: [own]\n---\nGo.\n")
    project.env["PYTHONPATH"] += f":{project.root}"
    model.always = "done"
    for parameter, imported in (("a", True), ("a", False), ("other", True)):
        (project.root / "imported").unlink(missing_ok=True)
        project.write("own_code.py", f"open('imported', 'w')\ndef own({parameter}: str): ...")
        assert project.run("run", "s").code == 0
        function = model.requests[-1].body["tools"][0]["function"]
        assert function["parameters"]["required"] == [parameter]
        assert (project.root / "imported").exists() == imported


def test_a_function_that_cannot_be_a_tool_is_named(context):
    with pytest.raises(TaskpError, match=r"tool t .* parameter words"):
        tool_definition(context.workspace, Tool(name="t", function=lambda *words: None))


def test_arguments_arrive_typed_and_data_comes_back_as_json(context):
    arguments = {"number": "7", "state": None, "labels": [{"name": "é"}]}
    result = call_tool(Tool(name="t", function=ticket), arguments, context)
    assert result.data == {"next": 8, "state": "open", "labels": [{"name": "é"}], "in": "project"}
    assert '"é"' in result.text and not result.failed


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        ({}, "missing required field `number`"),
        ({"number": "x"}, "$.number"),
        ({"number": 1, "state": "lost"}, "$.state"),
        ({"number": 1, "context": 1}, 'no parameter "context"'),
        ([1], "JSON object"),
    ],
)
def test_faulty_arguments_are_a_failed_result(context, arguments, why):
    result = call_tool(Tool(name="t", function=ticket), arguments, context)
    assert result.failed and why in result.text


def test_any_failure_is_a_failed_result(context):
    def refuse():
        raise TaskpError("no", hint="try later.")

    def leave():
        raise SystemExit(2)

    functions = (refuse, leave, lambda: 1 / 0, lazy("not_there:f"))
    results = [call_tool(Tool(name="t", function=f), {}, context) for f in functions]
    assert all(result.failed for result in results)
    assert [result.text for result in results[:2]] == ["no\ntry later.", "SystemExit: 2"]


def test_an_async_function_is_awaited(context):
    async def later():
        return "now"

    assert call_tool(Tool(name="t", function=later), {}, context) == ToolResult("now")


def test_a_given_schema_judges_the_arguments_unless_it_is_faulty(context):
    def echo(schema, arguments):
        tool = Tool(name="t", function=lambda given, context: given, schema=schema)
        return call_tool(tool, arguments, context)

    schema = {"properties": {"a-b": {"type": "integer"}}}
    assert echo(schema, {"a-b": 1}).data == {"a-b": 1}
    assert "not of type 'integer'" in echo(schema, {"a-b": "x"}).text
    assert echo({"$ref": "#/nowhere"}, {"a": 1}).data == {"a": 1}
