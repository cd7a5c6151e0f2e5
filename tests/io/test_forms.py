"""Every form of series and matrix gives the values that were written."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat

from fusionlib import load_cohort
from fusionlib.errors import Question
from fusionlib.io.cells import parse_numbers, to_numbers
from fusionlib.io.files import as_source_file
from fusionlib.io.formats.matlab import read_variables
from tests.io.writers import TABLE, cell, fisher, pearsons, put, save_v73, scans, text, write_cohort

NAMES = ["Insula L", "Insula R", "PCC", "mPFC", "V1", "Thalamus", "Pons"]
SERIES = scans()
LABELS = [1, 1, 1, -1, -1, -1]
FORMS = {
    "csv": (".csv", lambda p, v: put(p, text(v))),
    "tsv with names": (".tsv", lambda p, v: put(p, text(v, "\t", NAMES))),
    "savetxt": (".txt", np.savetxt),
    "savetxt with names": (".txt", lambda p, v: np.savetxt(p, v, header=" ".join("abcdefg"))),
    "padded": (".txt", lambda p, v: np.savetxt(p, v, "%14.5f")),
    "AFNI codes": (".1D", lambda p, v: put(p, text(v, "\t", [f"#{10 * n + n % 3}" for n in range(7)]))),
    "3dROIstats": (
        ".1D",
        lambda p, v: put(
            p,
            text(
                [["a.nii", f"{t}[?]", *row] for t, row in enumerate(v)], "\t", ["File", "Sub-brick", *NAMES]
            ),
        ),
    ),
    "netts": (".netts", lambda p, v: put(p, text(v.T, "\t"))),
    "netts with labels": (
        ".netts",
        lambda p, v: put(p, text([[n * n + 1, *row] for n, row in enumerate(v.T)], "\t")),
    ),
    "regions in rows": (".csv", lambda p, v: put(p, text(v.T))),
    "named rows": (".csv", lambda p, v: pd.DataFrame(v.T, NAMES).to_csv(p)),
    "pandas defaults": (".csv", lambda p, v: pd.DataFrame(v).to_csv(p)),
    "pandas without index": (".csv", lambda p, v: pd.DataFrame(v).to_csv(p, index=False)),
    "time column": (
        ".csv",
        lambda p, v: pd.DataFrame(v, (np.arange(len(v)) * 0.72).round(2), NAMES).to_csv(
            p, index_label="time"
        ),
    ),
    "a column of remarks": (".csv", lambda p, v: pd.DataFrame(v, None, NAMES).assign(qc="ok").to_csv(p)),
    "names after each row": (
        ".csv",
        lambda p, v: pd.DataFrame(v.T).assign(region=NAMES).to_csv(p, header=False, index=False),
    ),
    "R": (
        ".txt",
        lambda p, v: put(
            p, text([[f'"{n}"', *r] for n, r in enumerate(v, 1)], " ", [f'"{n}"' for n in NAMES])
        ),
    ),
    "decimal commas": (".csv", lambda p, v: put(p, text(v, ";", NAMES).replace(".", ","))),
    "spaced decimal commas": (".txt", lambda p, v: put(p, text(v, " ").replace(".", ","))),
    "title and blanks": (
        ".csv",
        lambda p, v: put(p, "\ufeffROI export, 2020\n\n" + text(v, ",", NAMES) + "\n\n"),
    ),
    "Windows": (".txt", lambda p, v: put(p, text(v, "\t").replace("\n", "\t\r\n").encode("utf-16"))),
    "npy": (".npy", np.save),
    "npz": (".npz", lambda p, v: np.savez(p, ts=v, tr=2.0)),
    "mat": (".mat", lambda p, v: savemat(p, {"tc": v, "tr": 2.0, "note": "rest"})),
    "struct": (".mat", lambda p, v: savemat(p, {"subject": {"tc": v, "age": 30}})),
    "mat v7.3": (".mat", lambda p, v: save_v73(p, {"tc": v, "note": "rest"})),
}


@pytest.mark.parametrize("form", FORMS)
def test_series(tmp_path, form):
    cohort = load_cohort(write_cohort(tmp_path, SERIES, *FORMS[form]), positive="SCZ")
    for read, written in zip(cohort.series, SERIES, strict=True):
        assert_allclose(read, written, rtol=1e-15)
    assert_allclose(cohort.correlations, pearsons(SERIES), atol=1e-12)
    assert cohort.labels.tolist() == LABELS
    assert cohort.evenly_sampled
    if form in ("tsv with names", "named rows", "time column", "R", "title and blanks", "3dROIstats"):
        assert cohort.regions.names.tolist() == NAMES


@pytest.mark.parametrize("seed", range(5))
def test_numbers_are_read_exactly_as_python_reads_them(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=200) * 10.0 ** rng.integers(-6, 7, 200)
    for style in ("{:.6f}", "{:+.7E}", "{:g}", "{:.18e}", "{}"):
        cells = [style.format(number) for number in numbers.tolist()]
        assert parse_numbers(cells).tolist() == list(map(float, cells))
        assert parse_numbers([cell.replace(".", ",") for cell in cells]).tolist() == list(map(float, cells))


@pytest.mark.parametrize("cell", ["2e", "2.2.2", "2 2", "0x10", "1_0", "--1", "two"])
def test_what_is_no_number_is_text(cell):
    with pytest.raises(ValueError):
        parse_numbers(["1.5", cell])
    values, words = to_numbers(["1.5", cell, "N/A"])
    assert (values[0], np.isnan(values[1:]).all(), words) == (1.5, True, [1])


@pytest.mark.parametrize("diagonal", [1.0, 0.0, np.nan])
@pytest.mark.parametrize("form", ["csv", "npy", "labelled"])
def test_pearson_matrices(tmp_path, form, diagonal):
    matrices = pearsons(SERIES)
    matrices[:, range(7), range(7)] = diagonal
    writer = FORMS.get(form, (".csv", lambda p, v: pd.DataFrame(v, NAMES, NAMES).to_csv(p)))
    cohort = load_cohort(write_cohort(tmp_path, matrices, *writer), positive="SCZ")
    assert_allclose(cohort.correlations, pearsons(SERIES), atol=1e-12)
    assert cohort.series is None


@pytest.mark.parametrize("diagonal", [0.0, np.nan, np.inf])
def test_fisher_z_is_recognised(tmp_path, diagonal):
    strong = pearsons([scan + 2 * scan[:, :1] for scan in SERIES])
    cohort = load_cohort(write_cohort(tmp_path, [fisher(r, diagonal) for r in strong]), positive="SCZ")
    assert_allclose(cohort.correlations, strong, atol=1e-12)


def test_the_user_can_say_that_small_values_are_z(tmp_path):
    weak = pearsons(SERIES) * 0.5 + 0.5 * np.eye(7)
    write_cohort(tmp_path, [fisher(r, 0) for r in weak])
    assert "say so if they are Fisher z" in load_cohort(tmp_path, positive="SCZ").notes[0]
    assert_allclose(load_cohort(tmp_path, positive="SCZ", values="z").correlations, weak, atol=1e-12)


def test_one_z_matrix_among_r_is_a_question(tmp_path):
    matrices = pearsons(SERIES)
    matrices[2, 0, 1] = matrices[2, 1, 0] = 1.4
    with pytest.raises(Question, match="1 of 6 matrices"):
        load_cohort(write_cohort(tmp_path, matrices), positive="SCZ")


@pytest.mark.parametrize("axis", [0, 2])
@pytest.mark.parametrize("form", ["npy", "mat", "mat v7.3"])
@pytest.mark.parametrize("is_matrix", [True, False])
def test_stacks(tmp_path, form, axis, is_matrix):
    series = scans(lengths=[20] * 6)
    suffix, write = FORMS[form]
    write(
        tmp_path / f"all{suffix}", np.moveaxis(pearsons(series) if is_matrix else np.array(series), 0, axis)
    )
    table = put(tmp_path / "elsewhere.csv", TABLE)
    cohort = load_cohort(tmp_path / f"all{suffix}", table, positive="SCZ", regions_in="columns")
    assert_allclose(cohort.correlations, pearsons(series), atol=1e-12)
    assert cohort.labels.tolist() == LABELS
    assert any("paired by order" in note for note in cohort.notes)


def test_a_stack_with_no_clue_asks_for_the_subject_axis(tmp_path):
    np.save(tmp_path / "all.npy", scans(lengths=[20] * 6))
    with pytest.raises(Question) as asked:
        load_cohort(tmp_path, labelled=False)
    assert (asked.value.option, asked.value.choices) == (
        "subject_axis",
        {"first": "6 subjects", "last": "7 subjects"},
    )
    assert load_cohort(tmp_path, labelled=False, subject_axis="last", regions_in="rows").n_regions == 6


def test_a_cell_array_for_each_group(tmp_path):
    savemat(tmp_path / "patients.mat", {"BOLD": cell(SERIES[:3])})
    save_v73(tmp_path / "controls.mat", {"BOLD": cell(SERIES[3:])})
    cohort = load_cohort(tmp_path, positive="patients")
    assert_allclose(cohort.correlations[cohort.labels > 0], pearsons(SERIES[:3]), atol=1e-12)
    assert_allclose(cohort.correlations[cohort.labels < 0], pearsons(SERIES[3:]), atol=1e-12)


def test_orientation_is_asked_when_nothing_settles_it(tmp_path):
    series = scans(116, [130] * 6)
    write_cohort(tmp_path, [scan.T for scan in series], *FORMS["npy"])
    with pytest.raises(Question, match="116 rows and 130 columns") as asked:
        load_cohort(tmp_path, positive="SCZ")
    assert asked.value.option == "regions_in"
    for answer in ({"regions_in": "rows"}, {"atlas": "aal116"}):
        assert_array_equal(load_cohort(tmp_path, positive="SCZ", **answer).series, series)


def test_a_file_that_lacks_a_region_does_not_turn_the_cohort_on_its_side(tmp_path):
    series = scans(lengths=[20] * 6)
    series[4] = series[4][:, :-1]
    with pytest.raises(Question) as asked:
        load_cohort(write_cohort(tmp_path, series), positive="SCZ")
    assert asked.value.option == "regions_in"


def test_columns_are_aligned_by_name_across_subjects(tmp_path):
    write_cohort(tmp_path, SERIES, *FORMS["tsv with names"])
    put(tmp_path / "sub-02.tsv", text(SERIES[1][:, ::-1], "\t", NAMES[::-1]))
    assert_array_equal(load_cohort(tmp_path, positive="SCZ").series[1], SERIES[1])


def test_zips_and_uploads_skip_clutter_and_write_nothing(tmp_path):
    upload = io.BytesIO()
    upload.name = "study.zip"
    with zipfile.ZipFile(upload, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, scan in enumerate(SERIES):
            archive.writestr(f"study/{'SCZ' if number < 3 else 'NC'}/s{number % 3}.csv", text(scan))
        for name in (
            "__MACOSX/study/NC/s7.csv",
            "study/NC/._s1.csv",
            "study/.DS_Store",
            "README.txt",
            "../x.sh",
        ):
            archive.writestr(name, "clutter")
    path = put(tmp_path / "inner/study.zip", upload.getvalue())
    for data in (upload, path):
        cohort = load_cohort(data, positive="SCZ")
        assert cohort.subjects.tolist() == ["NC/s0", "NC/s1", "NC/s2", "SCZ/s0", "SCZ/s1", "SCZ/s2"]
        assert_allclose(cohort.correlations, pearsons(SERIES[3:] + SERIES[:3]), atol=1e-12)
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


def test_one_new_subject_takes_the_regions_of_the_model(tmp_path):
    like = load_cohort(write_cohort(tmp_path / "a", SERIES, *FORMS["tsv with names"]), positive="SCZ").regions
    new = load_cohort(put(tmp_path / "anna.csv", text(SERIES[0].T)), labelled=False, like=like)
    assert (new.subjects.tolist(), new.labels.tolist(), new.regions.names.tolist()) == (["anna"], [0], NAMES)
    assert_array_equal(new.series[0], SERIES[0])
    other = put(tmp_path / "ben.csv", text(SERIES[0], header=list("abcdefg")))
    assert load_cohort(other, labelled=False, like=like).regions.names.tolist() == list("abcdefg")
    coded = put(tmp_path / "cleo.1D", text(SERIES[0], "\t", [f"#{n * n}" for n in range(1, 8)]))
    assert (
        load_cohort(coded, labelled=False, like=replace(like, atlas="mine.csv")).regions.names.tolist()
        == NAMES
    )


def test_real_samples(shared):
    graphvar = shared / "formats/graphvar/CorrMatrix_sample_01.mat"
    with pytest.raises(Question) as asked:
        load_cohort(graphvar, labelled=False)
    assert list(asked.value.choices) == ["CorrMatrix", "PValMatrix", "BMatrix"]
    read = load_cohort(graphvar, labelled=False, variable="CorrMatrix").correlations[0]
    assert_allclose(np.triu(read, 1), np.triu(loadmat(graphvar)["CorrMatrix"], 1), atol=1e-12)

    comet = shared / "formats/matlab_v73/simulation.mat"
    assert read_variables(as_source_file(comet))["R"].shape == (10, 10, 2)
    assert load_cohort(comet, labelled=False, variable="ts_sim", regions_in="columns").series[0].shape == (
        1040,
        10,
    )

    nitime = shared / "formats/csv_named_header/fmri_timeseries.csv"
    cohort, expected = load_cohort(nitime, labelled=False, columns="4-31"), pd.read_csv(nitime).iloc[:, 3:]
    assert cohort.regions.names.tolist() == expected.columns.tolist()
    assert_allclose(cohort.correlations[0], expected.corr(), atol=1e-12)
