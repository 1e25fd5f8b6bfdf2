"""The kinds of grader: stated answers, a grade.py, a test.sh, and a Harbor task's verifier."""
