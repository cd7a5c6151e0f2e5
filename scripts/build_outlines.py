"""Trace nilearn's glass brain into fusionlib/figures/outlines/outlines.npz."""

import numpy as np
from matplotlib.figure import Figure
from nilearn.plotting import plot_glass_brain

from fusionlib.figures.anatomy import OUTLINES, bezier

GAP = np.full((1, 2), np.nan)
DIRECTIONS = {"side": "x", "back": "y", "top": "z"}

display = plot_glass_brain(None, display_mode="ortho", figure=Figure())
arrays = {}
for drawing, direction in DIRECTIONS.items():
    axes = display.axes[direction].ax
    strokes = {"main": [], "fine": []}
    for patch in axes.patches:
        lines = strokes["main" if patch.get_edgecolor()[:3] == (0, 0, 0) else "fine"]
        controls = (patch.get_transform() - axes.transData).transform(patch.get_path().vertices)
        if lines and np.abs(lines[-1][-1] - controls[0]).max() > 0.01:
            lines.append(GAP)
        lines.append(bezier(controls, 4))
    arrays |= {f"{drawing}_{kind}": np.vstack(lines).astype(np.float32) for kind, lines in strokes.items()}
np.savez_compressed(OUTLINES, **arrays)
