"""Apply a saved model to the subjects in DATA."""

import argparse

from fusionlib.commands.cohort_options import add_cohort_options, cohort_from_options
from fusionlib.commands.terminal import show, show_json


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model.npz, from analyse or the dashboard")
    add_cohort_options(parser)
    parser.add_argument("--out", metavar="FILE", help="also write the predictions to this CSV file")
    parser.add_argument("--overwrite", action="store_true", help="replace the predictions in FILE")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> None:
    from fusionlib.diagnosis.predictions import NOT_A_DEVICE
    from fusionlib.export.saving import load_model
    from fusionlib.export.tables import csv_bytes
    from fusionlib.writing import atomic, check_predictions_file

    if args.out:
        check_predictions_file(args.out, args.overwrite)
    model = load_model(args.model)
    cohort = cohort_from_options(args, labelled=False, like=model.regions)
    predictions = model.predict(cohort)
    table = predictions.table()
    if args.out:
        with atomic(args.out) as stream:
            stream.write(csv_bytes(table))
    notes = [*cohort.notes, *model.cautions, *predictions.cautions, NOT_A_DEVICE]
    if args.json:
        show_json({"positive": model.positive, "predictions": table.to_dict("records"), "notes": notes})
        return
    shown = table.drop(columns="top_edges").assign(
        label=table["label"].replace("", "(withheld)"),
        unusual=table["unusual"].map({True: "unlike training", False: ""}),
        in_training=table["in_training"].map({True: "not new", False: ""}),
    )
    if not predictions.withheld.any():
        shown = shown.drop(columns="reason")
    shown = shown.rename(columns={"probability": f"P({model.positive})"})
    show(shown.to_string(index=False, float_format="{:.3f}".format, na_rep=""))
    show("\n" + "\n".join(notes), stderr=True)
