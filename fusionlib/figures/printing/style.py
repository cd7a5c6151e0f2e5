"""plotly's text, colours and sizes in matplotlib's terms."""

import html
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap, to_rgba

from fusionlib.figures.theme import SEQUENTIAL

# A trace, an axis, a shape or an annotation, in plotly's nested-dictionary form.
Spec = Mapping[str, Any]

# Points to a pixel: a 900-pixel figure fills 180 mm, and 12-pixel text becomes 7 points.
POINTS = 0.58
INK = "#1f2933"
# Control characters, and the undecodable bytes of a file's name.
_NOT_IN_XML = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")

HOUSE_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "text.color": INK,
    "text.parse_math": False,  # a user's "$" is not mathematics
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, in both formats
    "pdf.fonttype": 42,
    "svg.hashsalt": "fusionlib",
    "axes.titley": 1.0,  # searching for a title's place, at every drawing, is slow
    "axes.linewidth": 0.5,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.solid_capstyle": "round",
    **{
        f"{axis}tick.major.{part}": size
        for axis in "xy"
        for part, size in (("size", 2), ("width", 0.5), ("pad", 2))
    },
}
DASHES: dict[str, Any] = {"solid": "-", "dot": ":", "dash": "--", "longdash": "--", "dashdot": "-."}
MARKERS = {
    "circle": "o", "diamond": "D", "square": "s", "x": "X", "cross": "P", "star": "*",
    "triangle-up": "^", "triangle-down": "v", "triangle-left": "<", "triangle-right": ">",
}  # fmt: skip


def plain(text: object) -> str:
    """Text without plotly's tags, and with the user's own characters back."""
    untagged = re.sub(r"<[^>]*>", "", str(text).replace("<br>", "\n"))
    return _NOT_IN_XML.sub("?", html.unescape(untagged))


def lettering(text: str, font: Spec) -> dict[str, Any]:
    return {
        "fontsize": font.get("size", 12) * POINTS,
        "color": colour(font.get("color", INK)),
        "fontweight": "bold" if text.startswith("<b>") else "normal",
        "fontstyle": "italic" if text.startswith("<i>") else "normal",
    }


def colour(css: str, opacity: float = 1.0) -> tuple[float, float, float, float]:
    if css.startswith("rgb"):
        red, green, blue, alpha = [*map(float, re.findall(r"[\d.]+", css)), 1.0][:4]
        return red / 255, green / 255, blue / 255, alpha * opacity
    return to_rgba(css, opacity)


def stroke(line: Spec, default: str, opacity: float = 1.0) -> dict[str, Any]:
    return {
        "color": colour(line.get("color", default), opacity),
        "linewidth": line.get("width", 2) * POINTS,
        "linestyle": DASHES[line.get("dash", "solid")],
    }


def colour_map(scale: Any, see_through: bool = False) -> ListedColormap:
    """A colour scale as it looks on white paper, since many journals refuse transparency.

    One that is painted over a picture must stay `see_through`.
    """
    stops, css_colours = zip(*(scale or SEQUENTIAL), strict=True)
    rgba = np.array([colour(css) for css in css_colours])
    shown = rgba if see_through else 1 - rgba[:, 3:] * (1 - rgba[:, :3])
    # Interpolated here, since not every matplotlib accepts two colours at one stop, as a diverging scale has.
    levels = np.linspace(0, 1, 255)
    return ListedColormap(np.column_stack([np.interp(levels, stops, channel) for channel in shown.T]))
