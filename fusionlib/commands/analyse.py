"""Find the edges of DATA, cross-validate the settings, and write every result to a folder."""

import argparse
import json
import shlex
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fusionlib.commands.cohort_options import options_as_words
from fusionlib.commands.progress import progress_bar
from fusionlib.commands.settings_options import comma_list, settings_as_words
from fusionlib.commands.study_options import add_study_options, study_from_options
from fusionlib.commands.terminal import show, show_json

if TYPE_CHECKING:
    from fusionlib.study.analysis import Analysis
    from fusionlib.study.study import Study

_DESIGN_FLAGS = ("repeats", "folds", "seed")


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace the results that are in DIR")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    add_study_options(parser)
    group = parser.add_argument_group("evaluation")
    group.add_argument(
        "--repeats", type=int, metavar="N", help="rounds of cross-validation, or 0 for none (default: 10)"
    )
    group.add_argument("--folds", type=int, metavar="N", help="default: 10")
    group.add_argument("--seed", type=int, metavar="N", help="of the folds and the shuffles (default: 0)")
    group.add_argument(
        "--methods",
        type=comma_list,
        metavar="A,B",
        help="to compare with (default: l1svm, and any covariates)",
    )
    group.add_argument(
        "--permutations", type=int, default=0, metavar="N", help="shuffles for a permutation test, such as 99"
    )


def run(args: argparse.Namespace) -> None:
    from fusionlib.export.folder import check_folder, write_results
    from fusionlib.export.report import headline
    from fusionlib.study.analysis import Analysis

    check_folder(args.out, args.overwrite, "--overwrite")
    study = _evaluated(study_from_options(args), args)
    analysis = Analysis(study, command_line(study))
    paths = write_results(analysis, args.out, overwrite=args.overwrite)
    if args.json:
        show_json(_summary(analysis) | {"files": [str(path) for path in paths]})
        return
    top = analysis.edges.head(5)
    lines = [
        *analysis.model.notes,
        headline(analysis),
        f"The top edges, by {analysis.ranking}:"
        if len(top)
        else "The model selects no edge at these settings.",
        *(f"  {edge.region_a} - {edge.region_b} (d = {edge.cohens_d:+.2f})" for edge in top.itertuples()),
        analysis.warning,
        f"Wrote {len(paths)} files. Start with {paths[0]}",
    ]
    show("\n".join(filter(None, lines)))


def command_line(study: "Study") -> str:
    """The command that gives this study's results again: from its files if flags can say it all."""
    from fusionlib.export.script import has_files
    from fusionlib.study.study import STUDY_FILE

    evaluation, test = study.evaluation, study.permutation
    flags: dict[str, Any] = {"repeats": 0}
    sayable = has_files(study.cohort)
    if test:
        flags |= {"folds": test.folds, "seed": test.seed, "permutations": len(test.null_aucs)}
    if evaluation:
        design = evaluation.design
        flags |= {name: getattr(design, name) for name in _DESIGN_FLAGS} | {
            "methods": ",".join(evaluation.methods)
        }
        same_folds = not test or (test.seed, test.folds * design.repeats) == (
            design.seed,
            len(evaluation.roles),
        )
        sayable &= same_folds and not (design.by_site or design.personalized or study.site_evaluation)
    words = [STUDY_FILE] if evaluation else [STUDY_FILE, "--repeats", "0"]
    if sayable:
        words = [*options_as_words(study.cohort.source), *settings_as_words(study.settings)]
        words += [word for name, value in flags.items() for word in (f"--{name}", str(value))]
    return shlex.join(["fusionlib", "analyse", *words, "--out", "results"])


def _evaluated(study: "Study", args: argparse.Namespace) -> "Study":
    """The study with the runs that were asked for. Its own evaluation stands unless a flag is given."""
    from fusionlib.evaluation.experiments import evaluate
    from fusionlib.evaluation.permutation import check_permutations, permutation_test

    cohort, settings = study.cohort, study.settings
    design = {name: value for name in _DESIGN_FLAGS if (value := getattr(args, name)) is not None}
    if args.permutations:
        check_permutations(args.permutations)
    if args.repeats != 0 and (design or args.methods or not study.evaluation):
        others = args.methods or ["l1svm", *["covariates"] * bool(cohort.covariates)]
        methods = others if settings.preset in others else [settings.preset, *others]
        evaluation = evaluate(
            cohort, settings, methods=methods, progress=progress_bar("Evaluating", "folds"), **design
        )
        study = replace(study, evaluations=(*study.evaluations, evaluation))
    if args.permutations:
        shared = {name: value for name, value in design.items() if name != "repeats"}
        progress = progress_bar("Shuffling", "folds")
        test = permutation_test(cohort, settings, permutations=args.permutations, progress=progress, **shared)
        study = replace(study, permutations=(*study.permutations, test))
    return study


def _summary(analysis: "Analysis") -> dict[str, Any]:
    evaluation, test = analysis.evaluation, analysis.permutation
    return {
        "edges": json.loads(analysis.edges.head(20).to_json(orient="records")),
        "methods": json.loads(evaluation.summary().to_json(orient="index")) if evaluation else {},
        "p_value": test.p_value if test else None,
        "warning": analysis.warning,
    }
