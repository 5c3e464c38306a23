"""An MCP server that starts at once and misbehaves on request.

Run it for stdio. It notes its start and each message in the file that its first argument names;
further arguments are quirks.
"""

import base64
import json
import os
import subprocess
import sys
import time
from pathlib import Path

PNG = b"\x89PNG\r\n\x1a\n pixels"
LONG_NAME = "x" * 70
ECHO = {
    "type": "object",
    "required": ["text"],
    "$defs": {"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}},
    "properties": {
        "text": {"type": "string", "description": "What to say, {as is}"},
        "count": {"type": "integer", "default": 3},
        "ratio": {"type": "number"},
        "loud": {"type": "boolean"},
        "force": {"type": "boolean"},
        "json": {"type": "boolean"},
        "from": {"type": "string"},
        "From": {"type": "string"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "colour": {"type": "string", "enum": ["red", "green"]},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "either": {"type": ["string", "number"]},
        "anything": {},
        "limit": {"type": ["integer", "null"]},
        "pin": {"type": "string", "format": "password"},
        "node": {"$ref": "#/$defs/Node"},
    },
}
PLAIN = "pid count where env blocks structured fail refuse die hang torn big a.b a_b c:d"


def text(value):
    return {"content": [{"type": "text", "text": str(value)}]}


class Server:
    def __init__(self, journal=os.devnull, quirks=()):
        self.journal, self.quirks, self.calls = Path(journal), quirks, 0

    def note(self, **entry):
        with self.journal.open("a") as file:
            file.write(json.dumps({"pid": os.getpid(), **entry}) + "\n")

    def answer(self, message):
        self.note(**message)
        if "id" not in message:
            return None
        head = {"jsonrpc": "2.0", "id": message["id"]}
        try:
            result = self.result(message["method"], message.get("params") or {})
        except LookupError as error:
            return head | {"error": {"code": -32601, "message": error.args[0]}}
        return None if result is None else head | {"result": result}

    def result(self, method, params):
        modern = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        extra = modern if "modern" in self.quirks else {}
        if method == "server/discover" and extra:
            return {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}, **extra}
        if method == "initialize" and not extra:
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "fake", "title": "A fake", "version": "1"},
            }
        if method == "ping" and "no-ping" not in self.quirks:
            return {}
        if method == "tools/list":
            return self.page(self.offset(params.get("cursor"))) | extra
        if method == "tools/call":
            self.calls += 1
            result = self.call(params["name"], params.get("arguments", {}))
            return result and result | extra
        raise LookupError("no such method")

    def offset(self, cursor):
        return 0 if cursor is None else int(cursor or 5 * ("empty-cursor" in self.quirks))

    def page(self, start):
        added = ["added"] if self.journal.with_name("added").exists() else []
        tools = [{"name": "echo", "description": "Say it back", "inputSchema": ECHO}]
        tools += [
            {"name": n, "inputSchema": {"type": "object"}}
            for n in [*PLAIN.split(), LONG_NAME, *added]
        ]
        more = {"nextCursor": str(start + 5)} if start + 5 < len(tools) else {}
        more = {"nextCursor": "0"} if "endless" in self.quirks else more
        if ("empty-cursor" in self.quirks and not start) or (
            "empty-end" in self.quirks and not more
        ):
            more = {"nextCursor": ""}
        if "sloppy" in self.quirks:
            tools[1]["inputSchema"] = {"type": "object", "properties": [], "required": None}
            tools[2] |= {"inputSchema": None, "description": 7, "outputSchema": []}
            tools[3] = {"description": "It has no name"}
        return {"tools": tools[start : start + 5], **more}

    def call(self, name, arguments):
        if name == "die":
            subprocess.Popen(["sh", "-c", "echo $$ > child; exec sleep 600"])
            while not (os.path.exists("child") and os.path.getsize("child")):
                time.sleep(0.01)
            print(f"fatal: bad key {os.getenv('KEY')}", file=sys.stderr, flush=True)
            os._exit(3)
        if name == "fail" and (key := os.getenv("KEY")):
            return text(f"bad key {key}") | {"isError": True}
        if form := arguments.get("anything") if "asks" in self.quirks else None:
            question = {"id": "q", "method": "elicitation/create", "params": form}
            print(json.dumps({"jsonrpc": "2.0", **question}), flush=True)
            return text(json.dumps(json.loads(sys.stdin.readline())["result"]))
        if name == "refuse":
            raise LookupError("not today")
        image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}
        resource = {"type": "resource", "resource": {"uri": "memo://a", "text": "embedded"}}
        link = {"type": "resource_link", "uri": "memo://b", "name": "B"}
        return {
            "echo": lambda: text(json.dumps(arguments)),
            "pid": lambda: text(os.getpid()),
            "torn": lambda: text("half an emoji: \ud83d"),
            "count": lambda: text(self.calls),
            "where": lambda: text(os.getcwd()),
            "env": lambda: text(json.dumps(dict(os.environ))),
            "blocks": lambda: {"content": [*text("first")["content"], image, resource, link]},
            "structured": lambda: text("Done") | {"structuredContent": {"n": 41, "gap": None}},
            "fail": lambda: {"content": text("no luck")["content"] * 2, "isError": True},
            "hang": lambda: None,
            "big": lambda: text("y" * 3_000_000),
        }.get(name, lambda: text(f"I am {name}"))()


def main(journal=os.devnull, *quirks):
    server = Server(journal, quirks)
    server.note(method="start")
    print("a banner that is no message", flush=True)
    while "meet" in quirks and server.journal.read_text().count('"start"') < 2:
        time.sleep(0.01)
    if "mute" in quirks:
        print("waiting for the database", file=sys.stderr, flush=True)
        time.sleep(600)
    for line in sys.stdin:
        if answer := server.answer(json.loads(line)):
            print(json.dumps(answer), flush=True)
    if "stubborn" in quirks:
        time.sleep(600)


if __name__ == "__main__":
    main(*sys.argv[1:])
