"""The workspace: its directories, config and trust."""
