"""The settings of an analysis, and the presets."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from fusionlib.errors import InputError

VIEW_TITLES = {
    "full": "Full network",
    "nearest": "1-NN graph",
    "log": "Log-correlation",
    "slow": "Slow band",
    "middle": "Middle band",
    "fast": "Fast band",
}
CLASSIFIER_TITLES = {"l1": "L1-SVM (a few edges)", "l2": "Ridge (all edges)"}
EXPERIMENT_TITLES = {
    "supervised": "Compare methods",
    "personalized": "Fewer labels",
    "fusion": "Does fusion help?",
    "search": "Search α and β",
    "sites": "Leave one site out",
}

# The grids that the paper searches.
WEIGHT_GRID = tuple(10.0**power for power in range(-3, 4))
C_GRID = tuple(2.0**power for power in range(-10, 11))


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to fuse and classify. The defaults are the Paper preset.

    Attributes
    ----------
    alpha : pull of each labelled subject toward its group's template.
    beta : pull toward near subjects and push from far ones.
    neighbours : k, the size of the near and far sets.
    mass : what each row of a fused network sums to; None is a fourteenth of the number of regions.
    max_iter, tol : the solver stops after this many iterations, or at a relative step below tol.
    C : how closely the classifier fits; None chooses it by inner cross-validation.
    views : the graphs to fuse, from `VIEW_TITLES`.
    classifier : "l1" for the sparse SVM or "l2" for ridge.
    """

    alpha: float = 1.0
    beta: float = 0.1
    neighbours: int = 10
    mass: float | None = 1.0
    max_iter: int = 50
    tol: float = 1e-3
    C: float | None = None
    views: tuple[str, ...] = ("full", "nearest")
    classifier: str = "l1"

    def __post_init__(self) -> None:
        for name in ("alpha", "beta", "tol"):
            self._check_number(name, zero_allowed=True)
        for name in ("mass", "C"):
            if getattr(self, name) is not None:
                self._check_number(name, zero_allowed=False)
        for name in ("neighbours", "max_iter"):
            value = getattr(self, name)
            if not isinstance(value, Integral) or int(value) < 1:
                raise InputError(f"{name} must be a whole number of at least 1; got {value!r}.")
            object.__setattr__(self, name, int(value))
        if not self.views or set(self.views) - set(VIEW_TITLES):
            raise InputError(f"views must be one or more of {', '.join(VIEW_TITLES)}; got {self.views!r}.")
        if self.classifier not in CLASSIFIER_TITLES:
            raise InputError(f"classifier must be 'l1' or 'l2'; got {self.classifier!r}.")
        # One order, so that equal choices make equal settings.
        object.__setattr__(self, "views", tuple(view for view in VIEW_TITLES if view in self.views))

    def _check_number(self, name: str, *, zero_allowed: bool) -> None:
        value = getattr(self, name)
        number = float(value) if isinstance(value, Real) else math.nan
        if not (1e-9 <= number <= 1e9 or (zero_allowed and 0 <= number <= 1e9)):
            raise InputError(
                f"{name} must be a number from {0 if zero_allowed else 1e-9} to 1e9; got {value!r}."
            )
        object.__setattr__(self, name, number)

    def __str__(self) -> str:
        if self.preset != "custom":
            return f"the {self.preset.capitalize()} preset"
        mass, C = ("automatic" if value is None else f"{value:g}" for value in (self.mass, self.C))
        return (
            f"α = {self.alpha:g}, β = {self.beta:g}, k = {self.neighbours}, mass {mass}, C {C}, at most "
            f"{self.max_iter} iterations, {self.classifier.upper()} classifier, views {' + '.join(self.views)}"
        )

    @property
    def preset(self) -> str:
        """The name of the preset that these settings equal, or "custom"."""
        return next((name for name, preset in PRESETS.items() if preset == self), "custom")

    def row_mass(self, n_regions: int) -> float:
        return n_regions / 14 if self.mass is None else self.mass


PRESETS = {
    "paper": Settings(),
    "extended": Settings(
        beta=0.01, mass=None, views=("full", "nearest", "log", "slow", "middle", "fast"), classifier="l2"
    ),
}
