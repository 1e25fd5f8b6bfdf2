"""Changes to what is already published. Each takes a public reason.

It makes one revision in each version that it reaches, and returns the first one's journal line.
leaderboard/actions/consequences.py shows the effect first.
"""
