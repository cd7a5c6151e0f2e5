"""A cohort: subjects, their groups and their connectivity."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fusionlib.cohort.regions import Regions
from fusionlib.errors import InputError
from fusionlib.parallel import parallel_map


@dataclass(frozen=True, eq=False, kw_only=True)
class Cohort:
    """Subjects with a label and a Pearson matrix each.

    Attributes
    ----------
    subjects : (n_subjects,) unique names, one for each network.
    persons : (n_subjects,) whose scan each is. Scans of one person never straddle a fold.
    labels : (n_subjects,) +1 for a patient, -1 for a control, 0 for unlabelled.
    correlations : (n_subjects, n_regions, n_regions), finite, with ones on the diagonal.
        A dead (constant or missing) region correlates 0 with every other.
    series : finite (n_volumes, n_regions) arrays with dead regions at 0, or None if only matrices were given.
    tr : (n_subjects,) seconds between volumes, or None if unknown.
    evenly_sampled : False if volumes were deleted, which rules out frequency bands.
    max_volumes : the length that longer scans were cut to, because the groups' lengths differed; or None.
    positive, negative : the names of the patient and control groups.
    covariates : any of "site" and "sex" (text, "" if missing), "age" and "motion" (numbers, NaN if missing).
    columns : every column of the participants table: numbers (NaN if missing) or text ("" if missing).
    families : (n_subjects,) each subject's family, or "" if it has none; None if unknown. Relatives share a fold.
    task : what the subjects did in the scanner, such as "rest", if the files say; or "".
    notes : what the user should know of how the data was read.
    cautions : those of the notes that put a result in doubt, such as a region order that looks wrong.
    preparation : sentences for a methods section, on who was left out and how runs were joined or censored.
    simulated, planted_edges : whether this is a simulation, and its (n_edges, 2) altered pairs with i < j.
    source : the JSON-ready arguments that load this cohort again: those of `load_cohort`, or of
        `simulate_cohort` when simulated. Empty for a cohort built from arrays.
    """

    subjects: NDArray[np.str_]
    persons: NDArray[np.str_]
    labels: NDArray[np.int64]
    correlations: NDArray[np.float64]
    regions: Regions
    series: tuple[NDArray[np.float64], ...] | None = None
    tr: NDArray[np.float64] | None = None
    evenly_sampled: bool = True
    max_volumes: int | None = None
    name: str = "Cohort"
    positive: str = "Patients"
    negative: str = "Controls"
    covariates: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    families: NDArray[np.str_] | None = None
    task: str = ""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    preparation: tuple[str, ...] = ()
    simulated: bool = False
    planted_edges: NDArray[np.intp] | None = None
    source: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def from_series(
        cls, series: Sequence[ArrayLike], labels: ArrayLike, *, copy: bool = True, **details: Any
    ) -> "Cohort":
        """Build a cohort from one (n_volumes, n_regions) array a subject. `details` are other attributes.

        Unless `copy`, the arrays become the cohort's own, and their dead regions are set to 0 in place.
        """
        cleaned = tuple(_clean_series(scan, number, copy) for number, scan in enumerate(series, 1))
        counts = sorted({scan.shape[1] for scan in cleaned})
        if len(counts) != 1:
            raise InputError(f"Every subject needs the same number of regions (columns); got {counts}.")
        correlations = np.empty((len(cleaned), counts[0], counts[0]))
        parallel_map(lambda row: np.copyto(correlations[row], pearson(cleaned[row])), range(len(cleaned)))
        return cls._assemble(correlations, labels, series=cleaned, **details)

    @classmethod
    def from_matrices(cls, matrices: ArrayLike, labels: ArrayLike, **details: Any) -> "Cohort":
        """Build a cohort from Pearson matrices. The diagonal is ignored, and NaN counts as 0."""
        correlations = np.array(matrices, dtype=np.float64)
        if correlations.ndim != 3 or correlations.shape[1] != correlations.shape[2]:
            raise InputError(f"Matrices must be subjects x regions x regions; got {correlations.shape}.")
        for number, matrix in enumerate(correlations, 1):
            np.fill_diagonal(matrix, 1.0)
            matrix[np.isnan(matrix)] = 0.0
            if np.abs(matrix).max() > 1 + 1e-4 or np.abs(matrix - matrix.T).max() > 1e-4:
                raise InputError(f"A Pearson matrix is symmetric and within ±1; matrix {number} is not.")
            matrix[:] = np.clip((matrix + matrix.T) / 2, -1, 1)
        return cls._assemble(correlations, labels, **details)

    @classmethod
    def _assemble(cls, correlations: NDArray[np.float64], labels: ArrayLike, **details: Any) -> "Cohort":
        n_subjects, n_regions, _ = correlations.shape
        labels = np.asarray(labels)
        if labels.shape != (n_subjects,) or not np.isin(labels, (-1, 0, 1)).all():
            raise InputError(
                f"Labels must be {n_subjects} values of +1 (patient), -1 (control) or 0 (unlabelled); "
                f"got {labels.size} with the values {np.unique(labels)[:5].tolist()}."
            )
        if n_regions < 2:
            raise InputError(f"A network needs at least 2 regions; got {n_regions}.")
        numbered = [f"Subject {number}" for number in range(1, n_subjects + 1)]
        details["subjects"] = np.asarray(details.get("subjects", numbered), dtype=str)
        details["persons"] = np.asarray(details.get("persons", details["subjects"]), dtype=str)
        details["covariates"] = {name: np.asarray(v) for name, v in details.get("covariates", {}).items()}
        details.setdefault("regions", Regions.numbered(n_regions))
        if details.get("tr") is not None:
            details["tr"] = np.broadcast_to(np.asarray(details["tr"], dtype=float), n_subjects).copy()
            if not (details["tr"] > 0).all():
                raise InputError(f"TR must be a positive number of seconds; got {details['tr'].min()}.")
        return cls(labels=labels.astype(np.int64), correlations=correlations, **details)

    @property
    def n_subjects(self) -> int:
        return len(self.subjects)

    @property
    def n_regions(self) -> int:
        return len(self.regions)

    @property
    def group_sizes(self) -> dict[str, int]:
        return {self.positive: int((self.labels > 0).sum()), self.negative: int((self.labels < 0).sum())}

    @property
    def group_names(self) -> NDArray[np.str_]:
        """Each subject's group, by name."""
        return np.array([self.negative, "Unlabelled", self.positive])[self.labels + 1]

    @cached_property
    def fingerprint(self) -> str:
        """A SHA-256 of the labels and the connectivity."""
        digest = hashlib.sha256(self.labels.tobytes())
        digest.update(np.ascontiguousarray(self.correlations).data)
        return digest.hexdigest()

    def take(self, index: ArrayLike) -> "Cohort":
        """The subjects at these positions, or under this mask."""
        rows = np.arange(self.n_subjects)[np.asarray(index)]
        return replace(
            self,
            subjects=self.subjects[rows],
            persons=self.persons[rows],
            labels=self.labels[rows],
            correlations=self.correlations[rows],
            series=None if self.series is None else tuple(self.series[row] for row in rows),
            tr=None if self.tr is None else self.tr[rows],
            covariates={name: values[rows] for name, values in self.covariates.items()},
            columns={name: values[rows] for name, values in self.columns.items()},
            families=None if self.families is None else self.families[rows],
            source={},
        )


def pearson(series: NDArray[np.float64]) -> NDArray[np.float64]:
    """Correlations between the columns of a finite array; a column of zeros correlates 0 with the rest."""
    centred = series - series.mean(axis=0)
    matrix = centred.T @ centred
    norms = np.sqrt(matrix.diagonal())
    scales = 1 / np.where(norms > 0, norms, 1.0)
    matrix *= np.outer(scales, scales)
    np.clip(matrix, -1, 1, out=matrix)
    np.fill_diagonal(matrix, 1.0)
    return matrix


def _clean_series(values: ArrayLike, number: int, copy: bool) -> NDArray[np.float64]:
    scan = np.array(values, dtype=np.float64, order="C", copy=copy or None)
    if scan.ndim != 2 or len(scan) < 3:
        raise InputError(
            f"A series is volumes x regions, with 3 or more volumes; series {number} is {scan.shape}."
        )
    for region in np.flatnonzero(scan[0] == scan[1]):
        if (scan[:, region] == scan[0, region]).all():
            scan[:, region] = 0.0
    if not np.isfinite(scan.sum()):
        scan[:, ~np.isfinite(scan).all(axis=0)] = 0.0
    return scan
