"""A Python script that repeats an analysis."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fusionlib.cohort.cohort import Cohort
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.splits import Design
from fusionlib.io.options import plain
from fusionlib.settings import PRESETS
from fusionlib.study.study import STUDY_FILE, Study

# Beyond this many loose files, naming them all would bury the script.
_MOST_FILES = 8


def has_files(cohort: Cohort) -> bool:
    """Whether a short call of `load_cohort` gives this cohort again."""
    data = cohort.source.get("data")
    return isinstance(data, str) or (isinstance(data, list) and len(data) <= _MOST_FILES)


def python_script(study: Study) -> str:
    """Every value is written with `repr`, so that a user's text stays text."""
    cohort, settings, evaluation, test = study.cohort, study.settings, study.evaluation, study.permutation
    if cohort.simulated and cohort.source:
        loading = _call("cohort = fl.simulate_cohort", **cohort.source)
    elif has_files(cohort):
        loading = _call("cohort = fl.load_cohort", **cohort.source)
    else:
        loading = f"cohort = fl.load_study({STUDY_FILE!r}).cohort"
    lines = ["import fusionlib as fl", "", loading]
    if settings.preset in PRESETS:
        lines.append(f"settings = fl.PRESETS[{settings.preset!r}]")
    else:
        lines.append(_call("settings = fl.Settings", **asdict(settings)))
    results = []
    if evaluation:
        lines += _evaluating("evaluation", evaluation)
        results.append("evaluation")
    if study.site_evaluation:
        lines += _evaluating("by_site", study.site_evaluation)
    if test:
        options = {"permutations": len(test.null_aucs), "folds": test.folds, "seed": test.seed}
        call = _call("permutation = fl.permutation_test", "cohort", "settings", **options)
        lines += ["", call, "print('p =', permutation.p_value)"]
        results.append("permutation=permutation")
    lines += [
        "",
        "model = fl.train(cohort, settings)",
        _call("edges = fl.edge_table", "cohort", "model", *results),
        _call("regions = fl.region_table", "cohort", "model", *results),
        "print(edges.head(20))",
    ]
    return "\n".join(lines) + "\n"


def _evaluating(name: str, evaluation: Evaluation) -> list[str]:
    design = _changed(asdict(evaluation.design), asdict(Design()), keep=("repeats", "folds", "seed"))
    call = _call(f"{name} = fl.evaluate", "cohort", "settings", methods=list(evaluation.methods), **design)
    return ["", call, f"print({name}.summary())"]


def _changed(values: Mapping[str, Any], defaults: Mapping[str, Any], keep: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in keep or value != defaults[name]}


def _call(start: str, /, *names: str, **keywords: Any) -> str:
    keywords = {key: plain(value) for key, value in keywords.items()}
    # A keyword may come from a study file that someone else wrote.
    arguments = [*names, *(f"{key}={value!r}" for key, value in keywords.items() if key.isidentifier())]
    line = f"{start}({', '.join(arguments)})"
    return (
        line
        if len(line) <= 90
        else f"{start}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"
    )
