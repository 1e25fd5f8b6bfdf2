"""The stored runs, attempts, holdings and totals of every board.

Only `writer` writes them, and `loading` and `totals` read them. The modules named for a change,
such as `publishing` and `withdrawing`, work out what to write.
"""
