"""Anyone can check a board: its description and its attempts export are enough.

Nothing here imports the site's statistics. It follows docs/methodology.md, the slow way.
"""

import runpy
from collections import defaultdict
from math import comb, sqrt
from random import Random
from statistics import NormalDist, fmean, pvariance

import pytest

from leaderboard.web.paths import RESOURCES
from runs.uploads import review
from tests.factories import make_suite, outcomes, publish
from tests.pages.reading import csv_of, main_text

pytestmark = pytest.mark.django_db

Z = NormalDist().inv_cdf(0.975)


def cell_of(attempts, rules):
    """The values that count."""
    valued = []
    for attempt in sorted(attempts, key=lambda attempt: int(attempt["attempt"])):
        value = float(attempt["outcome"] == "passed")
        if attempt["outcome"] == "ungraded":
            valued += [0.0] if rules["ungraded"] == "fail" else []
        else:
            scored = rules["metric"] == "score" and attempt["score"]
            valued.append(float(attempt["score"]) if scored else value)
    if rules["attempts"] == "best":
        return sorted(valued[: rules["best_of"]])[-1:]
    return valued[-1:] if rules["attempts"] == "latest" else valued


def units_of(cells, board):
    units = defaultdict(list)
    for task in board["task_list"]:
        values = cells.get(task["id"]) or ([0] if board["rules"]["missing"] == "fail" else None)
        if values:
            units[task["group"] or task["id"]].append(values)
    return units


def rate_and_interval(units):
    values = [fmean(map(fmean, cells)) for cells in units.values()]
    padded, p, count = [*values, 0, 1], fmean(values), len(values)
    noise = sum(sum(1 / len(cell) for cell in cells) / len(cells) ** 2 for cells in units.values())
    n = min(count * fmean(padded) * (1 - fmean(padded)) / pvariance(padded), count**2 / noise)
    centre, reach = p + Z**2 / (2 * n), Z * sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    return p, [(centre + sign * reach) / (1 + Z**2 / n) for sign in (-1, 1)]


def p_value_and_sign(ours, theirs):
    shared = ours.keys() & theirs.keys()
    d = [fmean(map(fmean, ours[unit])) - fmean(map(fmean, theirs[unit])) for unit in shared]
    padded, moved = [*d, 1, -1], [each for each in d if abs(each) > 1e-9]
    if not moved or abs(fmean(padded)) <= Z * sqrt(pvariance(padded) / len(padded)):
        return 1, 0
    if max(map(abs, moved)) - min(map(abs, moved)) < 1e-9:
        fewer = min(sum(each > 0 for each in moved), sum(each < 0 for each in moved))
        p = 2 * sum(comb(len(moved), k) for k in range(fewer + 1)) / 2 ** len(moved)
    else:
        tail = NormalDist().cdf(-abs(sum(d)) / sqrt(sum(each**2 for each in d)))
        p = max(2 * tail, 2 ** (1 - len(moved)))
    return p, 1 if sum(d) > 0 else -1


def rank_range(profile, rank, ranked):
    tests = sorted(p_value_and_sign(ranked[profile], ranked[x]) for x in ranked if x != profile)
    signs = []
    for done, (p, sign) in enumerate(tests):
        if p * (len(tests) - done) >= 0.05:
            break
        signs.append(sign)
    return [min(rank, 1 + signs.count(-1)), max(rank, len(ranked) - signs.count(1))]


def recompute(board, attempts):
    rules, by_cell = board["rules"], defaultdict(lambda: defaultdict(list))
    for attempt in attempts:
        by_cell[attempt["profile"]][attempt["task"]].append(attempt)
    rows, ranked = {}, {}
    for profile, by_task in by_cell.items():
        cells = {task: cell_of(own, rules) for task, own in by_task.items()}
        units = units_of(cells, board)
        rate, interval = rate_and_interval(units)
        rows[profile] = {"rate": rate, "interval": interval, "rank": None, "rank_range": None}
        coverage = sum(map(bool, cells.values())) / board["tasks"]
        if rules["missing"] == "fail" or coverage >= rules["min_coverage"]:
            ranked[profile] = units
    for profile in ranked:
        rank = 1 + sum(rows[other]["rate"] > rows[profile]["rate"] + 1e-9 for other in ranked)
        rows[profile] |= {"rank": rank, "rank_range": rank_range(profile, rank, ranked)}
    return rows


def random_rows(random):
    for number, skill in enumerate([0.95, 0.8, 0.5, 0.45, 0.1, 0.6]):
        for task in range(8 if number == 5 else 30):
            for _ in range(random.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 5])):
                passed = random.random() < skill
                row = {"profile": f"p{number}", "task": f"key-{task}"}
                score = 1 if passed else random.choice([0, 0.25, 0.6])
                yield row | ({"outcome": "ungraded"} if random.random() < 0.1 else {"score": score})


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"metric": "score", "attempts": "best", "best_of": 2},
        {"attempts": "latest", "ungraded": "fail", "min_coverage": 0.5},
        {"metric": "score", "missing": "fail"},
    ],
)
def test_the_attempts_export_is_enough_to_recompute_the_board(client, rules):
    grouped = [{"key": f"key-{n}", "group": f"private-{n // 3}"} for n in range(9)]
    make_suite(tasks=grouped + [f"key-{n}" for n in range(9, 30)], rules=rules)
    for seed in (1, 2):
        publish(list(random_rows(Random(seed))))
    board = client.get("/api/v1/boards/demo").json()
    attempts = csv_of(client.get("/api/v1/boards/demo/attempts.csv"))

    assert {attempt["group"] for attempt in attempts} == {"", "1", "2", "3"}
    expected = recompute(board, attempts)
    assert len({tuple(row["rank_range"] or ()) for row in expected.values()}) > 2
    assert {row["profile"] for row in board["rows"]} == expected.keys()
    for row in board["rows"]:
        for field, value in expected[row["profile"]].items():
            assert row[field] == pytest.approx(value), (row["profile"], field)


def test_a_permalink_keeps_its_numbers_after_later_uploads_and_withdrawals(client):
    make_suite()
    first = publish(outcomes("alpha", "PPF", cost_usd=1) + outcomes("beta", "PFU")).upload
    routes = ["", "/cells.csv", "/attempts.json", "/reliability", "/outcomes", "/tasks/01"]
    addresses = [f"/api/v1/boards/demo{route}?revision=1" for route in routes]
    before = [client.get(address).getvalue() for address in addresses]

    publish(outcomes("alpha", "FFF") + outcomes("gamma", "PPP"))
    review.withdraw(first, None, "Wrong mock.")
    assert client.get("/api/v1/boards/demo").getvalue() != before[0]
    assert [client.get(address).getvalue() for address in addresses] == before
    page = main_text(client.get("/boards/demo/?revision=1"))
    assert ("66.7%" in page, "gamma" in page) == (True, False)


def test_the_made_up_example_is_what_its_seed_gives(tmp_path):
    folder = RESOURCES / "examples" / "made-up-helpdesk"
    runpy.run_path(str(folder / "generate.py"))["write"](tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert len(written) == 6
    assert written == {name: (folder / name).read_bytes() for name in written}
