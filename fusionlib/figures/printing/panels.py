"""One pair of plotly axes, with its shapes and annotations, as matplotlib axes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, NullLocator, PercentFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox, Transform, blended_transform_factory, offset_copy

from fusionlib.figures import theme
from fusionlib.figures.printing.style import POINTS, colour, lettering, plain, stroke

Spec = Mapping[str, Any]

_SIDES = {"x": ["bottom", "top"], "y": ["left", "right"]}


class Panel:
    """`specs` holds the layout of the "x" and the "y" axis, and `bars` the ids of traces side by side."""

    def __init__(self, axes: Axes, specs: Mapping[str, Spec]) -> None:
        self.axes, self.specs = axes, specs
        self.bars: list[int] = []
        self._categories: dict[str, dict[str, int]] = {"x": {}, "y": {}}
        for letter, spec in specs.items():
            self.places(letter, spec.get("categoryarray", ()))

    def places(self, letter: str, values: Any) -> np.ndarray:
        """Values as numbers along an axis. Names take 0, 1, 2 and so on, as they first appear."""
        values = np.atleast_1d(values)
        if values.dtype.kind == "U" or any(isinstance(value, str) for value in values[:1]):
            known = self._categories[letter]
            return np.array([known.setdefault(name, len(known)) for name in values], dtype=float)
        return values.astype(float)

    def add_shape(self, shape: Spec) -> None:
        outline = stroke(shape.get("line", {}), theme.NEUTRAL, shape.get("opacity", 1))
        transform = self._transform(shape)
        if shape["type"] == "path":
            steps = re.findall(r"([MLZ])(?:([^,MLZ]+),([^MLZ]+))?", shape["path"])
            codes = {"M": Path.MOVETO, "L": Path.LINETO, "Z": Path.CLOSEPOLY}
            path = Path(
                [(float(x or 0), float(y or 0)) for _, x, y in steps], [codes[step[0]] for step in steps]
            )
            self.axes.add_artist(PathPatch(path, fill=False, clip_on=False, **outline))
            return
        x, y = (self.places(letter, [shape[f"{letter}0"], shape[f"{letter}1"]]) for letter in "xy")
        if shape["type"] == "line":
            self.axes.plot(x, y, transform=transform, zorder=1.5, **outline)
        else:
            fill = colour(shape.get("fillcolor", "rgba(0,0,0,0)"), shape.get("opacity", 1))
            outline |= {"edgecolor": outline.pop("color"), "facecolor": fill, "transform": transform}
            self.axes.add_artist(Rectangle((x[0], y[0]), x[1] - x[0], y[1] - y[0], **outline))

    def add_note(self, note: Spec) -> None:
        point = tuple(self.places(letter, note[letter])[0] for letter in "xy")
        shift = note.get("xshift", 0) * POINTS, note.get("yshift", 0) * POINTS
        transform = offset_copy(
            self._transform(note), self.axes.get_figure(root=True), *shift, units="points"
        )
        style = lettering(note["text"], note.get("font", {})) | {
            "ha": note.get("xanchor", "center"),
            "va": note.get("yanchor", "middle").replace("middle", "center"),
            "rotation": -note.get("textangle", 0),
        }
        if "bgcolor" in note:
            style["bbox"] = {"facecolor": colour(note["bgcolor"]), "linewidth": 0, "pad": 1.5}
        if note.get("showarrow", True):
            line = {
                "arrowstyle": "-",
                "color": colour(note.get("arrowcolor", theme.NEUTRAL)),
                "linewidth": 0.5,
            }
            self.axes.annotate(plain(note["text"]), point, (note["ax"], note["ay"]), arrowprops=line, **style)
        elif note["text"].startswith("<b>") and point == (0.5, 1):
            self.axes.set_title(plain(note["text"]), pad=3, **style)
        else:
            self.axes.text(point[0], point[1], plain(note["text"]), transform=transform, **style)

    def finish(self) -> None:
        """Scale and label the axes, once everything is drawn."""
        for letter in "xy":
            self._finish_axis(letter)
        if self.specs["x"].get("visible") is False and self.specs["y"].get("visible") is False:
            self.axes.set_axis_off()

    def extent(self) -> Bbox:
        """The pixels that are drawn on. A picture's axes are often larger than the picture."""
        axes = self.axes
        if axes.axison:
            return axes.get_tightbbox() or axes.bbox
        lines = axes.dataLim.transformed(axes.transData).padded(10)
        return Bbox.union([lines, *(text.get_window_extent() for text in axes.texts)])

    def _finish_axis(self, letter: str) -> None:
        spec, axis = self.specs[letter], getattr(self.axes, f"{letter}axis")
        logarithmic = spec.get("type") == "log"
        if logarithmic:
            self.axes.set(**{f"{letter}scale": "log"})
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_locator(NullLocator())
        else:
            axis.set_major_locator(MaxNLocator(spec.get("nticks", 6), steps=(1, 2, 5, 10)))
        if spec.get("tickformat", "").endswith("%"):
            axis.set_major_formatter(PercentFormatter(1, decimals=0))
        named = list(self._categories[letter])
        ticks = spec.get("tickvals", named[:: -(-len(named) // spec.get("nticks", 30))] if named else None)
        if ticks is not None:
            labels = spec.get("ticktext", ticks if named else None)
            axis.set_ticks(
                self.places(letter, ticks), None if labels is None else [plain(text) for text in labels]
            )
            if letter == "x" and labels is not None and sum(len(plain(text)) + 2 for text in labels) > 50:
                axis.set_tick_params(labelrotation=45, labelrotation_mode="xtick")
        if spec.get("showticklabels") is False or spec.get("visible") is False:
            axis.set_ticks([])
        axis.set_tick_params(labelsize=spec.get("tickfont", {}).get("size", 12) * POINTS)
        if "range" in spec:
            self.axes.set(
                **{f"{letter}lim": 10.0 ** np.array(spec["range"]) if logarithmic else spec["range"]}
            )
        if spec.get("autorange") == "reversed":
            axis.set_inverted(True)
        if spec.get("side") == "top":
            axis.set_ticks_position("top")
            axis.set_label_position("top")
        if spec.get("mirror"):
            self.axes.spines[_SIDES[letter]].set_visible(True)
        title = spec.get("title", {})
        axis.set_label_text(plain(title if isinstance(title, str) else title.get("text", "")))

    def _transform(self, item: Spec) -> Transform:
        def along(reference: str) -> Transform:
            relative = reference == "paper" or reference.endswith("domain")
            return self.axes.transAxes if relative else self.axes.transData

        return blended_transform_factory(along(item.get("xref", "x")), along(item.get("yref", "y")))
