"""The shape of `[docs]`."""

from typing import Required, TypedDict


class TreeTable(TypedDict, total=False):
    """One folder of Markdown."""

    directory: Required[str]
    description: str
    exclude: list[str]
    includes: bool


Trees = dict[str, TreeTable]
