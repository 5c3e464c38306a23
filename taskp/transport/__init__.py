"""For writing a provider: HTTP to a model, and translation from and to Chat Completions form."""

from taskp.transport.exchange import post
from taskp.transport.messages import (
    call_chunk,
    chunk,
    content_parts,
    image_of,
    merged,
    native_chunk,
    native_items,
    usage_chunk,
)
from taskp.transport.schemas import strict_schema

__all__ = [
    "call_chunk",
    "chunk",
    "content_parts",
    "image_of",
    "merged",
    "native_chunk",
    "native_items",
    "post",
    "strict_schema",
    "usage_chunk",
]
