"""Find the edges of DATA, cross-validate the settings, and write every result to a folder."""

import argparse
import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fusionlib.commands.progress import progress_bar
from fusionlib.commands.settings_options import comma_list
from fusionlib.commands.study_options import add_study_options, show_notes, study_from_options
from fusionlib.commands.terminal import show, show_json
from fusionlib.errors import InputError

if TYPE_CHECKING:
    from fusionlib.study.analysis import Analysis
    from fusionlib.study.study import Study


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
        help="to compare with (default: both presets, l1svm, and any covariates)",
    )
    group.add_argument(
        "--permutations", type=int, default=0, metavar="N", help="shuffles for a permutation test, such as 99"
    )
    group.add_argument(
        "--report-run",
        type=int,
        metavar="N",
        help="which of a study's runs to report (default: the most thorough)",
    )


def run(args: argparse.Namespace) -> None:
    from fusionlib.export.folder import check_folder, write_results
    from fusionlib.study.analysis import Analysis

    check_folder(args.out, args.overwrite, "--overwrite")
    analysis = Analysis(_with_choice(_evaluated(study_from_options(args), args), args.report_run))
    paths = write_results(analysis, args.out, overwrite=args.overwrite)
    if args.json:
        show_json(_as_data(analysis) | {"files": [str(path) for path in paths]})
        return
    show_notes(analysis.overview.reading, analysis.warnings)
    show(f"{analysis.headline}\n")
    if analysis.permutation:
        show(f"Permutation test: {analysis.permutation.summary}\n")
    top = analysis.edges.head(5)
    show(f"The top edges, by {analysis.ranking}:" if len(top) else "The model selects no edge.")
    for edge in top.itertuples():
        show(f"  {edge.region_a} - {edge.region_b}")
    show(f"Wrote {len(paths)} files. Start with {paths[0]}")


def _evaluated(study: "Study", args: argparse.Namespace) -> "Study":
    """The study with the runs that were asked for. Its own evaluation stands unless a flag is given."""
    from fusionlib.evaluation.permutation import check_permutations, permutation_test
    from fusionlib.evaluation.splits import Design
    from fusionlib.study.planning import plan_analysis, with_permutation, with_runs

    given = {
        name: value for name in ("repeats", "folds", "seed") if (value := getattr(args, name)) is not None
    }
    if args.permutations:
        check_permutations(args.permutations)
    if args.repeats != 0 and (given or args.methods or not study.evaluation):
        planned = plan_analysis(study, Design(**given), args.methods)
        study = with_runs(study, planned, progress_bar("Evaluating", "folds"))
    if args.permutations:
        given.pop("repeats", None)
        progress = progress_bar("Shuffling", "folds")
        test = permutation_test(
            study.cohort, study.settings, permutations=args.permutations, progress=progress, **given
        )
        study = with_permutation(study, test)
    return study


def _with_choice(study: "Study", number: int | None) -> "Study":
    if number is None:
        return study
    possible = sorted(study.evaluations.index(one) + 1 for one in study.reportable)
    if number not in possible:
        raise InputError(f"--report-run takes a run of {study.settings}, one of {possible}; got {number}.")
    return replace(study, reported=number - 1)


def _as_data(analysis: "Analysis") -> dict[str, Any]:
    evaluation, test = analysis.evaluation, analysis.permutation
    return {
        "edges": json.loads(analysis.edges.head(20).to_json(orient="records")),
        "methods": evaluation.summary().to_dict("index") if evaluation else {},
        "p_value": test.p_value if test else None,
        "beats_chance": analysis.beats_chance,
        "verdict": analysis.verdict,
        "warning": analysis.warning,
        "notes": [*analysis.overview.reading, *analysis.warnings],
    }
