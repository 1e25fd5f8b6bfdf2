"""Turns jobs into Inspect tasks, and has Inspect run them."""
