"""Shows that each task's grader tells right work from wrong, before any model runs."""
