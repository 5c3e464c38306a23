"""Completing the path of a document, and its headings."""

from __future__ import annotations

import os
from contextlib import suppress

from taskp import Workspace
from taskp.files import read_text
from taskp_documents.source import TYPED
from taskp_markdown.paths import typed_path


def complete(workspace: Workspace, typed: str) -> dict[str, str]:
    """The documents and folders that start with `typed`; after a `#`, the headings."""
    if (found := TYPED.fullmatch(typed)) and found[2] is not None:
        from taskp_documents.sections import anchors, document_blocks

        headings = anchors(document_blocks(read_text(typed_path(workspace, found[1]))))
        return {f"{found[1]}#{anchor}": heading.text for anchor, heading in headings.items()}
    start = typed.rpartition("/")[2]
    folder = typed.removesuffix(start)
    offered = {}
    with suppress(OSError), os.scandir(typed_path(workspace, folder)) as entries:
        for entry in entries:
            if entry.name.startswith(start) and (start or not entry.name.startswith(".")):
                if entry.is_dir():
                    offered[f"{folder}{entry.name}/"] = ""
                elif TYPED.fullmatch(entry.name):
                    offered[folder + entry.name] = ""
    return dict(sorted(offered.items()))
