"""The report: one HTML file that needs no network."""

import platform
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from fusionlib.classifiers.registry import CLASSIFIERS
from fusionlib.cohort.cohort import Cohort
from fusionlib.cohort.quality import check_quality
from fusionlib.connectivity.views import VIEWS
from fusionlib.evaluation.methods import METHODS
from fusionlib.evaluation.results import Evaluation
from fusionlib.evaluation.runner import DENSE_SELECTION
from fusionlib.evaluation.summaries import difference_table, matched_table, score_table
from fusionlib.evaluation.verdict import selection_note, verdict
from fusionlib.export import markup
from fusionlib.export.captions import cohort_sentence
from fusionlib.export.markup import element
from fusionlib.export.methods_text import methods_paragraph, references
from fusionlib.export.print_figures import PrintFigure
from fusionlib.export.script import python_script
from fusionlib.export.tables import NOT_A_DEVICE, coverage_note
from fusionlib.study.analysis import TOP_EDGES, TOP_REGIONS, Analysis
from fusionlib.study.study import STUDY_FILE

_LIBRARIES = ("fusionlib", "numpy", "scipy", "numba", "scikit-learn", "nilearn", "pandas", "matplotlib")
_FOLLOW_SETTINGS = ("custom", "no_groups", "search", "fused_l1svm", "fused_sgc")
_PAGE = """<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<link rel="icon" href="data:,">{title}<style>{style}</style></head>
<body>{body}</body></html>
"""


def report_html(analysis: Analysis, plates: Sequence[PrintFigure]) -> str:
    def figures(section: str) -> str:
        drawn = [markup.figure(plate, n) for n, plate in enumerate(plates, 1) if plate.section == section]
        return f'<div class="figures">{"".join(drawn)}</div>'

    cohort, methods = analysis.cohort, methods_paragraph(analysis)
    sections = {
        "Cohort": _cohort(cohort),
        "Settings": _settings(analysis),
        "Evaluation": _evaluation(analysis) + figures("Evaluation") + _history(analysis),
        "Edges": _ranking(analysis, "edges", analysis.edges.head(TOP_EDGES)) + figures("Edges"),
        "Regions": _ranking(analysis, "regions", analysis.regions.head(TOP_REGIONS)) + figures("Regions"),
        "Templates": figures("Templates"),
        "Fusion": figures("Fusion"),
        "Methods": element("p", methods) + element("h3", "References") + markup.bullets(references(methods)),
        "Provenance": _provenance(analysis),
    }
    title = f"{cohort.name}: {cohort.positive} against {cohort.negative}"
    body = [
        element("h1", title),
        element(
            "p", f"A fusionlib report, {datetime.now():%Y-%m-%d %H:%M}. {cohort_sentence(cohort)}", "quiet"
        ),
        element("p", headline(analysis), "result"),
        element("p", analysis.warning, "warning"),
        "<nav>" + "".join(f'<a href="#{name}">{name}</a>' for name in sections) + "</nav>",
        *(f'<h2 id="{name}">{name}</h2>\n{content}' for name, content in sections.items()),
        element("p", NOT_A_DEVICE, "quiet"),
    ]
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return _PAGE.format(title=element("title", title), style=style, body="\n".join(body))


def headline(analysis: Analysis) -> str:
    """The cross-validated result in words, or "" if there is none."""
    if not (evaluation := analysis.evaluation):
        return ""
    method, sites = analysis.settings.preset, analysis.study.site_evaluation
    auc, accuracy = (evaluation.estimate(method, metric) for metric in ("auc", "balanced_accuracy"))
    return " ".join([
        f"Cross-validated AUC {auc:.2f}, balanced accuracy {accuracy:.0%},",
        f"with 95% intervals ({evaluation.description}).",
        verdict(evaluation, analysis.permutation, method),
        *([f"Leaving one site out, the AUC is {sites.estimate(method):.2f}."] if sites else []),
        selection_note(evaluation, analysis.study.evaluations) if method == "custom" else "",
    ]).strip()  # fmt: skip


def _cohort(cohort: Cohort) -> str:
    def span(values: Sequence[float]) -> str:
        return " to ".join(dict.fromkeys(f"{end(values):g}" for end in (min, max)))

    summary: dict[str, object] = {
        f"Patients ({cohort.positive})": (cohort.labels > 0).sum(),
        f"Controls ({cohort.negative})": (cohort.labels < 0).sum(),
        "Unlabelled": (cohort.labels == 0).sum(),
        "Regions": f"{cohort.n_regions} ({cohort.regions.atlas or 'no atlas'})",
        "Volumes": span([len(scan) for scan in cohort.series]) if cohort.series else "matrices only",
        "TR": "unknown" if cohort.tr is None else f"{span(cohort.tr.tolist())} s",
    }
    quality = check_quality(cohort)
    parts = [markup.facts(summary), element("h3", "Notes and quality")]
    parts.append(markup.bullets([*cohort.notes, *(quality.findings or ["No short scans or outliers."])]))
    if len(balance := quality.balance):
        names = {"Patients": cohort.positive, "Controls": cohort.negative}
        balance = balance.assign(p=balance["p"].map("{:.2g}".format)).rename(columns=names)
        parts += [element("h3", "Group balance"), markup.table(balance)]
    return "".join(parts)


def _settings(analysis: Analysis) -> str:
    settings, model = analysis.settings, analysis.model
    return markup.facts({
        "Preset": settings.preset.capitalize(),
        "Views": ", ".join(VIEWS[view].title for view in model.views),
        "α, β, k": f"{settings.alpha:g}, {settings.beta:g}, {settings.neighbours}",
        "Mass": f"{settings.row_mass(analysis.cohort.n_regions):.4g}",
        "Solver": f"at most {settings.max_iter} iterations, tolerance {settings.tol:g}",
        "Classifier": CLASSIFIERS[settings.classifier].title,
        "C": f"{model.C:.4g}" + ", by inner cross-validation" * (settings.C is None),
    }) + element("p", " ".join(model.notes))  # fmt: skip


def _evaluation(analysis: Analysis) -> str:
    parts = [element("p", "These settings have not been cross-validated on this cohort.")]
    if evaluation := analysis.evaluation:
        design = f"Nested cross-validation: {evaluation.description}. Means over folds, with 95% intervals."
        parts = [element("p", " ".join([design, *evaluation.notes])), markup.table(score_table(evaluation))]
        if len(evaluation.methods) > 1:
            method = analysis.settings.preset
            lead = f"The lead of {METHODS[method].title}, paired by fold:"
            parts += [element("p", lead), markup.table(difference_table(evaluation, method))]
        if evaluation.strata:
            matched = "The AUC over patient-control pairs that are matched on a covariate:"
            parts += [element("p", matched), markup.table(matched_table(evaluation))]
    if sites := analysis.study.site_evaluation:
        design = f"On sites that the model has never seen ({sites.description}):"
        parts += [element("p", design), markup.table(score_table(sites))]
    if test := analysis.permutation:
        parts.append(element("p", f"Permutation test: {test.summary}"))
    return "".join(parts)


def _history(analysis: Analysis) -> str:
    """Everything that was tried, since the best of many tries overstates the truth."""
    rows = [
        (
            number,
            one.description,
            METHODS[method].title,
            _method_settings(one, method),
            f"{one.estimate(method):.3f}",
        )
        for number, one in enumerate(analysis.study.evaluations, 1)
        for method in one.methods
    ]
    tests = analysis.study.permutations
    rows += [
        (
            number,
            f"permutation test, seed {test.seed}",
            "Fusion",
            str(test.settings),
            f"{test.auc:.3f}, p = {test.p_value:.2g}",
        )
        for number, test in enumerate(tests, len(analysis.study.evaluations) + 1)
    ]
    if not rows:
        return ""
    advice = (
        "Trying many settings and reporting the best inflates the result, so report these with it. "
        "Runs outside this study are not listed."
    )
    history = pd.DataFrame(rows, columns=["Run", "Design", "Method", "Settings", "AUC"])
    return element("h3", "Everything evaluated on this cohort") + element("p", advice) + markup.table(history)


def _method_settings(evaluation: Evaluation, method: str) -> str:
    """The settings that a method started from, unless its title says all."""
    return str(evaluation.settings) if method in _FOLLOW_SETTINGS else ""


def _ranking(analysis: Analysis, noun: str, top: pd.DataFrame) -> str:
    if top.empty:
        return element(
            "p", "The model selects no edge at these settings. Raise C or the mass, or lower α and β."
        )
    cohort = analysis.cohort
    columns = {
        "region": ("Region", ""),
        "lobe": ("Lobe", ""),
        "region_a": ("Region", ""),
        "region_b": ("Region", ""),
        "in_model": ("In the model", ""),
        "above_chance": ("Above chance", ""),
        "importance": ("Importance", ".2g"),
        "edges": ("Edges", ""),
        "weight": ("Weight", ".3g"),
        "mean_r_patients": (f"r {cohort.positive}", ".2f"),
        "mean_r_controls": (f"r {cohort.negative}", ".2f"),
        "cohens_d": ("Cohen's d", ".2f"),
        "planted": ("Planted", ""),
    }
    shown = [
        top[name]
        .map(lambda cell, spec=spec: "yes" * cell if isinstance(cell, bool) else format(cell, spec))
        .rename(title)
        for name, (title, spec) in columns.items()
        if name in top and (top[name] != "").any()
    ]
    text = f"The top {len(top)} {noun}, by {analysis.ranking}."
    if noun == "edges":
        text += " Mean r and Cohen's d are of the Pearson values; edges picked for differing overstate d."
    if "frequency" in top:
        text += " Importance is that in the model trained on everyone, and 0 for what it does not use."
    if analysis.settings.classifier == "l2":
        text += f" Ridge uses every edge, so its {DENSE_SELECTION} strongest count as selected."
    caution = element("p", coverage_note(cohort, top), "warning")
    return element("p", text) + caution + markup.table(pd.concat(shown, axis=1))


def _provenance(analysis: Analysis) -> str:
    seeds = {"final model": 0}
    if analysis.evaluation:
        seeds["evaluation"] = analysis.evaluation.design.seed
    if analysis.permutation:
        seeds["permutation test"] = analysis.permutation.seed
    script = python_script(analysis.study)
    where = (
        f"Run these beside the saved study, {STUDY_FILE}."
        if STUDY_FILE in analysis.command + script
        else "Paths are as they were given, and an uploaded file goes by its name."
    )
    versions = [*(f"{name} {version(name)}" for name in _LIBRARIES), f"Python {platform.python_version()}"]
    provenance: dict[str, object] = {
        "Input hash": f"{analysis.cohort.fingerprint} (SHA-256 of the labels and Pearson matrices)",
        "Seeds": ", ".join(f"{name} {seed}" for name, seed in seeds.items()),
        "Versions": ", ".join(versions),
    }
    repeating = [element("h3", "To repeat it"), element("p", where), element("pre", analysis.command)]
    return "".join([markup.facts(provenance), *repeating, element("pre", script)])
