"""Each thing that an owner can do, defined once: its form, right, preview and log line.

The admin, the private pages and `heldout correct` are only ways in.
"""
