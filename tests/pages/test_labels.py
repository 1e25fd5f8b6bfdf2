"""Where the labels of a chart's dots go."""

import random
from itertools import combinations, product

import pytest

from leaderboard.pictures.labels import place_labels

AREA, SIZE = (0, 0, 500, 300), 11


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.mark.parametrize("stretch", [1, 1.4])
@pytest.mark.parametrize("seed", range(5))
def test_no_label_covers_a_dot_or_another_however_the_plot_is_stretched(seed, stretch):
    chance = random.Random(seed)
    dots = [(chance.uniform(60, 440), chance.uniform(20, 280)) for _ in range(25)]
    widths = {at: chance.uniform(40, 160) for at in range(25)}
    placed = place_labels(dots, widths, [], AREA, SIZE, leave_out=True)
    assert len(placed) > 15

    boxes = []
    for at, label in placed.items():
        left = label.x * stretch + (label.side - 1) * widths[at] / 2
        boxes.append((left, label.box[1], left + widths[at], label.box[3]))
    marks = [(x * stretch - 5, y - 5, x * stretch + 5, y + 5) for x, y in dots]
    assert not any(overlap(*pair) for pair in (*combinations(boxes, 2), *product(boxes, marks)))
    assert all(box[0] >= 0 and box[2] <= 500 * stretch for box in boxes)
    assert all(box[1] >= 0 and box[3] <= 300 for box in boxes)


def test_a_label_keeps_off_the_frontier():
    dots = [(30, 200), (400, 100)]
    label = place_labels(dots, {0: 100}, dots, AREA, SIZE, leave_out=True)[0]
    assert not overlap(label.box, (30, 200, 400, 200))


def test_a_label_with_no_room_is_left_out_only_if_it_may_be():
    dots, widths = [(250, 150)] * 40, dict.fromkeys(range(40), 120)
    assert 0 < len(place_labels(dots, widths, [], AREA, SIZE, leave_out=True)) < 40
    assert len(place_labels(dots, widths, [], AREA, SIZE, leave_out=False)) == 40
