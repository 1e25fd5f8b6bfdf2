"""The public site. Each module is one feature, with its pages, API routes and downloads."""
