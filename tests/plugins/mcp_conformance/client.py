"""What a user would do with the server at the URL given: define it, log in if asked, call it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import taskp

url = sys.argv[1]
config = f'[mcp.servers.far]\nurl = "{url}"\n'
if "client_id" in (context := json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))):
    metadata = json.load(urlopen(url.replace("/mcp", "/.well-known/oauth-protected-resource/mcp")))
    client = {key: context[key] for key in ("client_id", "client_secret") if key in context}
    client["issuer"] = metadata["authorization_servers"][0]
    config += "".join(f'oauth.{key} = "{value}"\n' for key, value in client.items())
Path(".taskp").mkdir()
Path(".taskp/config.toml").write_text(config)
os.environ["BROWSER"] = (
    f"{sys.executable} -c 'import sys, urllib.request as web; web.urlopen(sys.argv[1])' %s"
)
os.environ["TASKP_TRUST"] = "1"


class TakesDefaults(taskp.Frontend):
    def ask(self, question):
        return question.default or "true"


for _ in range(3):
    try:
        for tool in taskp.find_skill(taskp.Workspace(), "far", running=True).actions.values():
            numbers = {spec.name: 1 for spec in tool.inputs}
            if error := taskp.run(tool.ref, numbers, frontend=TakesDefaults()).error:
                raise error
        break
    except taskp.TaskpError as error:
        print(error.format(), file=sys.stderr)
        if "mcp login" not in (error.hint or ""):
            raise
        subprocess.run([sys.executable, "-m", "taskp", "mcp", "login", "far"])
