"""The shape of `[docs]`."""

from typing import Annotated, Required, TypedDict

from taskp.validation import Meta


class TreeTable(TypedDict, total=False):
    """One folder of Markdown."""

    directory: Required[Annotated[str, Meta(description="The folder that contains the pages.")]]
    description: Annotated[str, Meta(description="Its line in the list of skills.")]
    exclude: Annotated[list[str], Meta(description="Globs of pages and folders to hide.")]
    includes: Annotated[bool, Meta(description="Whether a line `@other.md` includes that page.")]


Trees = dict[str, TreeTable]
