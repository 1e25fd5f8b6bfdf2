"""Where the labels of a chart's dots go."""

import random
from itertools import combinations, product

import pytest

from leaderboard.pictures.labels import place_labels

AREA, SIZE, SHORT = (0, 0, 500, 300), 11, 12


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


@pytest.mark.parametrize("stretch", [1, 1.4])
@pytest.mark.parametrize("seed", range(5))
def test_no_label_covers_a_dot_or_another_however_the_plot_is_stretched(seed, stretch):
    chance = random.Random(seed)
    dots = [(chance.uniform(60, 440), chance.uniform(20, 280)) for _ in range(25)]
    widths = {at: chance.uniform(40, 160) for at in range(25)}
    placed = place_labels(dots, widths, [], AREA, SIZE, SHORT)
    assert sum(not label.is_short for label in placed.values()) > 15
    widths |= {at: SHORT for at, label in placed.items() if label.is_short}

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
    label = place_labels(dots, {0: 100}, dots, AREA, SIZE, SHORT)[0]
    assert not overlap(label.box, (30, 200, 400, 200))


def test_a_name_gives_way_to_a_letter_rather_than_lie_on_the_frontier():
    dots = [(30, 290), (250, 8), (490, 7)]
    label = place_labels(dots, {0: 300}, dots, (0, 270, 500, 300), SIZE, SHORT)[0]
    assert (label.is_short, label.is_clear) == (True, True)


def test_every_dot_of_a_heap_has_a_label():
    dots, widths = [(250, 150)] * 40, dict.fromkeys(range(40), 120)
    placed = place_labels(dots, widths, [], AREA, SIZE, SHORT)
    assert len(placed) == 40
    assert {label.is_short for label in placed.values()} == {True, False}


def test_a_name_gives_way_to_a_letter_rather_than_be_joined_through_a_crowd():
    row = [(x, 150) for x in (10, 45, 57, 69)]
    label = place_labels(row, {0: 100}, [], (0, 143, 500, 157), SIZE, SHORT)[0]
    assert (label.is_short, label.is_clear) == (True, True)
