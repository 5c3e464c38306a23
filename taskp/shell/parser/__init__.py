"""A parser for bash that reports the quoting context of every slot."""
