"""What one browser tab is working on. It outlives a refresh, under a random token in the URL."""

import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakValueDictionary

import joblib

from fusionlib.cohort.cohort import Cohort
from fusionlib.dashboard.state.jobs import Job, Work
from fusionlib.dashboard.state.policy import policy
from fusionlib.dashboard.state.recent import Recent
from fusionlib.datasets.simulation import demo_cohort
from fusionlib.errors import InputError
from fusionlib.evaluation.permutation import PermutationTest
from fusionlib.evaluation.results import Evaluation
from fusionlib.settings import PRESETS, Settings
from fusionlib.study.study import Study

EVALUATION, PERMUTATION = "evaluation", "permutation"
COHORTS_REMEMBERED = 16


@dataclass
class _Record:
    """One cohort's finished results, and its latest job, by kind."""

    results: dict[str, tuple[Any, ...]] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)


class Workspace:
    """A cohort, settings, and the results and jobs of that cohort. `origin` is a workspace to copy."""

    def __init__(self, origin: "Workspace | None" = None) -> None:
        self.token = secrets.token_urlsafe(12)
        self.settings: Settings = origin.settings if origin else PRESETS["paper"]
        # What a page was given and a refresh must not lose, such as a model to predict with.
        self.held: dict[str, Any] = dict(origin.held) if origin else {}
        self.choices: dict[str, Any] = dict(origin.choices) if origin else {}  # see `widgets.kept`
        self._records: dict[str, _Record] = {
            key: _Record(dict(record.results), dict(record.jobs))
            for key, record in (list(origin._records.items()) if origin else ())
        }
        self.set_cohort(origin.cohort if origin else demo_cohort("ftd"))

    def set_cohort(self, cohort: Cohort) -> None:
        """Switch cohort. The last one's results and jobs come back if it is loaded again."""
        key = _identity(cohort)
        self._record = self._records[key] = self._records.pop(key, _Record())
        for old in list(self._records)[:-COHORTS_REMEMBERED]:
            del self._records[old]
        self.cohort = cohort

    def set_settings(self, settings: Settings) -> None:
        """The sidebar follows on the next run."""
        self.settings = settings

    def replace(
        self,
        cohort: Cohort,
        settings: Settings,
        evaluations: Iterable[Any] = (),
        permutations: Iterable[Any] = (),
    ) -> None:
        """Take on a saved study. What was already run here on the same cohort is kept as well."""
        self.set_cohort(cohort)
        self.set_settings(settings)
        for kind, saved in ((EVALUATION, evaluations), (PERMUTATION, permutations)):
            distinct = {_content_hash(result): result for result in (*self.results(kind), *saved)}
            self._record.results[kind] = tuple(distinct.values())

    def results(self, kind: str) -> list[Any]:
        """What this cohort's jobs of one kind have returned, oldest first."""
        record = self._record
        job = record.jobs.get(kind)
        if job and job.state == "done" and record.jobs.pop(kind, None):
            new = job.result if isinstance(job.result, list) else [job.result]
            record.results[kind] = (*record.results.get(kind, ()), *new)
        return list(record.results.get(kind, ()))

    @property
    def evaluations(self) -> list[Any]:
        return self.results(EVALUATION)

    @property
    def permutations(self) -> list[Any]:
        return self.results(PERMUTATION)

    @property
    def study(self) -> Study:
        return Study(self.cohort, self.settings, tuple(self.evaluations), tuple(self.permutations))

    @property
    def evaluation(self) -> Evaluation | None:
        return self.study.evaluation

    @property
    def permutation(self) -> PermutationTest | None:
        return self.study.permutation

    def job(self, kind: str) -> Job | None:
        """This cohort's latest job of one kind, unless it has succeeded."""
        self.results(kind)
        return self._record.jobs.get(kind)

    @property
    def active_jobs(self) -> list[Job]:
        return [job for job in list(self._record.jobs.values()) if job.active]

    def start_job(self, kind: str, title: str, work: Work) -> Job:
        """Queue `work(report)`. What it returns (a result, or a list) joins this cohort's `results(kind)`."""
        if (earlier := self.job(kind)) and earlier.active:
            raise InputError(f"{earlier.title} is still running. Wait for it, or cancel it.")
        self._record.jobs[kind] = job = Job(title, work, capped=policy().classroom)
        return job


def _content_hash(result: Any) -> str:
    """Of a result's fields alone, since the tables that it has cached are not saved."""
    return joblib.hash(vars(replace(result)) if hasattr(result, "__dataclass_fields__") else result)


def _identity(cohort: Cohort) -> str:
    """Equal for two cohorts only if every result of one holds for the other."""
    timing = None if cohort.tr is None else cohort.tr.tolist(), cohort.evenly_sampled, cohort.series is None
    people = [values.tolist() for values in (cohort.subjects, cohort.persons, *cohort.covariates.values())]
    return joblib.hash(repr((cohort.fingerprint, timing, people, cohort.positive, cohort.negative)))


def _cohort_bytes(workspaces: Collection[Workspace]) -> int:
    held = {value for workspace in workspaces for value in (workspace.cohort, *workspace.held.values())}
    cohorts = [value for value in held if isinstance(value, Cohort)]
    models = sum(2 * value.networks.nbytes for value in held if hasattr(value, "networks"))
    return models + sum(
        array.nbytes for cohort in cohorts for array in (cohort.correlations, *(cohort.series or ()))
    )


# An open tab keeps its own workspace alive; closed ones last until newer ones push them out.
_alive: WeakValueDictionary[str, Workspace] = WeakValueDictionary()
_recent = Recent(max_items=256, max_bytes=2e9, weigh=_cohort_bytes)


def remember(workspace: Workspace) -> None:
    _alive[workspace.token] = workspace
    _recent.put(workspace.token, workspace)


def recall(token: str) -> Workspace | None:
    return _alive.get(token)
