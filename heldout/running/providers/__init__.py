"""Calls to a model's provider: their errors, retries and prices."""
