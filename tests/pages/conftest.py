import pytest

from leaderboard.cli.example_boards import load_examples


@pytest.fixture
def example(db):
    """The example board's address."""
    load_examples()
    return "/boards/stripe-api-integration/"
