"""What the held-out score goes with, within each group.

Across the groups, anything that differs between them would go with the score.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import fdtrc

from fusionlib.array_types import FloatArray
from fusionlib.biomarkers.covariates import design_columns, find_variable, is_numeric
from fusionlib.biomarkers.levels import ALPHA
from fusionlib.biomarkers.linear_model import column_basis, remove_fit
from fusionlib.cohort.balance import is_known
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.columns import informative_columns
from fusionlib.cohort.nuisance import nuisance_variables
from fusionlib.connectivity.relatedness import relatedness
from fusionlib.errors import InputError
from fusionlib.wording import full_list, pluralise, short_list

MIN_PEOPLE = 10
_MIN_DEGREES_OF_FREEDOM = 5
_SYMPTOM_AUC = 0.8
# Numbers with no more values than this are codes, and not scores.
_MOST_CODES = 4
_GROUP_WORDS = {1: "patients", -1: "controls"}
_COLUMNS = [
    "column", "group", "n", "rho", "r_squared", "p", "q",
    "n_adjusted", "rho_adjusted", "r_squared_adjusted", "p_adjusted", "q_adjusted", "adjusted_for",
]  # fmt: skip


@dataclass(frozen=True, eq=False, kw_only=True)
class Associations:
    """The held-out score against each column, as `SubjectScores.associations` returns it.

    Attributes
    ----------
    table : DataFrame
        A row for each `column` and `group`, in order of the adjusted p. `n` counts people. `rho` is Spearman's, and
        NaN for text. `r_squared` is the share of the variance of the score's ranks that the column explains. `q` is
        `p` corrected for the false discovery rate over all rows. Each comes again with the suffix `_adjusted`, after
        the variables in `adjusted_for` are partialled out.
    variables : mapping of str to ndarray of shape (n_subjects,)
        The columns that were looked at.
    adjusted : tuple of str
        What was adjusted for. A column is never adjusted for itself.
    cohort : Cohort
    scores, called_patient : ndarray of shape (n_subjects,)
        Those of the `SubjectScores`.
    """

    table: pd.DataFrame
    variables: Mapping[str, NDArray[Any]]
    adjusted: tuple[str, ...]
    cohort: Cohort
    scores: FloatArray
    called_patient: FloatArray

    def by_quartile(self, column: str) -> pd.DataFrame:
        """How often each quarter of each group is called a patient.

        Parameters
        ----------
        column : str
            A numeric one of the `variables`.

        Returns
        -------
        DataFrame
            `group`, `quartile` (1 is the lowest), its `lowest` and `highest` value, `n` and `called_patient`. Equal
            values share a quartile, so one can be absent.
        """
        numeric = [name for name, values in self.variables.items() if is_numeric(values)]
        if column not in numeric:
            raise InputError(f"{column!r} is not among the numeric columns: {short_list(numeric, 30)}.")
        rows = pd.DataFrame(
            {"group": self.cohort.group_names, "value": self.variables[column], "called": self.called_patient}
        ).dropna()
        values = rows.groupby("group")["value"]
        rows["quartile"] = (4 * (values.rank() - 0.5) // values.transform("size")).astype(int) + 1
        return rows.groupby(["group", "quartile"], as_index=False).agg(
            lowest=("value", "min"),
            highest=("value", "max"),
            n=("value", "size"),
            called_patient=("called", "mean"),
        )

    def describe(self, column: str) -> list[str]:
        """One column's tests in words.

        Parameters
        ----------
        column : str
            One of the `variables`.

        Returns
        -------
        list of str
            A sentence for each group in which it was tested.
        """
        sentences = []
        for label, word in _GROUP_WORDS.items():
            for row in self._rows(label, column).to_dict("records"):
                text = f"In {row['n']} {word}, {_figures(row['rho'], row['p'])}"
                if row["adjusted_for"] and np.isnan(row["p_adjusted"]):
                    text += f"; it cannot be adjusted for {row['adjusted_for']}"
                elif row["adjusted_for"]:
                    text += f"; adjusted for {row['adjusted_for']}, {_figures(row['rho_adjusted'], row['p_adjusted'])}"
                sentences.append(f"{text}.")
        return sentences

    @property
    def follows_motion(self) -> bool:
        """Whether the score goes with head motion in either group, allowing for the two tests."""
        rows = self.table[self.table["column"] == "motion"]
        return bool((rows["p"] * len(rows) < ALPHA).any())

    @property
    def motion_sentence(self) -> str:
        """What the score has to do with head motion, or "" if that could not be tested."""
        rows = {word: self._rows(label, "motion") for label, word in _GROUP_WORDS.items()}
        links = full_list(f"{row['rho'].item():.2f} in {word}" for word, row in rows.items() if len(row))
        if not links:
            return ""
        if not self.follows_motion:
            return f"No link between the score and head motion was found (ρ = {links})."
        text = f"The score follows head motion (ρ = {links})."
        quartiles = self.by_quartile("motion")
        called = quartiles[quartiles["group"] == self.cohort.negative].set_index("quartile")["called_patient"]
        if {1, 4} <= set(called.index):
            text += (
                f" Of the controls, {called[1]:.0%} of the stillest quarter and {called[4]:.0%} of the most "
                "restless are called patients."
            )
        return text

    @property
    def search_sentence(self) -> str:
        """How many columns were looked at, and which go with the score after allowing for that."""
        if self.table.empty:
            return (
                "The score could not be compared with any column. That takes a participants table, with values "
                f"for {MIN_PEOPLE} people of a group."
            )
        columns, tests = pluralise(len(self.variables), "column"), pluralise(len(self.table), "test")
        count = f"The score was compared with {columns}, in {tests}."
        steps = "correcting for that many"
        if self.adjusted:
            steps = f"adjusting for {full_list(self.adjusted)} where known, and {steps}"
        found = {
            word: short_list(self._rows(label).query("q_adjusted < @ALPHA")["column"], 6)
            for label, word in _GROUP_WORDS.items()
        }
        if not any(found.values()):
            return f"{count} After {steps}, none was shown to go with it."
        lists = ", and ".join(f"with {names} in {word}" for word, names in found.items() if names)
        return f"{count} After {steps}, it goes {lists}."

    @property
    def symptom_sentence(self) -> str:
        """That the patients' scores were not shown to follow their symptoms, or "".

        A numeric column is taken for a symptom score if it sets the groups far apart, or only patients have it.
        """
        rows = self._rows(1).query("q_adjusted >= @ALPHA").set_index("column")
        symptoms = [name for name in self.variables if name in rows.index and self._marks_illness(name)]
        if not symptoms:
            return ""
        best_known = rows.loc[symptoms].sort_values("n", ascending=False, kind="stable").reset_index()
        return (
            "In patients, the score was not shown to follow these measures of how they differ from controls: "
            f"{_links(best_known)}."
        )

    @property
    def faded_sentence(self) -> str:
        """The patients' links to the score that do not survive adjustment, or ""."""
        rows = self._rows(1).dropna(subset="rho").query("p < @ALPHA <= p_adjusted").sort_values("p")
        return f"In patients, these links do not survive adjustment: {_links(rows)}." if len(rows) else ""

    @property
    def sentences(self) -> tuple[str, ...]:
        """Everything that is said of the score without being asked."""
        return tuple(
            filter(
                None, [self.motion_sentence, self.search_sentence, self.symptom_sentence, self.faded_sentence]
            )
        )

    @property
    def methods_sentence(self) -> str:
        """How the table was made, for a methods section."""
        adjusted = f", with and without partialling out {full_list(self.adjusted)}" if self.adjusted else ""
        return (
            f"Within each group, the held-out score was tested against {pluralise(len(self.variables), 'variable')} "
            f"by Spearman's correlation, or an F test of its ranks for categories{adjusted}; the false discovery "
            "rate was controlled over all these tests."
        )

    def _rows(self, label: int, column: str | None = None) -> pd.DataFrame:
        rows = self.table[
            self.table["group"] == (self.cohort.positive if label > 0 else self.cohort.negative)
        ]
        return rows if column is None else rows[rows["column"] == column]

    def _marks_illness(self, column: str) -> bool:
        values = pd.Series(self.variables[column])
        if column not in self.cohort.columns or column in self.cohort.covariates:
            return False
        if not is_numeric(self.variables[column]) or values.nunique() <= _MOST_CODES:
            return False
        ranks = values.rank(pct=True)
        # The gap between the groups' mean ranks is the distance of the AUC from 0.5.
        gap = ranks[self.cohort.labels > 0].mean() - ranks[self.cohort.labels < 0].mean()
        return bool(np.isnan(gap) or abs(gap) >= _SYMPTOM_AUC - 0.5)


class _Test(NamedTuple):
    n: int
    rho: float = np.nan
    r_squared: float = np.nan
    p: float = np.nan


def find_associations(
    cohort: Cohort, scores: FloatArray, called_patient: FloatArray, adjust: Sequence[str] | None
) -> Associations:
    """See `SubjectScores.associations`."""
    from scipy.stats import false_discovery_control

    names = cohort.covariates if adjust is None else [adjust] if isinstance(adjust, str) else adjust
    covariates = dict(find_variable(cohort, name) for name in names)
    variables = {
        name: values.astype(float) if values.dtype.kind in "iub" else values
        for name, values in (nuisance_variables(cohort) | informative_columns(cohort)).items()
    }
    rows = []
    for label, group in ((1, cohort.positive), (-1, cohort.negative)):
        people = _People(cohort, scores, label)
        # Adjusting for what most of a group lack would leave few of them to test.
        usable = {name: people.values_of(values) for name, values in covariates.items()}
        usable = {name: values for name, values in usable.items() if 2 * is_known(values).sum() > len(values)}
        for column, values in variables.items():
            own = people.values_of(values)
            if np.isnan((plain := people.test(own, {})).p):
                continue
            others = {name: other for name, other in usable.items() if not _is_same(own, other)}
            rows.append([column, group, *plain, np.nan, *people.test(own, others), np.nan, ", ".join(others)])
    table = pd.DataFrame(rows, columns=_COLUMNS)
    for p, q in (("p", "q"), ("p_adjusted", "q_adjusted")):
        if (tested := table[p].notna()).any():
            table.loc[tested, q] = false_discovery_control(table.loc[tested, p])
    return Associations(
        table=table.sort_values(["p_adjusted", "p"], ignore_index=True),
        variables={name: values for name, values in variables.items() if name in set(table["column"])},
        adjusted=tuple(covariates),
        cohort=cohort,
        scores=scores,
        called_patient=called_patient,
    )


class _People:
    """One group's tested people. Someone with several scans counts once, with their mean."""

    def __init__(self, cohort: Cohort, scores: FloatArray, label: int) -> None:
        self._scans = np.flatnonzero((cohort.labels == label) & np.isfinite(scores))
        related = relatedness(cohort)
        _, self._first, self._owners = np.unique(
            related.persons[self._scans], return_index=True, return_inverse=True
        )
        self._families = related.clusters[self._scans][self._first]
        self._scores = self.values_of(scores)

    def values_of(self, values: NDArray[Any]) -> NDArray[Any]:
        if not is_numeric(values):
            return values[self._scans][self._first]
        return pd.Series(values[self._scans]).groupby(self._owners).mean().to_numpy()

    def test(self, values: NDArray[Any], covariates: Mapping[str, NDArray[Any]]) -> _Test:
        """The F test of a column in a linear model of ranks. For numbers, that is the partial Spearman test."""
        rows = np.all([is_known(one) for one in (values, *covariates.values())], axis=0)
        if (n := int(rows.sum())) < MIN_PEOPLE:
            return _Test(n)
        nuisance = column_basis(
            design_columns({name: _ranked(one[rows]) for name, one in covariates.items()}, n)
        )
        scores, column = (
            remove_fit(design_columns({"": _ranked(one[rows])}, n)[:, 1:], nuisance)
            for one in (self._scores, values)
        )
        column = column[:, np.abs(column).max(axis=0) > 1e-8]
        if not column.size or np.abs(scores).max() < 1e-8:
            return _Test(n)
        basis = column_basis(column)
        # Relatives are not independent, so each family gives one degree of freedom.
        left = len(np.unique(self._families[rows])) - nuisance.shape[1] - basis.shape[1]
        if left < _MIN_DEGREES_OF_FREEDOM:
            return _Test(n)
        share = min(float(((basis.T @ scores) ** 2).sum() / (scores**2).sum()), 1 - 1e-12)
        rho = np.sign((column * scores).sum()) * np.sqrt(share) if is_numeric(values) else np.nan
        return _Test(n, rho, share, fdtrc(basis.shape[1], left, share / (1 - share) * left / basis.shape[1]))


def _links(rows: pd.DataFrame) -> str:
    links = [
        f"{row['column']} (ρ = {row['rho']:.2f}, adjusted {row['rho_adjusted']:.2f})"
        if row["adjusted_for"]
        else f"{row['column']} (ρ = {row['rho']:.2f})"
        for row in rows.to_dict("records")
    ]
    return short_list(links, 2)


def _figures(rho: float, p: float) -> str:
    return f"p = {p:.2g}" if np.isnan(rho) else f"ρ = {rho:.2f} (p = {p:.2g})"


def _ranked(values: NDArray[Any]) -> NDArray[Any]:
    from scipy.stats import rankdata

    return rankdata(values) if is_numeric(values) else values


def _is_same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    return pd.Series(first).equals(pd.Series(second))
