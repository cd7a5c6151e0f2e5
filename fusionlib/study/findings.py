"""The biomarkers of a study: what was asked, what was found, and what to beware of."""

from dataclasses import asdict, dataclass, replace

import pandas as pd

from fusionlib.atlases.naming import network_title
from fusionlib.biomarkers.finding import DEFAULT_THRESHOLD, edge_statistics, rank_edges
from fusionlib.biomarkers.results import Biomarkers
from fusionlib.biomarkers.sample import RELATIVES_TOGETHER
from fusionlib.biomarkers.sentences import unadjusted_sentence
from fusionlib.biomarkers.shuffles import Progress
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.quality import UNKNOWN_MOTION
from fusionlib.errors import InputError
from fusionlib.settings import Settings
from fusionlib.study.overview import Overview
from fusionlib.wording import full_list, pluralise, short_list

TOP_EDGES, TOP_REGIONS = 20, 12


@dataclass(frozen=True, kw_only=True)
class BiomarkerOptions:
    """The options of `find_biomarkers`, as a study keeps them.

    Parameters
    ----------
    adjust : sequence of str, default=None
        The columns to adjust for. None takes those of site, age, sex and motion that the cohort has.
    against : str, default=None
        A numeric column to test in place of the groups.
    within : str, default=None
        With `against`, the one group to analyse.
    threshold : float, default=3.1
        The |t| beyond which an edge joins a component.
    permutations : int, default=5000
    seed : int, default=0
    """

    adjust: tuple[str, ...] | None = None
    against: str | None = None
    within: str | None = None
    threshold: float = DEFAULT_THRESHOLD
    permutations: int = 5000
    seed: int = 0

    def __post_init__(self) -> None:
        if self.adjust is not None:
            names = (self.adjust,) if isinstance(self.adjust, str) else tuple(self.adjust)
            object.__setattr__(self, "adjust", names)

    @property
    def changes(self) -> dict[str, object]:
        """The options that are not at their default."""
        return {
            name: value for name, value in asdict(self).items() if value != getattr(BiomarkerOptions, name)
        }


@dataclass(frozen=True, eq=False)
class Findings:
    """A cohort's biomarkers, or the `problem` that rules out any test."""

    cohort: Cohort
    found: Biomarkers | None
    problem: str = ""

    @property
    def edges(self) -> pd.DataFrame:
        return (
            self.named(self.found.edges)
            if self.found
            else pd.DataFrame(columns=["region_a", "region_b", "i", "j"])
        )

    @property
    def regions(self) -> pd.DataFrame:
        return self.named(self.found.regions) if self.found else pd.DataFrame(columns=["region", "i"])

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of the biomarkers' tables, with each direction also in words, and networks spelled out."""
        assert self.found is not None
        titles = {
            name: network_title(name, self.found.approximate_networks)
            for name in self.found.regions["network"]
        }
        table = table.replace(dict.fromkeys(["network", "network_a", "network_b"], titles))
        return with_direction_names(table, self.found.direction_names)

    @property
    def lead(self) -> str:
        """The one sentence that comes first."""
        if self.found is None:
            return f"The edges cannot be tested. {self.problem}"
        return self.found.lead_sentence

    @property
    def paragraph(self) -> str:
        """The results, for a paper."""
        return self.found.results_paragraph if self.found else ""

    @property
    def ranking(self) -> str:
        """What the edges are ranked by."""
        return (
            "how they are expected to hold in a new sample" if self.found and self.found.expectation else "p"
        )

    @property
    def region_ranking(self) -> str:
        """What the regions are ranked by, which is not quite the mean t² that pictures show."""
        if self.found and self.found.permutations:
            return "the permutation test of regions"
        return "their edges' summed squared correlations"

    @property
    def warning(self) -> str:
        """The short warning that belongs in every picture of these edges, or "" if none is due."""
        if self.found is None:
            return self.lead
        if self.found.inseparable:
            return f"These edges may reflect {short_list(self.found.inseparable, 2)}, and not the diagnosis."
        if self.found.expectation and not self.found.expectation.replicates:
            return "These edges may be noise: as a set, they were not shown to replicate."
        return ""

    @property
    def adjustment(self) -> str:
        """What the tests adjust for, and what they should have."""
        if self.found is None:
            return ""
        sentences = [
            f"The tests adjust for {full_list(self.found.adjusted) or 'no covariate'}.",
            unadjusted_sentence(self.found),
            UNKNOWN_MOTION if UNKNOWN_MOTION in self.notes else "",
        ]
        return " ".join(filter(None, sentences))

    @property
    def notes(self) -> tuple[str, ...]:
        """What else to know of the tests, such as who was left out."""
        notes = self.found.notes if self.found else ()
        if self.cohort.simulated:
            notes = tuple(note for note in notes if note != UNKNOWN_MOTION)
        return tuple(note for note in notes if note != self.lead)

    def warnings(self, overview: Overview) -> tuple[str, ...]:
        """The `notes` among the warnings of the cohort's overview, the gravest first."""
        pressing = [note for note in self.notes if note != RELATIVES_TOGETHER]
        return tuple(dict.fromkeys([*self.cohort.cautions, *pressing, *overview.warnings, *self.notes]))


def tested(cohort: Cohort, options: BiomarkerOptions, progress: Progress | None = None) -> Findings:
    """The tests alone, which are quick. The edges are in order of p."""
    try:
        return Findings(cohort, edge_statistics(cohort, **asdict(options), progress=progress))
    except InputError as error:
        return Findings(cohort, None, str(error))


def ranked(
    findings: Findings, settings: Settings | None = None, progress: Progress | None = None
) -> Findings:
    """The same findings in the order that replicates, with the held-out effects. See `rank_edges`."""
    if findings.found is None:
        return findings
    return replace(
        findings, found=rank_edges(findings.cohort, findings.found, settings=settings, progress=progress)
    )


def with_direction_names(table: pd.DataFrame, names: dict[int, str]) -> pd.DataFrame:
    if "direction" not in table:
        return table
    named = table.copy()
    words = table["direction"].map(names).fillna("")
    named.insert(list(table).index("direction") + 1, "direction_name", words)
    return named


def planted_note(cohort: Cohort, top: pd.DataFrame) -> str:
    """How many of a simulation's planted edges are among these, or ""."""
    if "planted" not in top or cohort.planted_edges is None or not len(cohort.planted_edges):
        return ""
    return (
        f"Among them: {top['planted'].sum()} of the {pluralise(len(cohort.planted_edges), 'planted edge')}."
    )
