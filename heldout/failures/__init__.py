"""Why attempts fail: what each one shows, the groups that they form, and a search of them."""
