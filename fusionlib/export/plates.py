"""The main figures of an analysis, each with a draft caption."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from plotly.graph_objects import Figure

from fusionlib.data.cohort import Cohort
from fusionlib.evaluation.biomarkers import template_table
from fusionlib.export.analysis import TOP_EDGES, TOP_REGIONS, Analysis
from fusionlib.figures.brain import glass_brain, region_brain
from fusionlib.figures.circuits import connectogram, lobe_summary
from fusionlib.figures.fusion import (
    connection_counts,
    convergence,
    subject_heatmaps,
    subject_views,
    template_heatmaps,
)
from fusionlib.figures.groups import edge_by_group
from fusionlib.figures.links import Links

if TYPE_CHECKING:
    from fusionlib.figures.printing.sheet import Sheet

FORMATS = ("svg", "pdf", "png")
_VIEWS = "Left, top and right views; L and R mark the hemispheres."


@dataclass(frozen=True, eq=False)
class Plate:
    """A figure for print. `name` is fit for a file name, and `section` is its heading in the report."""

    name: str
    figure: Figure
    caption: str
    simulated: bool = False
    section: str = ""

    @cached_property
    def sheet(self) -> "Sheet":
        from fusionlib.figures.printing.sheet import Sheet

        return Sheet(self.figure, "Simulated data." * self.simulated)

    @cached_property
    def svg(self) -> bytes:
        return self.sheet.render("svg")

    def render(self, suffix: str) -> bytes:
        return self.svg if suffix == "svg" else self.sheet.render(suffix)


def cohort_sentence(cohort: Cohort) -> str:
    """What every caption ends with."""
    groups = " and ".join(f"{name} (n = {size})" for name, size in cohort.group_sizes.items())
    return f"{'Simulated data' if cohort.simulated else 'Data'}: {groups}, {cohort.n_regions} regions."


def main_plates(analysis: Analysis) -> list[Plate]:
    sections = {
        "Evaluation": _evaluation,
        "Edges": _edges,
        "Regions": _regions,
        "Templates": _templates,
        "Fusion": _fusion,
    }
    return [
        Plate(name, figure, caption, analysis.cohort.simulated, section)
        for section, draw in sections.items()
        for name, figure, caption in draw(analysis)
    ]


# Each function below yields names, figures and captions.
Drawn = Iterator[tuple[str, Figure, str]]


def _evaluation(analysis: Analysis) -> Drawn:
    yield from ()


def _edges(analysis: Analysis) -> Drawn:
    cohort, links, warning = analysis.cohort, analysis.top_links, analysis.warning
    if not len(links.ends):
        return
    top = f"The top {len(links.ends)} edges by {analysis.ranking}"
    colours = "Colour gives the group that a larger fused weight favours, which need not have the stronger correlation."
    if cohort.regions.coordinates is not None:
        caption = f"{top}. {_VIEWS} An edge between the hemispheres shows only from the top. {colours}"
        yield "edge_brain", glass_brain(links, warning=warning), caption
    yield (
        "connectogram",
        connectogram(links, warning=warning),
        f"{top}, with every region on a circle. {colours}",
    )
    if cohort.regions.lobes is not None:
        yield (
            "lobe_summary",
            lobe_summary(links, warning=warning),
            f"{top}, counted by the lobes or networks that they join.",
        )
    caption = (
        "Each subject's Pearson correlation at the first-ranked edge, before fusion, with the groups' medians "
        "and quartiles. The edge was picked for differing, so the gap is overstated."
    )
    yield "edge_by_group", edge_by_group(cohort, *links.ends[0]), caption


def _regions(analysis: Analysis) -> Drawn:
    regions, top = analysis.cohort.regions, analysis.regions.head(TOP_REGIONS)
    if len(top) and regions.coordinates is not None:
        figure = region_brain(
            regions, top["i"].to_numpy(), top["importance"].to_numpy(), warning=analysis.warning
        )
        sizes = "A sphere's area is the summed importance of the region's edges."
        yield "region_brain", figure, f"The top {len(top)} regions by {analysis.ranking}. {sizes} {_VIEWS}"


def _templates(analysis: Analysis) -> Drawn:
    cohort, fusion = analysis.cohort, analysis.fusion
    H, G = fusion.negative_template, fusion.positive_template
    descriptive = (
        "Descriptive, not a test: fusion used the labels, so templates differ even when groups do not."
    )
    caption = (
        f"The templates H ({cohort.negative}) and G ({cohort.positive}), and their difference. {descriptive}"
    )
    yield "templates", template_heatmaps(H, G, cohort.regions, cohort.positive, cohort.negative), caption
    table = template_table(cohort, fusion, TOP_EDGES)
    if len(table) and cohort.regions.coordinates is not None:
        figure = glass_brain(
            Links.from_table(cohort, table), warning="Descriptive: these differences may be noise."
        )
        yield (
            "template_brain",
            figure,
            f"The {len(table)} largest differences in G − H. {_VIEWS} {descriptive}",
        )


def _fusion(analysis: Analysis) -> Drawn:
    cohort, fusion = analysis.cohort, analysis.fusion
    network = fusion.networks[0]
    figure = subject_heatmaps(subject_views(cohort, 0, fusion.views), network, cohort.regions)
    yield "subject_networks", figure, "The first subject's views, and the network that they are fused into."
    caption = "How many connections each region keeps in the first subject's fused network."
    yield "connection_counts", connection_counts(network, cohort.regions), caption
    caption = (
        "The solver's relative step, its objective J and J's three terms. A dotted line marks the tolerance. "
        "Each update improves one subject at a time, so J need not fall."
    )
    yield "convergence", convergence(fusion.history, analysis.settings.tol), caption
