"""Who may do what: rights to upload, tokens, and who may see a board."""
