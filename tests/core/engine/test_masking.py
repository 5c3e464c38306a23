"""Secrets in a stream."""

from hypothesis import given
from hypothesis import strategies as st

from taskp import Secrets

SECRET = "pä55-pä77"


@given(st.lists(st.sampled_from([SECRET, "pä55-", "p", " ", "\udcff"])), st.integers(1, 7))
def test_a_stream_cut_anywhere_is_masked_like_the_whole(pieces, size):
    secrets = Secrets()
    secrets.add(SECRET)
    text = "".join(pieces)
    data = text.encode(errors="surrogateescape")
    stream = secrets.stream()
    passed = b"".join(stream.feed(data[at : at + size]) for at in range(0, len(data), size))
    expected = text.replace(SECRET, "********").encode(errors="surrogateescape")
    assert passed + stream.flush() == expected


LONG = "ab" * 20 + "-" + "c" * 30


@given(st.lists(st.integers(1, len(LONG)) | st.just(len(LONG))), st.integers(1, 90))
def test_so_is_a_long_secret_among_its_own_beginnings(lengths, size):
    secrets = Secrets()
    secrets.add(LONG)
    data = "".join(LONG[:length] for length in lengths).encode()
    stream = secrets.stream()
    passed = b"".join(stream.feed(data[at : at + size]) for at in range(0, len(data), size))
    assert passed + stream.flush() == data.replace(LONG.encode(), b"********")


def test_a_prompt_is_not_held_back():
    secrets = Secrets()
    secrets.add(SECRET)
    assert secrets.stream().feed(b"Continue? ") == b"Continue? "


def test_a_secret_that_starts_another_does_not_leak_its_rest():
    secrets = Secrets()
    secrets.add("abc")
    secrets.add("abcdef")
    stream = secrets.stream()
    assert stream.feed(b"x abc") + stream.feed(b"def y") + stream.flush() == b"x ******** y"
