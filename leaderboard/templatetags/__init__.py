"""Template tags and filters. Settings make `heldout`, `figures` and `profiles` built in."""
