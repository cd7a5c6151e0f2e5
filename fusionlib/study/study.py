"""A study: everything that a person chose or waited for."""

from dataclasses import dataclass

from fusionlib.cohort.cohort import Cohort
from fusionlib.errors import InputError
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.settings import PRESETS, Settings

STUDY_SUFFIX = ".study"
STUDY_FILE = f"analysis{STUDY_SUFFIX}"


@dataclass(frozen=True, eq=False)
class Study:
    """A cohort, the settings in force, and every finished evaluation and permutation test, oldest first."""

    cohort: Cohort
    settings: Settings = PRESETS["paper"]
    evaluations: tuple[Evaluation, ...] = ()
    permutations: tuple[PermutationTest, ...] = ()

    def __post_init__(self) -> None:
        for name in ("evaluations", "permutations"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
            if any(result.fingerprint != self.cohort.fingerprint for result in getattr(self, name)):
                raise InputError(f"A study's {name} must be of its own cohort; one is of another.")

    @property
    def evaluation(self) -> Evaluation | None:
        """The main evaluation of exactly these settings: the latest, unless it is a check on an earlier one.

        Leaving sites out and the search have few folds, so they count only if nothing else was run.
        """
        return min(
            self._covering, key=lambda one: (one.design.by_site, "search" in one.methods), default=None
        )

    @property
    def site_evaluation(self) -> Evaluation | None:
        """The latest that leaves one site out, unless that is the main one."""
        latest = next((one for one in self._covering if one.design.by_site), None)
        return None if latest is self.evaluation else latest

    @property
    def _covering(self) -> list[Evaluation]:
        return [one for one in reversed(self.evaluations) if one.covers(self.settings)]

    @property
    def permutation(self) -> PermutationTest | None:
        """The latest permutation test of exactly these settings."""
        return next((one for one in reversed(self.permutations) if one.settings == self.settings), None)
