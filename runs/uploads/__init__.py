"""An upload's life. `submissions` receives it, `jobs` and `processing` read it, `review` decides.

`direct` is the operator's short way, with no queue and no review.
"""
