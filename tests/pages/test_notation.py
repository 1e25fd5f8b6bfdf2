import pytest

from heldout.boards import notation


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (notation.percent(0.605, 0), "61%"),
        (notation.percent(0.285, 0), "29%"),
        (notation.percent(0.0625), "6.3%"),
        (notation.percent(-0.0), "0.0%"),
        (notation.seconds(1234.25), "1,234.3 s"),
        (notation.count(0), "0"),
        (notation.count(None), "not captured"),
        (notation.dollars(2.675), "$2.68"),
        (notation.dollars(0.0042), "$0.0042"),
        (notation.dollars(1e-7), "<$0.0001"),
        (notation.dollars(0), "$0.00"),
        (notation.dollars(0.004, 2), "<$0.01"),
        (notation.money_places([0.72, 12, 0, None]), 2),
        (notation.money_places([0.72, 0.0281]), 3),
        (notation.money_places([0.72, 0.0049]), 4),
        (notation.money_places([1.9, 0.0049]), 3),
        (notation.rough_count(36), "36"),
        (notation.rough_count(2236), "2,300"),
        (notation.share_of(-0.999), "99%"),
        (notation.multiple(1.5), ""),
        (notation.multiple(4.1), "5.1 times"),
        (notation.p_equals(1), "p = 1.000"),
        (notation.p_equals(0.0625), "p = 0.063"),
        (notation.p_equals(0.0498), "p < 0.05"),
        (notation.p_equals(0.0004), "p < 0.001"),
        (notation.signed_gap(0.25), "+25.0"),
        (notation.signed_gap(-0.0605), "−6.1"),
        (notation.signed_gap(-1e-12), "0.0"),
    ],
)
def test_halves_round_up_and_unknown_is_not_zero(written, expected):
    assert written == expected
