"""A whole figure at a journal's width, as SVG, PDF or PNG."""

import io
import math
import textwrap
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
import plotly.graph_objects as go
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from fusionlib.figures import theme
from fusionlib.figures.printing.panels import Panel
from fusionlib.figures.printing.style import HOUSE_STYLE, POINTS, Spec, colour, plain
from fusionlib.figures.printing.support import UnprintableFigure, check_printable
from fusionlib.figures.printing.traces import PAINTERS

COLUMN_MM, PAGE_MM = 85, 180
DPI = 300
_CHARACTERS_PER_INCH = 19

# matplotlib's settings and font cache belong to the whole process, and each browser tab is a thread.
_lock = threading.Lock()


class Sheet:
    """A plotly figure laid out for print.

    A plain single chart is one column wide (85 mm), and any other a page wide (180 mm).

    Parameters
    ----------
    figure : plotly.graph_objects.Figure
        Any two-dimensional figure of `fusionlib.figures`.
    footnote : str, default=""
        Printed under the figure, after its own caveats.

    Raises
    ------
    UnprintableFigure
        If the figure has a trace type or a property that cannot be drawn as plotly draws it.

    Examples
    --------
    >>> from plotly.graph_objects import Figure, Scatter
    >>> Sheet(Figure(Scatter(x=[0, 1], y=[1, 0]))).render("pdf")[:4]
    b'%PDF'
    """

    def __init__(self, figure: go.Figure, footnote: str = "") -> None:
        traces = [trace.to_plotly_json() for trace in figure.data]
        layout = figure.layout.to_plotly_json()
        check_printable(traces, layout)
        pairs = dict.fromkeys(map(_axes_of, traces))
        specs = {pair: {ref[0]: layout.get(f"{ref[0]}axis{ref[1:]}", {}) for ref in pair} for pair in pairs}
        is_picture = layout.get("xaxis", {}).get("visible") is False
        long_names = any(len(plain(name)) > 30 for name in layout.get("yaxis", {}).get("ticktext", ()))
        self.width_mm = PAGE_MM if len(pairs) > 1 or is_picture or long_names else COLUMN_MM
        notes = list(layout.get("annotations", ()))
        if title := layout.get("title", {}).get("text"):
            notes.append(theme.panel_title(title, 0))
        caveats = [note for note in notes if note.get("name") == theme.CAVEAT]
        notes = [note for note in notes if note.get("name") != theme.CAVEAT]
        with _lock, matplotlib.rc_context(HOUSE_STYLE):
            panels = self._arrange(specs, layout.get("height", 320) * POINTS / 72)
            legend = self._paint(panels, traces, layout)
            for shape in layout.get("shapes", ()):
                _panel_of(panels, shape).add_shape(shape)
            for note in notes:
                _panel_of(panels, note).add_note(note)
            for panel in panels.values():
                panel.finish()
            _match_ranges(panels)
            # Fix the layout now, so that each format only has to draw.
            self.figure.get_layout_engine().execute(self.figure)  # type: ignore[union-attr]
            self.figure.set_layout_engine(None)
            self._drawn = Bbox.union([panel.extent() for panel in panels.values()])
            if legend and layout.get("showlegend", True):
                self._add_legend(legend)
            self._add_footnote(" ".join([*(plain(note["text"]) for note in caveats), footnote]).strip())
        low, high = self._drawn.intervaly / self.figure.dpi
        self._crop = Bbox([[0, low - 0.04], [self.figure.get_figwidth(), high + 0.04]])

    def render(self, suffix: str) -> bytes:
        """Draw the figure as a file.

        Parameters
        ----------
        suffix : {"svg", "pdf", "png"}
            Text stays editable in the first two. A PNG has 300 dpi.

        Returns
        -------
        bytes
        """
        stream = io.BytesIO()
        with _lock, matplotlib.rc_context(HOUSE_STYLE):
            self.figure.savefig(stream, format=suffix, dpi=DPI, bbox_inches=self._crop, facecolor="white")
        return stream.getvalue()

    def _arrange(self, specs: Mapping[Any, Mapping[str, Spec]], height: float) -> dict[Any, Panel]:
        """A grid with a column and a row for each of the axes' domains."""
        domains = {
            pair: [tuple(spec[letter].get("domain", (0, 1))) for letter in "xy"]
            for pair, spec in specs.items()
        }
        if len(set(map(tuple, domains.values()))) < len(domains):
            raise UnprintableFigure("Cannot print axes that lie on top of each other.")
        columns = sorted({x for x, _ in domains.values()})
        rows = sorted({y for _, y in domains.values()}, reverse=True)
        anchored = {
            pair: any("scaleanchor" in axis for axis in spec.values()) for pair, spec in specs.items()
        }
        square = {
            pair: anchored[pair] or ("matches" in specs[pair]["y"] and any(anchored.values()))
            for pair in specs
        }
        width = self.width_mm / 25.4
        # Panels of a fixed shape get all the height that they can use, and the rest is cropped.
        height = 1.25 * width * len(rows) / len(columns) if all(square.values()) else height
        self.figure = Figure((width, height), layout="compressed" if all(square.values()) else "constrained")
        FigureCanvasAgg(self.figure)
        grid = self.figure.add_gridspec(len(rows), len(columns), width_ratios=[b - a for a, b in columns])
        panels = {}
        for pair, (x, y) in domains.items():
            panels[pair] = Panel(self.figure.add_subplot(grid[rows.index(y), columns.index(x)]), specs[pair])
            panels[pair].axes.set_aspect("equal" if square[pair] else "auto")
        return panels

    def _paint(self, panels: Mapping[Any, Panel], traces: Sequence[Spec], layout: Spec) -> dict[str, Any]:
        """Draw the traces, and return the legend's entries."""
        legend: dict[str, Any] = {}
        owners = [panels[_axes_of(trace)] for trace in traces]
        for panel, trace in zip(owners, traces, strict=True):
            panel.axes.set_facecolor(colour(layout.get("plot_bgcolor", "white")))
            if trace["type"] == "bar" and layout.get("barmode", "group") == "group":
                panel.grouped_bars.append(id(trace))
        for number, (panel, trace) in enumerate(zip(owners, traces, strict=True)):
            handle = PAINTERS[trace["type"]](panel, trace, theme.PALETTE[number % len(theme.PALETTE)])
            if handle is not None and trace.get("name") and trace.get("showlegend", True):
                legend.setdefault(plain(trace["name"]), handle)
        return legend

    def _add_legend(self, entries: Mapping[str, Any]) -> None:
        room = self.figure.get_figwidth() * _CHARACTERS_PER_INCH
        most_in_a_row = max(room // (max(map(len, entries)) + 6), 1)
        n_rows = math.ceil(len(entries) / most_in_a_row)
        legend = self.figure.legend(
            list(entries.values()), [""] * len(entries), ncols=math.ceil(len(entries) / n_rows), frameon=False,
            loc="upper center", bbox_to_anchor=(0.5, self._bottom()), columnspacing=1.2, handlelength=1.4,
        )  # fmt: skip
        # Set afterwards, since matplotlib leaves out a name that starts with an underscore.
        for text, name in zip(legend.get_texts(), entries, strict=True):
            text.set_text(name)
        for handle in legend.legend_handles:
            if isinstance(handle, PathCollection):
                handle.set_sizes([22])
        self._drawn = Bbox.union([self._drawn, legend.get_window_extent()])

    def _add_footnote(self, text: str) -> None:
        if text:
            lines = textwrap.fill(text, int(self.figure.get_figwidth() * _CHARACTERS_PER_INCH))
            note = self.figure.text(0.5, self._bottom(), lines, ha="center", va="top", fontstyle="italic")
            self._drawn = Bbox.union([self._drawn, note.get_window_extent()])

    def _bottom(self) -> float:
        """Just under all that is drawn, as a share of the figure's height."""
        return (self._drawn.y0 / self.figure.dpi - 0.03) / self.figure.get_figheight()


def _axes_of(trace: Spec) -> tuple[str, str]:
    return trace.get("xaxis", "x"), trace.get("yaxis", "y")


def _match_ranges(panels: Mapping[Any, Panel]) -> None:
    """Give one range to the panels that share an axis, or whose axes match."""
    groups = defaultdict(list)
    for pair, panel in panels.items():
        for name in pair:
            groups[panel.specs[name[0]].get("matches", name)].append(panel.axes)
    for name, group in groups.items():
        if len(group) > 1:
            ranges = np.array([getattr(axes, f"get_{name[0]}lim")() for axes in group])
            descending = bool(ranges[0, 0] > ranges[0, 1])
            for axes in group:
                axes.set(**{f"{name[0]}lim": sorted([ranges.min(), ranges.max()], reverse=descending)})


def _panel_of(panels: Mapping[Any, Panel], item: Spec) -> Panel:
    """The panel that a shape or an annotation refers to, or else the first."""
    if len(panels) > 1 and "paper" in (item.get("xref"), item.get("yref")):
        raise UnprintableFigure('Cannot print what is placed on the "paper" of several panels: name an axis.')
    references = {item.get(key, "").split(" ")[0] for key in ("xref", "yref")}
    return max(panels.items(), key=lambda entry: len(references & set(entry[0])))[1]
