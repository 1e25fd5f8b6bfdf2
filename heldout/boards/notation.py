"""The one way in which each kind of number is written. Halves round up."""

from collections.abc import Iterable
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from heldout.stats import ALPHA

NOT_CAPTURED = "not captured"
NOT_RECORDED = "not recorded"
NO_RATE = "–"
HALF_UP = Context(prec=60, rounding=ROUND_HALF_UP)


def count(number: float | None) -> str:
    if type(number) is int:
        return f"{number:,}"
    return NOT_CAPTURED if number is None else _rounded(number, 0)


def percent(fraction: float | None, places: int = 1) -> str:
    return NO_RATE if fraction is None else f"{_rounded(fraction * 100, places)}%"


def share_of(change: float) -> str:
    """The size of a relative change. A fall that leaves something must not read as all of it."""
    return percent(0.99 if -1 < change < -0.99 else abs(change), 0)


def multiple(growth: float) -> str:
    """Such as "12 times", where "1,100% more" would be hard to read. Otherwise empty."""
    return f"{_rounded(growth + 1, 1 if growth < 9 else 0)} times" if growth >= 2 else ""


def interval(bounds: tuple[float, float] | None) -> str:
    return NO_RATE if bounds is None else f"{_rounded(bounds[0] * 100, 1)}–{percent(bounds[1])}"


def rank_range(bounds: tuple[int, int] | None) -> str:
    if bounds is None:
        return NO_RATE
    best, worst = bounds
    return str(best) if best == worst else f"{best}–{worst}"


def gap(fraction: float) -> str:
    """The size of a difference of rates, in percentage points."""
    return _rounded(abs(fraction) * 100, 1)


def rough_gap(fraction: float) -> str:
    """With its unit, and no more digits than a forecast deserves."""
    size = _rounded(abs(fraction) * 100, 1 if abs(fraction) < 0.0995 else 0)
    return f"{size} points"


def signed_gap(fraction: float) -> str:
    return signed(fraction, gap(fraction))


def gap_interval(bounds: tuple[float, float]) -> str:
    return f"{signed_gap(bounds[0])} to {signed_gap(bounds[1])}"


def signed(number: float, size: str) -> str:
    """`size` is the number as written without its sign. One that reads as zero gets none."""
    if not any(digit in size for digit in "123456789"):
        return size
    return ("+" if number > 0 else "−") + size


def correlation(value: float | None) -> str:
    return NO_RATE if value is None else signed(value, _rounded(abs(value), 2))


def p_equals(p_value: float) -> str:
    if p_value < 0.001:
        return "p < 0.001"
    written = _rounded(p_value, 3)
    # Rounding must not hide which side of the threshold a value is on.
    return f"p < {ALPHA}" if p_value < ALPHA == float(written) else f"p = {written}"


def seconds(number: float | None) -> str:
    return NOT_CAPTURED if number is None else f"{_rounded(number, 1)} s"


def dollars(amount: float | None, places: int | None = None) -> str:
    """In a column, give every amount the `money_places` of them all."""
    if amount is None:
        return NOT_CAPTURED
    places = places or money_places([amount])
    # A small cost must not read as free.
    if 0 < amount < 10**-places / 2:
        return f"<${10**-places:.{places}f}"
    return f"${_rounded(amount, places)}"


def money_places(amounts: Iterable[float | None]) -> int:
    """From two to four: enough to give the smallest amount two digits, or one beside dollars."""
    sizes = [abs(amount) for amount in amounts if amount] or [1]
    least_for_three = 0.001 if max(sizes) >= 1 else 0.01
    return 2 if min(sizes) >= 0.1 else 3 if min(sizes) >= least_for_three else 4


def rough_count(number: int) -> str:
    """For a forecast: two significant digits, rounded up."""
    step = 10 ** max(len(str(number)) - 2, 0)
    return count(-(-number // step) * step)


def rough_dollars(amount: float) -> str:
    """For a forecast: two significant digits."""
    rough = float(f"{amount:.2g}")
    return f"${count(rough)}" if rough >= 10 else dollars(rough)


def day(when: date | None) -> str:
    return NOT_RECORDED if when is None else f"{when.day} {when:%b %Y}"


@lru_cache(2**12)
def _rounded(number: float, places: int) -> str:
    # Nine places first, so that a 60.5 which arithmetic left at 60.49999999999999 still rounds up.
    exact = Decimal(f"{number + 0.0:.9f}")
    return f"{exact.quantize(Decimal(1).scaleb(-places), context=HALF_UP):,f}"
