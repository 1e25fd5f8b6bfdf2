"""The native artifact: a table or JSON with a row for each attempt.

`text_table`, `xlsx`, `markdown` and `json_files` each cut one kind of file into batches of rows.
`rows` turns those into records, by the `fields`, `column_names`, `values` and `rules`.
"""
