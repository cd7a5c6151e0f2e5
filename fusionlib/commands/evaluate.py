"""`fusionlib evaluate`: cross-validate the method beside others."""

import argparse
import math
from typing import TYPE_CHECKING, Any

from fusionlib.commands.settings_options import comma_list
from fusionlib.commands.study_options import add_study_options, study_from_options
from fusionlib.commands.terminal import show, show_json
from fusionlib.settings import EXPERIMENT_TITLES, PRESETS

if TYPE_CHECKING:
    from fusionlib.evaluation.permutation import PermutationTest
    from fusionlib.evaluation.results import Evaluation


def add_options(parser: argparse.ArgumentParser) -> None:
    add_study_options(parser)
    group = parser.add_argument_group("evaluation")
    group.add_argument(
        "--experiment", choices=tuple(EXPERIMENT_TITLES), default="supervised", help="default: %(default)s"
    )
    group.add_argument(
        "--methods",
        type=comma_list,
        metavar="A,B",
        help="such as paper,extended,l1svm,hofc,scp,sgc,tangent; 'custom' is the settings above (default: all)",
    )
    for name, default in {"repeats": 10, "folds": 10, "seed": 0}.items():
        group.add_argument(f"--{name}", type=int, default=default, metavar="N", help="default: %(default)s")
    group.add_argument(
        "--permutations", type=int, default=0, metavar="N", help="also test against N shuffles"
    )
    group.add_argument("--workers", type=int, metavar="N", help="folds to run at once (default: one a core)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run the folds on this Dask cluster")
    group.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from fusionlib.commands.progress import progress_bar
    from fusionlib.evaluation.experiments import plan_experiment
    from fusionlib.evaluation.permutation import check_permutations, permutation_test
    from fusionlib.evaluation.splits import Design

    design = Design(repeats=args.repeats, folds=args.folds, seed=args.seed)
    if args.permutations:
        check_permutations(args.permutations)
    study = study_from_options(args)
    cohort, settings, methods = study.cohort, study.settings, args.methods
    if methods and not args.preset and settings.preset in PRESETS:
        # Otherwise `--methods extended --permutations 99` would shuffle the Paper preset.
        settings = next((PRESETS[name] for name in methods if name in PRESETS), settings)
    if methods and settings.preset not in methods and (settings.preset == "custom" or args.permutations):
        methods = (settings.preset, *methods)
    experiment = plan_experiment(args.experiment, cohort, settings, design, methods)
    if not args.json:
        show(f"Expected time: about {math.ceil(experiment.expected_seconds(cohort))} s.", stderr=True)
    where: dict[str, Any] = {"workers": args.workers, "scheduler": args.scheduler}
    evaluations = experiment.run(cohort, settings, progress_bar("Evaluating", "folds"), **where)
    test = None
    if args.permutations:
        where |= {"folds": args.folds, "seed": args.seed, "progress": progress_bar("Shuffling", "folds")}
        test = permutation_test(cohort, settings, permutations=args.permutations, **where)

    if args.json:
        runs = [_as_data(evaluation, test) for evaluation in evaluations]
        result = runs[-1] | ({"runs": runs} if len(runs) > 1 else {})
        if test:
            result["permutation"] = {
                "method": settings.preset,
                "auc": test.auc,
                "p_value": test.p_value,
                "permutations": args.permutations,
            }
        show_json(result)
    else:
        blocks = [_as_text(evaluation, test) for evaluation in evaluations]
        if test:
            blocks.append(f"Permutation test of {settings}: {test.summary}")
        show("\n\n".join(blocks))


def _as_data(evaluation: "Evaluation", test: "PermutationTest | None") -> dict[str, Any]:
    from fusionlib.evaluation.verdict import verdict

    means, first = evaluation.summary().to_dict("index"), evaluation.methods[0]
    return {
        "design": evaluation.description,
        "methods": means,
        "intervals": {
            method: {metric: vars(evaluation.estimate(method, metric)) for metric in metrics}
            for method, metrics in means.items()
        },
        "auc_lead_of_first": {
            other: vars(evaluation.difference(first, other)) for other in evaluation.methods[1:]
        },
        "verdict": verdict(evaluation, test),
        "notes": evaluation.notes,
    }


def _as_text(evaluation: "Evaluation", test: "PermutationTest | None") -> str:
    from fusionlib.evaluation.methods import METHODS
    from fusionlib.evaluation.summaries import difference_table, matched_table, score_table
    from fusionlib.evaluation.verdict import verdict

    tables = {f"{evaluation.description}; means with 95% intervals": score_table(evaluation)}
    if len(evaluation.methods) > 1:
        tables[f"Lead of {METHODS[evaluation.methods[0]].title}"] = difference_table(evaluation)
    if evaluation.strata:
        tables["AUC over matched patient-control pairs"] = matched_table(evaluation)
    blocks = [f"{title}\n{table.to_string(index=False)}" for title, table in tables.items()]
    return "\n\n".join([*blocks, *evaluation.notes, verdict(evaluation, test)])
