"""Every relative link leads to a file, and every anchor to a heading."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

CHECKOUT = Path(__file__).parents[2]
PAGES = [
    page
    for pattern in ("README.md", "docs/**/*.md", "contrib/*/README.md")
    for page in sorted(CHECKOUT.glob(pattern))
]


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def anchors(page):
    """As GitHub makes them."""
    seen = Counter()
    for opening, inline in pairwise(tokens(page)):
        if opening.type == "heading_open":
            text = "".join(t.content for t in inline.children if t.type in ("text", "code_inline"))
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            yield f"{slug}-{seen[slug]}" if seen[slug] else slug
            seen[slug] += 1


def links(page):
    for block in tokens(page):
        for token in [block, *(block.children or ())]:
            if token.type in ("html_block", "html_inline"):
                yield from re.findall(r'(?:href|src)="([^"]*)"', token.content)
            elif target := token.attrs.get("href") or token.attrs.get("src"):
                yield target


def broken_links(page):
    for link in links(page):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        has_anchor = url.fragment and target.suffix == ".md"
        if not url.scheme and (
            not target.exists() or (has_anchor and unquote(url.fragment) not in anchors(target))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(CHECKOUT)))
def test_a_pages_links_resolve(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_noticed(project):
    text = "# The `a`, b\n[1](#the-a-b) [2](p.md#c) ![3](x.svg) `[4](y)` [5](https://example.com)"
    assert list(broken_links(project.write("p.md", text))) == ["p.md#c", "x.svg"]
