"""Simulated cohorts, whose altered connections are known."""

import threading
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fusionlib.array_types import FloatArray, Names
from fusionlib.atlases.bundled import bundled_regions
from fusionlib.cohort.cohort import Cohort
from fusionlib.errors import InputError

TR = 2.0

# Each pair is planted in both hemispheres. Patients lose the first circuit and gain the second.
CIRCUITS = {
    "frontotemporal": (
        -1,
        [
            ("Frontal_Inf_Orb", "Temporal_Pole_Sup"),
            ("Frontal_Inf_Tri", "Temporal_Mid"),
            ("Rectus", "Temporal_Pole_Mid"),
            ("Frontal_Inf_Oper", "Temporal_Sup"),
            ("Frontal_Mid_Orb", "Temporal_Inf"),
        ],
    ),
    "striatal": (
        +1,
        [
            ("Frontal_Sup_Orb", "Caudate"),
            ("Cingulum_Ant", "Caudate"),
            ("Frontal_Inf_Orb", "Putamen"),
            ("Pallidum", "Thalamus"),
            ("Cingulum_Ant", "Thalamus"),
        ],
    ),
}
# Six regions a hemisphere: few enough to read every number.
SMALL_BRAIN = {
    "frontotemporal": (
        "Frontal_Inf_Orb",
        "Frontal_Inf_Tri",
        "Temporal_Pole_Sup",
        "Temporal_Mid",
        "Calcarine",
        "Lingual",
    ),
    "striatal": ("Frontal_Sup_Orb", "Cingulum_Ant", "Caudate", "Putamen", "Calcarine", "Lingual"),
}

DEMOS = {
    "ftd": "Simulated FTD",
    "ocd": "Simulated OCD",
    "null": "Simulated, no effect",
}
_DEMO_RECIPES: dict[str, dict[str, Any]] = {
    "ftd": {"n_patients": 95, "n_controls": 86, "effect": 1.2, "positive": "FTD"},
    "ocd": {"n_patients": 62, "n_controls": 20, "effect": 1.7, "circuit": "striatal", "positive": "OCD"},
    "null": {"n_patients": 60, "n_controls": 60, "effect": 0.0},
}
_demo_lock = threading.Lock()


def demo_cohort(key: str = "ftd") -> Cohort:
    """A simulated cohort to try things on.

    Parameters
    ----------
    key : {"ftd", "ocd", "null"}, default="ftd"
        The first two have planted differences and the sizes of the paper's cohorts, which are not public.
        In the third, the groups do not differ.

    Returns
    -------
    Cohort
        The same object on every call.

    Examples
    --------
    >>> demo_cohort("ocd").group_sizes
    {'OCD': 62, 'Controls': 20}
    """
    if key not in DEMOS:
        raise InputError(f"The demo cohorts are {', '.join(DEMOS)}; got {key!r}.")
    # Without the lock, callers who arrive together would each simulate, and keep, a copy of their own.
    with _demo_lock:
        return _simulate_demo(key)


@cache
def _simulate_demo(key: str) -> Cohort:
    return simulate_cohort(name=DEMOS[key], **_DEMO_RECIPES[key])


def simulate_cohort(
    *,
    n_patients: int = 40,
    n_controls: int = 40,
    effect: float = 1.0,
    noise: float = 1.0,
    site_confound: float = 0.0,
    circuit: str = "frontotemporal",
    small: bool = False,
    n_volumes: int = 150,
    seed: int = 0,
    name: str = "Simulated cohort",
    positive: str = "Patients",
) -> Cohort:
    """BOLD-like series on the AAL-90 regions, with a module for each lobe and a planted circuit.

    Parameters
    ----------
    n_patients : int, default=40
        The size of the patient group.
    n_controls : int, default=40
        The size of the control group.
    effect : float, default=1.0
        The groups' difference in each planted coupling, in between-subject standard deviations.
    noise : float, default=1.0
        The amplitude of each region's own fluctuation; 1 gives realistic correlations.
    site_confound : float, default=0.0
        From 0 (one site) to 1 (two scanners that differ, one for each group).
    circuit : {"frontotemporal", "striatal"}, default="frontotemporal"
        The connections that are planted. Patients lose the first, and gain the second.
    small : bool, default=False
        12 regions in place of 90.
    n_volumes : int, default=150
        The length of each scan, at a TR of 2 s.
    seed : int, default=0
        The same seed gives the same cohort.
    name : str, default="Simulated cohort"
        The cohort's name.
    positive : str, default="Patients"
        The patient group's name.

    Returns
    -------
    Cohort
        Its `planted_edges` are the pairs of regions that truly differ.

    Examples
    --------
    >>> cohort = simulate_cohort(n_patients=10, n_controls=12, small=True)
    >>> cohort.correlations.shape, len(cohort.planted_edges)
    ((22, 12, 12), 4)
    """
    source = dict(locals())
    if circuit not in CIRCUITS:
        raise InputError(f"circuit must be one of {', '.join(CIRCUITS)}; got {circuit!r}.")
    if min(n_patients, n_controls) < 1 or n_patients + n_controls > 10_000 or not 0 <= site_confound <= 1:
        raise InputError(
            "A simulation takes both groups, at most 10,000 subjects and a site confound from 0 to 1; "
            f"got {n_patients} patients, {n_controls} controls and {site_confound}."
        )
    rng = np.random.default_rng(seed)
    regions = bundled_regions("aal90")
    if small:
        regions = regions.take(
            np.flatnonzero([region[:-2] in SMALL_BRAIN[circuit] for region in regions.names])
        )
    assert regions.lobes is not None and regions.coordinates is not None
    position = {region: number for number, region in enumerate(regions.names)}
    direction, pairs = CIRCUITS[circuit]
    named = [(a + side, b + side) for a, b in pairs for side in ("_L", "_R")]
    planted = np.sort([(position[a], position[b]) for a, b in named if a in position and b in position])

    labels = np.repeat([1, -1], [n_patients, n_controls])
    at_second_site = rng.random(len(labels)) < (1 + site_confound * labels) / 2
    shared = _shared_sources(regions.lobes, regions.coordinates)
    scanner = rng.normal(0, 0.5, (1, len(regions))) * (site_confound > 0)
    circuit_sources = np.eye(len(regions))[planted].sum(axis=1)
    series = []
    for label, elsewhere in zip(labels, at_second_site, strict=True):
        coupling = 1.3 + 0.55 * (rng.standard_normal(len(planted)) + direction * effect * label / 2)
        mixing = np.vstack([
            shared * rng.lognormal(0, 0.2, (len(shared), 1)) * rng.lognormal(0, 0.2, shared.shape),
            circuit_sources * np.sqrt(np.maximum(coupling, 0))[:, None],
            rng.normal(0, 0.15, (6, len(regions))),  # this person's own networks
            scanner * elsewhere,
            np.eye(len(regions)) * 0.6 * noise,
        ])  # fmt: skip
        series.append(_slow_noise(rng, n_volumes, len(mixing)) @ mixing)

    covariates: dict[str, NDArray[Any]] = {
        "age": rng.normal(50, 10, len(labels)).round(1),
        "sex": rng.choice(["F", "M"], len(labels)),
    }
    if site_confound:
        covariates["site"] = np.where(at_second_site, "Site B", "Site A")
    cohort = Cohort.from_series(
        series,
        labels,
        subjects=[f"sim-{number:03}" for number in range(1, len(labels) + 1)],
        regions=regions,
        tr=TR,
        name=name,
        positive=positive,
        covariates=covariates,
    )
    return replace(
        cohort,
        notes=("Simulated data: no real person was scanned.",),
        simulated=True,
        planted_edges=planted if effect else planted[:0],
        source=source,
    )


def _shared_sources(lobes: Names, coordinates: FloatArray) -> FloatArray:
    """How strongly each region follows a global signal, its lobe's, and those of nearby or mirrored regions."""
    folded = np.column_stack([np.abs(coordinates[:, 0]), coordinates[:, 1:]])
    local = np.exp(-((folded[:, None] - folded) ** 2).sum(axis=2) / (2 * 11.0**2))
    modules = np.unique(lobes)[:, None] == lobes
    return np.vstack([np.full(len(lobes), 0.45), 0.55 * modules, 0.7 * local / np.linalg.norm(local, axis=0)])


def _slow_noise(rng: np.random.Generator, n_volumes: int, n_sources: int) -> FloatArray:
    """Independent signals with most of their power below 0.1 Hz, as after the haemodynamic response."""
    gain = 1 / np.sqrt(1 + (np.fft.rfftfreq(n_volumes, TR) / 0.09) ** 4)
    white = np.fft.rfft(rng.standard_normal((n_sources, n_volumes), dtype=np.float32))
    return np.fft.irfft(white * gain, n_volumes).T
