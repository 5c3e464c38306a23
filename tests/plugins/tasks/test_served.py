import itertools
import json


def session(project):
    """Start `taskp serve`, and return a function that makes one request of it."""
    server, ids = project.spawn("serve"), itertools.count()

    def send(message):
        server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        server.stdin.flush()

    def request(method, **params):
        send({"id": (sent := next(ids)), "method": method, "params": params})
        replies = map(json.loads, server.stdout)
        return next(reply for reply in replies if reply.get("id") == sent)["result"]

    client = {"name": "test", "version": "1"}
    request("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    send({"method": "notifications/initialized"})
    return request


def test_the_tools_are_served_in_a_project_with_tasks(project, model):
    request = session(project)

    def tools():
        names = (tool["name"] for tool in request("tools/list")["tools"])
        return sorted(name for name in names if not name.startswith("taskp_"))

    assert tools() == []
    assert project.run("task", "init").code == 0
    actions = ["archive", "done", "history", "new", "progress", "split", "status"]
    project.wait_for(tools)
    assert tools() == [f"task_{action}" for action in actions]

    def use(action, **arguments):
        result = request("tools/call", name=f"task_{action}", arguments=arguments)
        return ("error: " if result.get("isError") else "") + result["content"][0]["text"]

    assert use("new", title="Served", subtasks=["one"]).endswith("Started: Served ▸ 0%")
    model.script('{"subtasks": ["two"]}')
    assert use("split", count=1).endswith("2. [ ] two")
    assert "(1/2)" in use("done", numbers=[2])
    assert use("done", numbers=[9]).startswith("error: no checkbox has the number 9")
    assert use("progress") + "\n" == project.run("task", "progress").out
    assert "Current task: Served" in use("status")
    assert use("archive").startswith("Archived as ")
    assert use("history", limit=1).endswith("  Served")
