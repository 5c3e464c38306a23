from hypothesis import given
from hypothesis import strategies as st

from taskp import MASK, Excerpt, Secrets


@given(st.lists(st.text("abc", max_size=6), max_size=6))
def test_an_excerpt_keeps_both_ends_however_the_stream_is_cut(pieces):
    excerpt = Excerpt(Secrets(), start=3, end=5, gap="[{} gone]")
    for piece in pieces:
        excerpt.add(piece.encode())
    whole = "".join(pieces)
    cut = f"{whole[:3]}\n[{len(whole) - 8} gone]\n{whole[-5:]}"
    assert excerpt.text() == (cut if len(whole) > 8 else whole)


def test_no_cut_of_an_excerpt_halves_a_secret():
    secrets = Secrets()
    secrets.add("hunter2")
    excerpt = Excerpt(secrets, start=4, end=4, gap="...")
    excerpt.add(b"hunter2 and once more hunter2")
    assert excerpt.text() == f"{MASK[:4]}\n...\n{MASK[:4]}"
