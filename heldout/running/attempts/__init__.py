"""One attempt at one task: a profile's work in a sandbox, and then its grading."""
