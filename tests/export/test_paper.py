"""The main figure, and the tables that go with it."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest

import fusionlib as fl
from fusionlib.export import workbook
from fusionlib.export.composed import compose
from fusionlib.export.print_figures import main_figures
from fusionlib.figures.links import Links
from fusionlib.figures.printing.brains import slice_heights
from fusionlib.study.analysis import Analysis
from fusionlib.study.findings import Findings


def texts(figure):
    return [node.text for node in ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}text")]


def letters(figure):
    return "".join(text for text in texts(figure) if text in ("A", "B", "C", "D"))


def test_the_main_figure_leads_the_report_with_four_panels(results, analysis):
    svg = (results / "figures/main_figure.svg").read_text("utf-8")
    assert all(f">{letter}</text>" in svg for letter in "ABCD")
    first = (results / "report.html").read_text("utf-8").split("<figcaption>")[1]
    assert first.startswith("<b>Figure 1.</b>") and all(f"({letter})" in first for letter in "ABCD")


def test_the_options_change_the_figure(analysis, tmp_path):
    options = fl.FigureOptions(
        views=["left"], labels="numbers", higher="#00aa00", lower="#aa00aa", width_mm=85, n_edges=30
    )
    figure = fl.main_figure(analysis, options)
    figure.save(tmp_path / "main.SVG")
    svg = (tmp_path / "main.SVG").read_text("utf-8")
    assert float(ElementTree.fromstring(svg).get("width")[:-2]) == pytest.approx(85 / 25.4 * 72, abs=0.1)
    assert ("#00aa00" in svg or "#aa00aa" in svg) and fl.FigureOptions.higher not in svg
    x = analysis.cohort.regions.coordinates[analysis.findings.edges[["i", "j"]].to_numpy()[:30], 0]
    assert f"leave out {(x > 3).any(axis=1).sum()} of the edges" in figure.caption
    assert any(text.startswith("1  ") for text in texts(figure))


def test_panels_without_a_result_are_left_out_and_the_caption_says_why(cohort):
    few = cohort.take(np.concatenate([np.flatnonzero(cohort.labels == label)[:4] for label in (1, -1)]))
    study = fl.Study(
        replace(few, regions=fl.Regions.numbered(12)), biomarker_options=fl.BiomarkerOptions(adjust=())
    )
    figure = fl.main_figure(study)
    assert letters(figure) == "A" and "(B)" not in figure.caption
    for reason in ("on a circle", "no region map", "no network matrix", "too few people"):
        assert reason in figure.caption
    with pytest.raises(fl.InputError, match=r"cannot be tested\. One site"):
        compose(Findings(cohort, None, "One site."), fl.FigureOptions())


def test_edges_that_may_be_noise_say_so_in_the_figure_and_its_caption():
    figure = fl.main_figure(fl.Study(fl.simulate_cohort(effect=0, small=True)))
    assert "may be noise" in figure.caption and "may be noise" in " ".join(texts(figure))


def test_every_figure_of_edges_that_may_be_noise_says_so_once():
    analysis = Analysis(fl.Study(fl.simulate_cohort(effect=0, small=True)))
    figures = [one for one in main_figures(analysis) if one.section in ("Findings", "Edges", "Networks")]
    assert {"replication", "edge_by_group", "network_matrix"} <= {figure.name for figure in figures}
    for figure in figures:
        assert " ".join(texts(figure)).count("may be noise") == 1, figure.name


def test_every_slice_passes_through_a_region():
    assert slice_heights(np.array([13, 3, 12, -15, 8]), 6) == [-15, 3, 8, 13]
    assert slice_heights(np.array([13, 8, 3, -15]), 3) == [-15, 3, 13]


@pytest.mark.parametrize(
    "wrong", [{"views": ["front"]}, {"labels": "all"}, {"lower": "blue"}, {"width_mm": 5}, {"n_edges": 0}]
)
def test_a_wrong_option_is_named(wrong):
    with pytest.raises(fl.InputError, match=next(iter(wrong))):
        fl.FigureOptions(**wrong)


def test_the_tables_name_and_place_each_end(results, cohort):
    edges = pd.read_csv(results / "edges.csv")
    for end, position in (("a", "i"), ("b", "j")):
        np.testing.assert_allclose(
            edges[[f"{axis}_{end}" for axis in "xyz"]], cohort.regions.coordinates[edges[position]]
        )
        is_left = edges[f"region_{end}"].str.endswith("_L")
        assert (edges[f"full_name_{end}"].str.startswith("Left") == is_left).all()
        assert ((edges[f"x_{end}"] < 0) == is_left).all()


def test_the_report_names_and_places_the_top_edges_ends(results):
    report, edge = (results / "report.html").read_text("utf-8"), pd.read_csv(results / "edges.csv").iloc[0]
    for end in "ab":
        place = ", ".join(str(round(edge[f"{axis}_{end}"])) for axis in "xyz")
        assert f"{edge[f'full_name_{end}']}<small>{edge[f'region_{end}']} · MNI {place}</small>" in report


def test_the_workbook_has_the_csv_files_numbers_and_no_one_in_it(results, study):
    sheets = pd.read_excel(results / "tables.xlsx", sheet_name=None, engine="openpyxl")
    assert {"edges", "regions", "network_pairs", "replication", "scores", "differences"} <= set(sheets)
    for name in sheets.keys() - {"contents"}:
        numbers = pd.read_csv(results / f"{name}.csv").select_dtypes("number")
        pd.testing.assert_frame_equal(sheets[name][list(numbers)], numbers, check_dtype=False)
        assert not sheets[name].isin(study.cohort.subjects.tolist()).any(axis=None)
    scores, lead = sheets["scores"]["auc"], sheets["differences"]["auc"]
    assert lead.tolist() == pytest.approx((scores[0] - scores[1:]).tolist())


def test_text_in_the_workbook_stays_text():
    names = ["=1+1", "#N/A", "007", "+0.254", "a\x1bb", "<r>&</r>"]
    table = pd.DataFrame({"=A1": names, "d": [-0.5, np.nan, 1, 2, 3, np.inf]})
    sheet = openpyxl.load_workbook(io.BytesIO(workbook.workbook_bytes({"edges": ("", table)})))["edges"]
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [
        (name, "s") for name in ("=A1", *names[:4], "a?b", "<r>&</r> ")
    ]
    assert [cell.value for cell in sheet["B"]][1:3] == [-0.5, None]


def test_a_long_sheet_keeps_every_significant_row_and_says_what_it_left(monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    table = pd.DataFrame({"q": [0.01, 0.5, 0.6, 0.02, 0.7]})
    sheets = pd.read_excel(
        io.BytesIO(workbook.workbook_bytes({"edges": ("Edges.", table)})), sheet_name=None, engine="openpyxl"
    )
    assert sheets["edges"]["q"].tolist() == [0.01, 0.5, 0.02]
    assert "edges.csv has all 5" in sheets["contents"]["holds"][0]


def test_figures_say_what_their_effects_are_adjusted_for(cobre):
    caption = fl.main_figure(fl.Study(cobre.take_regions(np.arange(12)))).caption
    assert "adjust for no covariate" in caption and "Head motion is unknown" in caption
    cohort = fl.simulate_cohort(effect=3, small=True)
    tables = fl.edge_statistics(cohort, permutations=0).edges, fl.edge_table(cohort, fl.train(cohort))
    assert [Links.from_table(cohort, table).effect for table in tables] == ["d", "unadjusted d"]
