"""Pictures on disk, for a model."""

from __future__ import annotations

import re
from base64 import b64encode
from pathlib import Path

from taskp import ExitCode, Place, TaskpError
from taskp.files import read_bytes
from taskp.tools import Image

IMAGE_LIMIT = 20_000_000
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG\r\n)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)", re.S
)


def as_image(content: bytes) -> Image | None:
    """The picture, if `content` starts like one. Providers go by the bytes, not by a name."""
    found = _SIGNATURE.match(content)
    return Image(f"image/{found.lastgroup}", b64encode(content).decode()) if found else None


def read_image(path: Path) -> Image:
    """The picture in a file. Raises TaskpError."""
    if image := as_image(read_bytes(path, limit=IMAGE_LIMIT, code=ExitCode.FAILED)):
        return image
    raise TaskpError(
        f"{path.name} is not a PNG, JPEG, GIF or WebP image",
        place=Place(str(path)),
        hint="convert it to one of these.",
    )
