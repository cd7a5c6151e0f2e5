"""Each kind of plotly trace that the product draws, in matplotlib."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fusionlib.figures.printing.panels import Panel, Spec
from fusionlib.figures.printing.style import INK, POINTS, colour, colour_map, lettering, plain, stroke

_MARKERS = {"diamond": "D", "square": "s", "x": "X", "cross": "P", "triangle": "^", "star": "*"}


def scatter(panel: Panel, trace: Spec, default: str) -> Any:
    """Each function draws a trace, and returns what stands for it in the legend."""
    x, y = panel.places("x", trace["x"]), panel.places("y", trace["y"])
    mode, marker, line = trace.get("mode", "lines"), trace.get("marker", {}), trace.get("line", {})
    opacity, default = trace.get("opacity", 1.0), line.get("color", default)
    handle: Any = None
    if trace.get("fill") == "toself":
        (handle,) = panel.axes.fill(x, y, color=colour(trace["fillcolor"], opacity), linewidth=0)
    if "lines" in mode:
        (handle,) = panel.axes.plot(x, y, **stroke(line, default, opacity))
    # An invisible layer is only there to be clicked.
    if "markers" in mode and (opacity := opacity * marker.get("opacity", 1.0)) > 0.02:
        dots = _markers(panel, trace, x, y, _colours(marker.get("color", default), opacity))
        handle = handle or dots
    if "text" in mode:
        place = trace.get("textposition", "")
        style: dict[str, Any] = lettering("", trace.get("textfont", {})) | {
            "ha": "left" if "right" in place else "right" if "left" in place else "center",
            "va": "bottom" if "top" in place else "top" if "bottom" in place else "center",
        }
        for point, text in zip(zip(x, y, strict=True), trace["text"], strict=True):
            panel.axes.annotate(plain(text), point, **style)
    return handle


def bar(panel: Panel, trace: Spec, default: str) -> Any:
    x, y = panel.places("x", trace["x"]), panel.places("y", trace["y"])
    marker = trace.get("marker", {})
    colours = _colours(marker.get("color", default), marker.get("opacity", trace.get("opacity", 1.0)))
    # Bars that stand side by side share their place.
    slot, n_slots = panel.bars.index(id(trace)) if panel.bars else 0, len(panel.bars) or 1
    width = trace.get("width", 0.8) / n_slots
    flat = trace.get("orientation") == "h"
    places, lengths = (y, x) if flat else (x, y)
    places += (slot - (n_slots - 1) / 2) * width
    _error_bars(panel, trace, x, y, [colour(INK)])
    return (panel.axes.barh if flat else panel.axes.bar)(places, lengths, width, color=colours, linewidth=0)


def histogram(panel: Panel, trace: Spec, default: str) -> Any:
    marker = trace.get("marker", {})
    fill = colour(marker.get("color", default), marker.get("opacity", trace.get("opacity", 1.0)))
    return panel.axes.hist(trace["x"], trace.get("nbinsx", "auto"), color=fill, rwidth=0.92)[2]


def box(panel: Panel, trace: Spec, default: str) -> Any:
    """One box, under all its points."""
    along, across = "xy" if "x" in trace else "yx"
    values = np.asarray(trace[along], dtype=float)
    values, (place,) = (
        values[np.isfinite(values)],
        panel.places(across, trace.get(f"{across}0", trace["name"])),
    )
    line = stroke(trace.get("line", {"width": 1.5}), trace.get("marker", {}).get("color", default))
    style: dict[str, Any] = {f"{part}props": line for part in ("box", "whisker", "cap", "median")}
    style["orientation"] = "horizontal" if along == "x" else "vertical"
    panel.axes.boxplot(values, positions=[place], widths=0.5, showfliers=False, manage_ticks=False, **style)
    jitter = np.random.default_rng(0).uniform(-0.18, 0.18, len(values))
    marker = {"size": 4, "opacity": 0.5} | trace.get("marker", {})
    return scatter(
        panel, {"mode": "markers", "marker": marker, along: values, across: place + jitter}, default
    )


def heatmap(panel: Panel, trace: Spec, _default: str) -> None:
    values = np.asarray(trace["z"], dtype=float)
    extent: Any = []
    for letter, length in zip("xy", values.shape[::-1], strict=True):
        steps = trace.get(f"{letter}0", 0) + trace.get(f"d{letter}", 1) * np.arange(length)
        places = panel.places(letter, trace.get(letter, steps))
        extent += [places[0] - 0.5, places[-1] + 0.5]
    scale: Any = {
        "cmap": colour_map(trace["colorscale"]),
        "vmin": trace.get("zmin"),
        "vmax": trace.get("zmax"),
    }
    aspect = panel.axes.get_aspect()
    image = panel.axes.imshow(
        values, aspect=aspect, interpolation="none", origin="lower", extent=extent, **scale
    )
    panel.axes.spines[:].set_visible(False)
    if not trace.get("showscale", True):
        return
    spec = trace.get("colorbar", {})
    flat = spec.get("orientation") == "h"
    beside = panel.axes.inset_axes((0.15, -0.07, 0.7, 0.035) if flat else (1.04, 0.1, 0.04, 0.8))
    key = panel.axes.figure.colorbar(image, beside, orientation="horizontal" if flat else "vertical")
    key.set_label(plain(spec.get("title", {}).get("text", "")))
    if "ticktext" in spec:
        key.set_ticks(spec["tickvals"], labels=[plain(text) for text in spec["ticktext"]])


def _colours(css: Any, opacity: float) -> list[Any]:
    return [colour(one, opacity) for one in np.atleast_1d(css)]


def _markers(panel: Panel, trace: Spec, x: np.ndarray, y: np.ndarray, colours: list[Any]) -> Any:
    marker = trace.get("marker", {})
    fills = np.broadcast_to(colours, (len(x), 4))
    sizes = np.broadcast_to(marker.get("size", 6), len(x)) * POINTS
    symbols = np.broadcast_to(marker.get("symbol", "circle"), len(x))
    rim = stroke({"width": 0} | marker.get("line", {}), INK)
    _error_bars(panel, trace, x, y, colours)
    drawn = []
    for symbol in np.unique(symbols):
        here = symbols == symbol
        style: dict[str, Any] = {
            "facecolors": fills[here],
            "edgecolors": [rim["color"]],
            "linewidths": rim["linewidth"],
        }
        if symbol.endswith("-open"):
            style = {"facecolors": "none", "edgecolors": fills[here], "linewidths": 1.2}
        shape = _MARKERS.get(symbol.split("-")[0], "o")
        drawn.append(
            panel.axes.scatter(x[here], y[here], sizes[here] ** 2, marker=shape, zorder=2.5, **style)
        )
    return next(iter(drawn), None)


def _error_bars(panel: Panel, trace: Spec, x: np.ndarray, y: np.ndarray, colours: list[Any]) -> None:
    for letter in "xy":
        if bars := trace.get(f"error_{letter}"):
            reach: dict[str, Any] = {
                f"{letter}err": np.abs([bars.get("arrayminus", bars["array"]), bars["array"]])
            }
            ink: Any = _colours(bars["color"], 1.0) if "color" in bars else colours
            panel.axes.errorbar(x, y, fmt="none", ecolor=ink, elinewidth=0.9, **reach)


PAINTERS: dict[str, Callable[[Panel, Spec, str], Any]] = {
    "scatter": scatter,
    "scattergl": scatter,
    "bar": bar,
    "histogram": histogram,
    "box": box,
    "heatmap": heatmap,
}
