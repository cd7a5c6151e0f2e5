"""plotly's text, colours and sizes in matplotlib's terms."""

import html
import re
from collections.abc import Mapping
from typing import Any

from matplotlib.colors import LinearSegmentedColormap, to_rgba

# Points to a pixel: a 900-pixel figure fills 180 mm, and 12-pixel text becomes 7 points.
POINTS = 0.58
INK = "#1f2933"

HOUSE_STYLE: dict[Any, Any] = {
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 7,
    "text.color": INK,
    "text.parse_math": False,  # a user's "$" is not mathematics
    "text.usetex": False,
    "svg.fonttype": "none",  # text stays text, in both formats
    "pdf.fonttype": 42,
    "svg.hashsalt": "fusionlib",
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
_DASHES: dict[str, Any] = {"dot": ":", "dash": "--", "longdash": "--", "dashdot": "-."}


def plain(text: object) -> str:
    """Text without plotly's tags, and with the user's own characters back."""
    return html.unescape(re.sub(r"<[^>]*>", "", str(text).replace("<br>", "\n")))


def lettering(text: str, font: Mapping[str, Any]) -> dict[str, Any]:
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


def stroke(line: Mapping[str, Any], default: str, opacity: float = 1.0) -> dict[str, Any]:
    return {
        "color": colour(line.get("color", default), opacity),
        "linewidth": line.get("width", 2) * POINTS,
        "linestyle": _DASHES.get(line.get("dash", ""), "-"),
    }


def colour_map(scale: Any) -> LinearSegmentedColormap:
    """A colour scale as it looks on white paper, since many journals refuse transparency."""
    stops = [(place, colour(css)) for place, css in scale]
    opaque = [(place, tuple(1 - rgba[3] * (1 - part) for part in rgba[:3])) for place, rgba in stops]
    return LinearSegmentedColormap.from_list("scale", opaque, N=255)
