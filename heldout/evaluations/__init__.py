"""Evaluations on request: what a site and its runners agree on, and the runner's own side."""
