"""What is measured: suites, their versions and their tasks."""
