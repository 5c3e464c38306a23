"""A client that speaks raw JSON-RPC, so that tests see every byte that the server writes."""

import itertools
import json
import queue
import threading
from textwrap import dedent

import pytest

HANDSHAKE, MODERN = "2025-11-25", "2026-07-28"


class Reply(dict):
    """A tool's result."""

    @property
    def text(self):
        """Without the block that names the run."""
        blocks = self["content"][:-1] if self.run_id else self["content"]
        return "\n".join(block["text"] for block in blocks if block["type"] == "text")

    @property
    def run_id(self):
        run_id = self.get("_meta", {}).get("taskp/run_id")
        assert not run_id or self["content"][-1]["text"] == f"Run ID: {run_id}"
        return run_id

    @property
    def failed(self):
        return self.get("isError", False)


class Client:
    """`person` is given each form and returns the response; None is a client without forms."""

    def __init__(self, process, version, person):
        self.process, self.version, self.person = process, version, person
        self.capabilities = {"elicitation": {}} if person else {}
        self.wire, self.errors, self.notifications, self.forms = [], [], [], []
        self._ids = itertools.count(1)
        self._replies = {}
        self._lines = queue.Queue()
        self._readers = [
            threading.Thread(target=self._drain, args=pair, daemon=True)
            for pair in [(process.stdout, self._lines.put), (process.stderr, self.errors.append)]
        ]
        for reader in self._readers:
            reader.start()
        if version != MODERN:
            hello = {"capabilities": self.capabilities, "clientInfo": {"name": "t", "version": "1"}}
            self.greeting = self.request("initialize", protocolVersion=version, **hello)["result"]
            self.send(method="notifications/initialized")

    @staticmethod
    def _drain(stream, take):
        for line in stream:
            take(line.decode())
        take("")

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def begin(self, method, **params):
        if self.version == MODERN:
            params["_meta"] = params.get("_meta", {}) | {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities,
            }
        self.send(id=(number := next(self._ids)), method=method, params=params)
        return number

    def receive(self):
        line = self._lines.get(timeout=60)
        assert line, f"the server has ended: {''.join(self.errors)}"
        self.wire.append(line)
        message = json.loads(line)
        assert message["jsonrpc"] == "2.0"
        if "method" not in message:
            self._replies[message["id"]] = message
        elif "id" in message:
            self.send(id=message["id"], result=self._fill(message["params"]))
        else:
            self.notifications.append(message)

    def finish(self, number):
        while number not in self._replies:
            self.receive()
        return self._replies.pop(number)

    def request(self, method, **params):
        return self.finish(self.begin(method, **params))

    def notification(self, method):
        while not (found := [n for n in self.notifications if n["method"] == method]):
            self.receive()
        self.notifications.remove(found[0])

    def tools(self):
        """Without the three that every server has."""
        *tools, wait, cancel, resume = self.request("tools/list")["result"]["tools"]
        assert [t["name"] for t in (wait, cancel, resume)] == [
            "taskp_wait",
            "taskp_cancel",
            "taskp_resume",
        ]
        return {tool["name"]: tool for tool in tools}

    def call(self, tool, arguments=None, **more):
        """The result, or for a protocol error its code."""
        while True:
            reply = self.request("tools/call", name=tool, arguments=arguments or {}, **more)
            if "error" in reply:
                return reply["error"]["code"]
            result = reply["result"]
            if result.get("resultType") != "input_required":
                return Reply(result)
            more["requestState"] = result["requestState"]
            more["inputResponses"] = {
                key: self._fill(asked["params"]) for key, asked in result["inputRequests"].items()
            }

    def close(self):
        """Hang up, and return the server's stderr."""
        self.process.stdin.close()
        self.process.wait(60)
        for reader in self._readers:
            reader.join(60)
        self.wire += iter(self._lines.get, "")
        assert all(json.loads(line)["jsonrpc"] for line in self.wire)
        errors = "".join(self.errors)
        assert "Traceback" not in errors, errors
        return errors

    def _fill(self, form):
        self.forms.append(form)
        return self.person(form)


@pytest.fixture
def serve(project):
    """Start `taskp serve WORDS...`, and return its client."""

    def start(*words, version=HANDSHAKE, person=None, env=None):
        return Client(project.spawn("serve", *words, env=env), version, person)

    return start


@pytest.fixture(params=[HANDSHAKE, MODERN])
def version(request):
    return request.param


@pytest.fixture
def skill(project):
    """Write a skill from its frontmatter and its steps; `attributes|code` gives a step some."""

    def write(name, *steps, head="", at=None):
        parts = (step.split("|", 1) if "|" in step[:30] else ("", step) for step in steps)
        fences = "".join(f"```bash {attributes}\n{code}\n```\n" for attributes, code in parts)
        text = f"---\ndescription: About {name}\n{dedent(head)}\n---\n{fences}"
        return project.skill(name, text, at=at)

    return write
