"""Computed inputs, free arguments and other languages over MCP."""

HEAD = """args: true
inputs:
  - {name: host, type: select, choices: {run: "touch ran; echo a; echo b"}}
  - {name: n, type: integer, default: {run: echo 2}}
"""
STEP = '```python run\nimport sys\nprint(inputs["host"], inputs["n"] + 1, sys.argv[1:])\n```\n'


def test_a_call_computes_and_a_listing_does_not(project, serve):
    project.skill("s", f"---\ndescription: d\n{HEAD}---\n{STEP}")
    client = serve()
    schema = client.tools()["s"]["inputSchema"]
    assert schema["required"] == ["host"] and not (project.root / "ran").exists()
    assert "b 3 ['-k']" in client.call("s", {"host": "b", "arguments": ["-k"]}).text
    assert "is not one of a, b" in client.call("s", {"host": "c"}).text


def test_a_parameter_never_becomes_code(project, serve, skill):
    skill("s", "n={{x}}", "if [[ $n -gt 10 ]]; then :; fi", head="inputs: [{name: x}]")
    assert "is refused" in serve().call("s", {"x": "a[$(touch M)]"}).text
    assert not (project.root / "M").exists()
