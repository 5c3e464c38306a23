"""A web page, or any other text at a URL, as a model reads it best."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

from taskp import TaskpError, Workspace
from taskp.process import Cancel
from taskp_fetch.download import SIZE_LIMIT, Download, download

_HTML = ("text/html", "application/xhtml+xml")
_TEXT = re.compile(
    r"$|text/|application/.*(json|xml|yaml|toml|script|sql|x-sh|octet-stream)|.*\+xml"
)
_UNREAD = ("script", "style", "noscript", "template", "svg", "iframe", "nav")
_ERROR_EXCERPT = 500


def fetch_text(workspace: Workspace, url: str, cancel: Cancel) -> str:
    """The text at `url`, with HTML as Markdown. Raises TaskpError."""
    page = download(workspace, url, cancel)
    text = _text(page)
    if not 200 <= page.status < 300:
        said = " ".join((text or "")[:_ERROR_EXCERPT].split())
        raise TaskpError(f"{page.url} answered with HTTP {page.status}" + (said and f": {said}"))
    if text is None:
        raise TaskpError(f"{page.url} is not text ({page.media_type or 'no type given'})")
    return text + (f"\n[The download was cut at {SIZE_LIMIT // 10**6} MB.]" if page.cut else "")


def _text(page: Download) -> str | None:
    if page.media_type in _HTML:
        return _markdown(page)
    try:
        text = page.content.decode(page.charset or "utf-8-sig", errors="replace")
    except LookupError:
        raise TaskpError(f"{page.url} is in the unknown encoding {page.charset}") from None
    return text if _TEXT.match(page.media_type) and "\0" not in text else None


def _markdown(page: Download) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    soup = BeautifulSoup(page.content, "html.parser", from_encoding=page.charset)
    for tag in soup.find_all(_UNREAD):
        tag.decompose()
    for tag in soup.find_all(["a", "img"]):
        key = "href" if tag.name == "a" else "src"
        if target := str(tag.get(key, "")):
            with suppress(ValueError):
                tag[key] = "" if target.startswith("data:") else urljoin(page.url, target)
    converter = MarkdownConverter(
        heading_style="atx", bullets="-", escape_underscores=False, escape_asterisks=False
    )
    try:
        return str(converter.convert_soup(soup)).strip()
    except RecursionError:  # Tags that are never closed nest without end.
        return soup.get_text("\n", strip=True)
