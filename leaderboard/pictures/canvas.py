"""The few shapes that the pictures are made of. All text is escaped here."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape
from typing import NamedTuple
from unicodedata import east_asian_width

from heldout.boards import wording
from leaderboard.pictures.colours import PALETTE

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
FONT = "Source Sans Pro"
# A viewer without our font may fall back on one that is this much wider than `text_width`.
WIDER = 1.2


class Theme(NamedTuple):
    paper: str
    line: str
    muted: str
    ink: str
    palette: Sequence[str]


PRINT = Theme("#ffffff", "#e1e4e3", "#535e61", "#171d1f", PALETTE)
# For a picture inside a page, which takes the page's colours.
PAGE = Theme(
    "var(--paper)",
    "var(--line)",
    "var(--muted)",
    "var(--ink)",
    [f"var(--c{n})" for n in range(len(PALETTE))],
)


class Canvas:
    def __init__(self, width: int, height: int, theme: Theme = PRINT) -> None:
        self.width, self.height, self.theme = width, height, theme
        self._shapes: list[str] = []

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: float,
        *,
        anchor: str = "start",
        style: str = "",
        colour: str = "",
    ) -> None:
        """`y` is the middle of the line. `style` is "bold" or "muted"."""
        fill = colour or (self.theme.muted if style == "muted" else self.theme.ink)
        self._add(
            "text",
            _as_text(text),
            x=x,
            y=y + size * 0.34,
            fill=fill,
            font_size=size,
            text_anchor=anchor,
            font_weight=600 if style == "bold" else 400,
        )

    def line(
        self,
        points: Sequence[tuple[float, float]],
        colour: str,
        width: float = 1,
        opacity: float = 1,
    ) -> None:
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._add(
            "polyline", points=path, fill="none", stroke=colour, stroke_width=width, opacity=opacity
        )

    def box(
        self, x: float, y: float, width: float, height: float, colour: str, opacity: float = 1
    ) -> None:
        self._add("rect", x=x, y=y, width=width, height=height, fill=colour, opacity=opacity)

    def dot(
        self,
        x: float,
        y: float,
        radius: float,
        colour: str,
        *,
        hollow: bool = False,
        name: str = "",
    ) -> None:
        """`name` appears when it is pointed at."""
        title = name and f"<title>{_as_text(name)}</title>"
        fill, edge = (self.theme.paper, colour) if hollow else (colour, self.theme.paper)
        # Written out, since a page may have many hundreds.
        self._shapes.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{fill}" stroke="{edge}" '
            f'stroke-width="{radius / 4:.1f}">{title}</circle>'
        )

    def svg(self, label: str = "") -> str:
        """With a label, a standalone file. Without one, inline and hidden from screen readers."""
        size, shapes = f'viewBox="0 0 {self.width} {self.height}"', "".join(self._shapes)
        if not label:
            return f'<svg class="stand-in" {size} aria-hidden="true">{shapes}</svg>'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'{size} role="img" font-family="{FONT}, Helvetica, Arial, sans-serif">'
            f"<title>{_as_text(label)}</title>"
            f'<rect width="100%" height="100%" fill="{self.theme.paper}"/>{shapes}</svg>'
        )

    def _add(self, tag: str, content: str = "", **attributes: object) -> None:
        written = " ".join(
            f'{name.replace("_", "-")}="{round(value, 2) if isinstance(value, float) else value}"'
            for name, value in attributes.items()
        )
        self._shapes.append(f"<{tag} {written}>{content}</{tag}>")


def _as_text(text: str) -> str:
    return escape(NOT_IN_XML.sub(" ", text))


def text_width(text: str, size: float) -> float:
    """An estimate that errs on the wide side, since a viewer may have another font."""
    return size * sum(map(_ems, text))


@lru_cache(1024)
def _ems(sign: str) -> float:
    if east_asian_width(sign) in ("W", "F") or sign in "%@mwMW…":
        return 0.95
    return 0.3 if sign in " .,:;·()-/'fijlrtI" else 0.7 if sign.isupper() else 0.56


def fitted(names: Mapping[str, str], size: float, room: float) -> dict[str, str]:
    """Shortened until each fits, and still telling apart those that differ."""
    found = dict(names)
    too_wide = {key for key in names if text_width(names[key], size) > room}
    for longest in range(int(room / size / 0.45), 5, -2):
        if not too_wide:
            break
        short = wording.shortened(names, longest)
        found |= {key: short[key] for key in too_wide}
        too_wide = {key for key in too_wide if text_width(found[key], size) > room}
    return found


def fit(text: str, size: float, room: float) -> str:
    return fitted({"": text}, size, room)[""]
