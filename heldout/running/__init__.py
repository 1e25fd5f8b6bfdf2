"""Runs agents against hidden graders. Needs the extra `heldout[run]`.

Nothing here prints. `runner`, `mining` and `harbor` each take a request, pass `events` to a
callback, and return a result. A suite's own code imports only `grading` and `scripted`.

A file whose name ends in `_script` is copied into a sandbox, and needs only the standard library.
"""
