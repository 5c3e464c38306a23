"""The MCP server as a coding agent starts it: joins its stdin and stdout to taskp's socket.

It runs as a script, and imports only the standard library.
"""

import os
import signal
import socket
import sys
from threading import Thread


def _relay(path: str) -> None:
    # taskp sends SIGTERM to the whole group. If this ended first, the agent would make one more
    # request, to tell its model that the call had failed.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)

    def send() -> None:
        while data := os.read(0, 65536):
            connection.sendall(data)
        os._exit(0)

    Thread(target=send, daemon=True).start()
    while data := connection.recv(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _relay(sys.argv[1])
