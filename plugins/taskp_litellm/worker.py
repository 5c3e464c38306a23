"""The process that holds litellm. A request is a line; its replies end with an empty one."""

from __future__ import annotations

import gc
import json
import os
import sys
from collections.abc import Iterator

from taskp import JSON


def main() -> None:
    """Serve requests until stdin ends."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever litellm prints stays out of the replies.
    # Collecting garbage among litellm's many modules would slow their import a great deal.
    gc.disable()
    try:
        if "SSL_CERT_FILE" not in os.environ:
            import truststore

            truststore.inject_into_ssl()  # litellm alone knows only certifi's certificates.
        from taskp_litellm.translation import complete
    except Exception as error:
        message = f"litellm cannot be imported: {type(error).__name__}: {error}"

        def complete(job: JSON) -> Iterator[JSON]:
            yield {"failure": "other", "message": message}

    gc.freeze()
    gc.enable()
    for line in sys.stdin.buffer:
        for reply in complete(json.loads(line)):
            print(json.dumps(reply, default=str), file=replies, flush=True)
        print(file=replies, flush=True)


if __name__ == "__main__":
    try:
        main()
    finally:
        os._exit(0)  # litellm's threads would outlive a caller that was killed.
