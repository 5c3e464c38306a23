"""Sharing the controlling terminal with child processes."""
