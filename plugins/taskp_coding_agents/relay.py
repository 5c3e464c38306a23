"""The MCP server as a coding agent starts it: joins its stdin and stdout to taskp's socket.

It runs as a script, and imports only the standard library.
"""

import os
import socket
import sys
from threading import Thread


def _relay(path: str) -> None:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)

    def send() -> None:
        while data := os.read(0, 65536):
            connection.sendall(data)
        connection.shutdown(socket.SHUT_WR)

    Thread(target=send, daemon=True).start()
    while data := connection.recv(65536):
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _relay(sys.argv[1])
