"""What can be printed. Anything else is refused, since leaving it out would print another figure.

A property is written as its dotted path. Listing a path, such as "colorbar", covers all that is under it.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from fusionlib.figures.printing.style import DASHES, MARKERS, Spec

Rule = Callable[[Any], bool]


class UnprintableFigure(ValueError):
    """A figure uses a part of plotly that has no counterpart in print.

    Parameters
    ----------
    message : str
        Names the trace type or the property.
    """


def _any_value(paths: str) -> dict[str, Rule]:
    return dict.fromkeys(paths.split(), lambda _value: True)


def _one_of(*allowed: Any) -> Rule:
    return lambda value: set(np.ravel(np.array(value, dtype=object))) <= set(allowed)


def _css_colours(value: Any) -> bool:
    return all(isinstance(item, str) for item in np.ravel(value))


def _single(value: Any) -> bool:
    return np.ndim(value) == 0


def _stroke(path: str) -> dict[str, Rule]:
    return {f"{path}.color": _single, f"{path}.width": _single, f"{path}.dash": _one_of(*DASHES)}


def _error_bars(path: str) -> dict[str, Rule]:
    rules = _any_value(f"{path}.array {path}.arrayminus {path}.color {path}.width {path}.thickness")
    return rules | {
        f"{path}.type": _one_of("data"),
        f"{path}.symmetric": _one_of(False),
        f"{path}.visible": bool,
    }


# Each table lists what is drawn, and what changes only the look or the behaviour on a screen.
_EVERY_TRACE = {"visible": _one_of(True)} | _any_value(
    "type name xaxis yaxis opacity showlegend legendgroup legendrank uid ids meta customdata selected "
    "unselected selectedpoints hoverinfo hoverlabel hoveron hoverongaps hovertemplate hovertext cliponaxis"
)
_COLOURED = {"marker.color": _css_colours, "marker.opacity": _single, **_stroke("marker.line")}
_ERROR_BARS = _error_bars("error_x") | _error_bars("error_y")
_SCATTER = {
    **_COLOURED,
    **_ERROR_BARS,
    **_stroke("line"),
    **_any_value("x y mode text textfont fillcolor marker.size marker.color marker.cmin marker.cmax"),
    **_any_value("marker.colorscale marker.showscale marker.colorbar"),
    "marker.symbol": _one_of(*MARKERS, *(f"{symbol}-open" for symbol in MARKERS)),
    "textposition": _single,
    "line.shape": _one_of("linear", "hv"),
    "fill": _one_of("none", "toself", "tozeroy"),
}
_TRACES: dict[str, dict[str, Rule]] = {
    "scatter": _SCATTER,
    "scattergl": _SCATTER,
    "bar": _COLOURED | _ERROR_BARS | _any_value("x y orientation width"),
    "histogram": _COLOURED | _any_value("x nbinsx"),
    "box": _COLOURED
    | _stroke("line")
    | _any_value("x y x0 y0 orientation text marker.size fillcolor boxpoints jitter pointpos width")
    | {"boxmean": _one_of(True, False)},
    "heatmap": _any_value("x y z x0 y0 dx dy zmin zmax text xgap ygap colorscale showscale colorbar"),
}
_AXIS = {
    "type": _one_of("-", "linear", "log", "category"),
    "autorange": _one_of(True, False, "reversed"),
    "categoryorder": _one_of("trace", "array"),
    "rangemode": _one_of("normal", "tozero"),
    "scaleratio": _one_of(1),
    **_any_value(
        "title range domain anchor matches scaleanchor side visible categoryarray mirror nticks dtick tickmode "
        "tickvals ticktext tickformat tickfont tickangle ticks ticklen showticklabels exponentformat constrain "
        "constraintoward automargin fixedrange showgrid gridcolor gridwidth showline linecolor linewidth "
        "zeroline zerolinecolor zerolinewidth showspikes hoverformat"
    ),
}
_SHAPE = {
    "type": _one_of("line", "rect", "path"),
    "path": lambda path: re.fullmatch(r"([ML][-\d.e]+,[-\d.e]+|Z)*", path) is not None,
    **_stroke("line"),
    **_any_value("name x0 x1 y0 y1 xref yref fillcolor opacity layer"),
}
_ANNOTATION = _any_value(
    "name text x y xref yref xanchor yanchor xshift yshift textangle align font bgcolor borderpad showarrow "
    "ax ay axref ayref arrowcolor arrowhead arrowwidth hovertext"
)
_LAYOUT = {"barmode": _one_of("group", "overlay"), "boxmode": _one_of("overlay")} | _any_value(
    "title height width autosize margin font template colorway paper_bgcolor plot_bgcolor showlegend legend "
    "bargap bargroupgap hovermode hoverlabel hoverdistance clickmode dragmode modebar uirevision meta "
    "transition shapes annotations"
)


def check_printable(traces: list[Spec], layout: Spec) -> None:
    """Raise `UnprintableFigure` for the first trace type or property that printing would get wrong."""
    if not traces:
        raise UnprintableFigure("Cannot print a figure with no traces.")
    for trace in traces:
        kind = trace["type"]
        if kind not in _TRACES:
            raise UnprintableFigure(f"Cannot print a {kind} trace, only {', '.join(_TRACES)}.")
        _check(f"{kind} trace", trace, _EVERY_TRACE | _TRACES[kind])
    for name, value in layout.items():
        if re.fullmatch(r"[xy]axis\d*", name):
            _check(name, value, _AXIS)
        else:
            _check("layout", {name: value}, _LAYOUT)
    for shape in layout.get("shapes", ()):
        _check("shape", shape, _SHAPE)
    for annotation in layout.get("annotations", ()):
        _check("annotation", annotation, _ANNOTATION)


def _check(part: str, spec: Spec, rules: Mapping[str, Rule]) -> None:
    if path := next(_unsupported(spec, rules), None):
        raise UnprintableFigure(f"Cannot print this {part}'s {path}.")


def _unsupported(spec: Spec, rules: Mapping[str, Rule], prefix: str = "") -> Iterator[str]:
    for name, value in spec.items():
        path = prefix + name
        if path not in rules and isinstance(value, Mapping):
            yield from _unsupported(value, rules, f"{path}.")
        elif path not in rules or not rules[path](value):
            yield path
