"""Pieces of HTML. Each takes plain text, and escapes it."""

import base64
from collections.abc import Iterable
from html import escape

import pandas as pd

from fusionlib.export.print_figures import PrintFigure


def element(tag: str, text: str, css_class: str = "") -> str:
    """Nothing, if there is no text."""
    attribute = f' class="{css_class}"' * bool(css_class)
    return f"<{tag}{attribute}>{escape(text)}</{tag}>" if text else ""


def bullets(lines: Iterable[str]) -> str:
    return f"<ul>{''.join(element('li', line) for line in lines)}</ul>"


def table(rows: pd.DataFrame, *, header: bool = True) -> str:
    def row(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    body = "\n".join(row("td", cells) for cells in rows.itertuples(index=False))
    return f'<div class="table"><table>{row("th", rows.columns) * header}{body}</table></div>'


def facts(pairs: dict[str, object]) -> str:
    return table(pd.DataFrame(pairs.items()), header=False)


def figure(plate: PrintFigure, number: int) -> str:
    # As an image, an SVG can neither run a script nor restyle the page.
    source = f"data:image/svg+xml;base64,{base64.b64encode(plate.svg).decode()}"
    return (
        f'<figure class="{"column" if plate.sheet.width_mm < 100 else "page"}">'
        f'<img src="{source}" alt="{escape(plate.caption)}">'
        f"<figcaption><b>Figure {number}.</b> {escape(plate.caption)}</figcaption></figure>"
    )
