"""Say what was read from DATA, and what is wrong with it."""

import argparse
import json
import textwrap
from typing import TYPE_CHECKING, Any

from fusionlib.commands.cohort_options import add_cohort_options, cohort_from_options
from fusionlib.commands.terminal import show, show_json

if TYPE_CHECKING:
    from fusionlib.cohort.cohort import Cohort

MOST_LISTED = 10


def add_options(parser: argparse.ArgumentParser) -> None:
    add_cohort_options(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object, with every subject")


def run(args: argparse.Namespace) -> None:
    summary = _summarise(cohort_from_options(args))
    if args.json:
        show_json(summary)
    else:
        show(_as_text(summary))


def _summarise(cohort: "Cohort") -> dict[str, Any]:
    from fusionlib.cohort.quality import check_quality

    quality = check_quality(cohort)
    lengths = [len(scan) for scan in cohort.series or ()]
    return {
        "name": cohort.name,
        "subjects": cohort.n_subjects,
        "regions": cohort.n_regions,
        "groups": cohort.group_sizes,
        "unlabelled": int((cohort.labels == 0).sum()),
        "volumes": [min(lengths), max(lengths)] if lengths else None,
        "atlas": cohort.regions.atlas or None,
        "notes": [*cohort.notes, *quality.findings],
        "balance": json.loads(quality.balance.rename(columns=str.lower).to_json(orient="records")),
        "by_subject": json.loads(quality.subjects.rename(columns=str.lower).to_json(orient="records")),
    }


def _as_text(summary: dict[str, Any]) -> str:
    groups = ", ".join(f"{name}: {size}" for name, size in summary["groups"].items())
    volumes = " to ".join(map(str, dict.fromkeys(summary["volumes"] or ())))
    lines = [
        summary["name"],
        f"  Subjects  {summary['subjects']} ({groups})",
        f"  Regions   {summary['regions']} ({summary['atlas'] or 'no atlas, so no brain pictures'})",
        f"  Data      {f'series of {volumes} volumes' if volumes else 'connectivity matrices'}",
        "",
        *(textwrap.fill(note, 100, initial_indent="- ", subsequent_indent="  ") for note in summary["notes"]),
    ]
    if summary["balance"]:
        lines += ["", f"Balance ({' | '.join(summary['groups'])})"]
        lines += [
            "  {covariate:<8}{patients} | {controls}  (p = {p:.2g})".format(**row)
            for row in summary["balance"]
        ]
    if flagged := [row for row in summary["by_subject"] if row["flags"]]:
        lines += ["", "Flagged subjects" + " (--json lists them all)" * (len(flagged) > MOST_LISTED)]
        for row in flagged[:MOST_LISTED]:
            dead = row["dead regions"] and f" ({textwrap.shorten(row['dead regions'], 60)})"
            lines.append(f"  {row['subject']}: {row['flags']}{dead}")
    return "\n".join(lines)
