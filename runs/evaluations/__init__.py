"""Evaluations on request. `requests` takes and decides them, `assignments` deals with runners,
and `standing` says where each one stands and what it may cost."""
