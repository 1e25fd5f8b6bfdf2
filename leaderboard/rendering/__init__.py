"""What the features of the site share: the cache, errors, the layout of a board, and endpoints."""
