"""The other files that researchers hold: edge tables, MATLAB's containers, AFNI, CIFTI and GRETNA."""

import numpy as np
import pandas as pd
import pytest
import xlwt
from nibabel import cifti2
from nilearn.connectome import sym_matrix_to_vec
from numpy.testing import assert_allclose
from scipy.io import savemat

from fusionlib import InputError, Settings, load_cohort, save_model, simulate_cohort, train
from fusionlib.errors import Question
from fusionlib.io import load_atlas
from tests.io.writers import GROUPS, cell, fisher, pearsons, put, save_v73, scans, text

pytestmark = pytest.mark.filterwarnings("ignore::fusionlib.errors.FusionlibWarning")

SERIES = scans()
MATRICES = pearsons(SERIES)
IDS = [f"P{number:03}" for number in range(1, 7)]
AGES = [30.0, 41.0, 52.0, 33.0, 44.0, 55.0]
PEOPLE = pd.DataFrame({"subject": IDS, "group": GROUPS, "age": AGES})
REGIONS = [
    "Insula_L",
    "Insula_R",
    "Frontal_Sup_L",
    "Frontal_Sup_R",
    "Frontal_Sup_Orb_L",
    "Vermis_1_2",
    "Vermis_3",
]
UPPER, LOWER = np.triu_indices(7, 1), np.tril_indices(7, -1)


def read(data, ids=None, names=None, ages=False, atol=1e-9, **answers):
    """Load the data, and check it against what was written."""
    cohort = load_cohort(data, **{"positive": "SCZ", **answers})
    assert cohort.correlations.shape == MATRICES.shape
    order = [np.abs(cohort.correlations - matrix).max(axis=(1, 2)).argmin() for matrix in MATRICES]
    assert_allclose(cohort.correlations[order], MATRICES, atol=atol)
    assert cohort.labels[order].tolist() == [1, 1, 1, -1, -1, -1]
    assert len(set(cohort.persons)) == 6
    assert ids is None or cohort.subjects[order].tolist() == ids
    assert names is None or cohort.regions.names.tolist() == names
    assert not ages or cohort.covariates["age"][order].tolist() == AGES
    return cohort


def asked(data, **answers):
    with pytest.raises(Question) as question:
        load_cohort(data, **{"positive": "SCZ", **answers})
    return question.value


def write_each(folder, template, contents, ids=IDS):
    for subject, content in zip(ids, contents, strict=True):
        put(folder / template.format(subject), content)
    PEOPLE.assign(subject=ids).to_csv(folder / "participants.csv", index=False)
    return folder


def edge_table(template="{}-{}", triangle=UPPER, regions=REGIONS):
    names = [template.format(regions[row], regions[column]) for row, column in zip(*triangle, strict=True)]
    return PEOPLE.join(pd.DataFrame(MATRICES[:, *triangle], columns=names))


@pytest.mark.parametrize("triangle", [UPPER, LOWER, np.indices((7, 7)).reshape(2, -1)])
@pytest.mark.parametrize("template", ["{}-{}", "{}_{}", "{}.{}", "{} vs {}", "({}, {})", "fc_{}__{}"])
def test_a_column_for_each_edge(tmp_path, template, triangle):
    edge_table(template, triangle).to_csv(tmp_path / "connectivity.csv", index=False)
    read(tmp_path, IDS, REGIONS, ages=True)


def test_edge_tables_as_people_keep_them(tmp_path):
    table = edge_table()
    table.to_excel(tmp_path / "a.xlsx", index=False, startrow=2)
    put(tmp_path / "b.csv", "My study;;\n\n" + table.to_csv(index=False, sep=";", decimal=","))
    table.set_index("subject").T.to_csv(tmp_path / "c.csv", index_label="subject")
    table.set_index("subject").rename_axis(None).to_csv(tmp_path / "d.csv")
    with pd.ExcelWriter(tmp_path / "e.xlsx") as workbook:
        for group, rows in table.groupby("group"):
            rows.drop(columns="group").to_excel(workbook, sheet_name=group, index=False)
    table.to_csv(tmp_path / "f.out", sep=" ", index=False)
    for path in tmp_path.iterdir():
        read(path, IDS, REGIONS, ages=True)


def test_edges_between_numbered_regions_beside_a_participants_table(tmp_path):
    edge_table("r_{}_{}", regions=range(1, 8)).drop(columns=["group", "age"]).to_csv(
        tmp_path / "fc.csv", index=False
    )
    PEOPLE[::-1].to_csv(tmp_path / "participants.csv", index=False)
    read(tmp_path, IDS, ages=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.iloc[:, :-1], "7 regions, which have 21 edges, but it holds only 20"),
        (lambda table: table.assign(subject=IDS[:3] * 2), "The ID P001 is in both SCZ and NC"),
        (
            lambda table: table.assign(**{"Insula_L-Insula_R": "failed"}),
            "Line 2, column 4 holds the text 'failed'",
        ),
    ],
)
def test_a_faulty_edge_table_gets_its_cause(tmp_path, change, cause):
    change(edge_table()).to_csv(tmp_path / "fc.csv", index=False)
    with pytest.raises(InputError, match=cause):
        load_cohort(tmp_path, positive="SCZ")


@pytest.mark.parametrize(
    ("triangle", "edges"),
    [
        ("upper", MATRICES[:, *UPPER]),
        ("lower", sym_matrix_to_vec(MATRICES, discard_diagonal=True)),
        ("lower", sym_matrix_to_vec(MATRICES)),
    ],
)
def test_unnamed_edges_ask_which_triangle(tmp_path, triangle, edges):
    table = put(tmp_path / "participants.csv", PEOPLE.to_csv(index=False))
    np.save(tmp_path / "a.npy", edges)
    savemat(tmp_path / "b.mat", {"X": edges.T})
    put(tmp_path / "c.csv", text(edges))
    put(tmp_path / "e.csv", text(edges) + ("," * (edges.shape[1] - 1) + "\n") * 2)
    PEOPLE.join(pd.DataFrame(edges).add_prefix("V")).to_csv(tmp_path / "d.csv", index=False)
    for name in ("a.npy", "b.mat", "c.csv", "d.csv", "e.csv"):
        assert asked(tmp_path / name, participants=table).option == "triangle"
        read(tmp_path / name, participants=table, triangle=triangle, ages=True)


def test_unnamed_edges_after_numeric_ids(tmp_path):
    ids = [15, 11, 13, 20, 19, 12]
    PEOPLE.assign(subject=ids)[::-1].to_csv(tmp_path / "participants.csv", index=False)
    put(tmp_path / "fc.csv", text(np.c_[ids, MATRICES[:, *UPPER]]))
    read(tmp_path, list(map(str, ids)), triangle="upper")


@pytest.mark.parametrize("shape", [(1, -1), (-1, 1)])
def test_one_subjects_edges_get_their_remedy(tmp_path, shape):
    write_each(tmp_path, "{}.csv", [text(matrix[UPPER].reshape(shape)) for matrix in MATRICES])
    assert "If they are the edges of 7 regions" in str(asked(tmp_path))


def test_one_new_subject_is_not_taken_for_edges(tmp_path):
    scan = scans(lengths=[120])[0]  # as many volumes as 16 regions have edges
    cohort = load_cohort(put(tmp_path / "new.csv", text(scan)), labelled=False, regions_in="columns")
    assert_allclose(cohort.series[0], scan)
    small = put(tmp_path / "small.csv", text(scan / 100))
    assert load_cohort(small, labelled=False, like=cohort.regions).n_subjects == 1


def structs(**fields):
    array = np.empty(len(fields["signals"]), [(name, object) for name in fields])
    for index, record in enumerate(zip(*fields.values(), strict=True)):
        array[index] = record
    return array


@pytest.mark.parametrize("in_cells", [False, True])
def test_a_struct_array(tmp_path, in_cells):
    people = structs(id=IDS, signals=SERIES, group=GROUPS, age=AGES)
    if in_cells:
        people = cell([dict(zip(people.dtype.names, person, strict=True)) for person in people])
    savemat(tmp_path / "study.mat", {"people": people})
    read(tmp_path, IDS, ages=True)


def test_an_empty_struct_field_names_its_subject(tmp_path):
    people = structs(id=[*IDS, "P007"], signals=[*SERIES, np.empty(0)], group=[*GROUPS, "NC"])
    savemat(tmp_path / "study.mat", {"people": people})
    assert "subject 7 (P007): Its cell is empty" in str(asked(tmp_path))
    assert list(read(tmp_path, IDS, skip_bad=True).left_out) == ["study.mat, subject 7 (P007)"]


@pytest.mark.parametrize(
    ("save", "variables"),
    [
        (savemat, lambda group, rows: {group: cell(SERIES[rows]), f"age_{group}": AGES[rows]}),
        (
            save_v73,
            lambda group, rows: {f"ts_{group}": cell(SERIES[rows]), f"{group}_age": np.array(AGES[rows])},
        ),
        (savemat, lambda group, rows: {group: structs(signals=SERIES[rows], age=AGES[rows])}),
        (savemat, lambda group, rows: {group: {"fc": np.dstack(MATRICES[rows]), "age": AGES[rows]}}),
    ],
)
def test_a_variable_for_each_group(tmp_path, save, variables):
    save(tmp_path / "study.mat", variables("SCZ", slice(3)) | variables("NC", slice(3, 6)))
    read(tmp_path, ages=True)
    assert list(asked(tmp_path, positive=None).choices) == ["NC", "SCZ"]
    save(tmp_path / "study.mat", variables("A", slice(3)) | variables("B", slice(3, 6)))
    choices = asked(tmp_path, positive=None).choices
    assert len(choices) == 3
    read(tmp_path, variable=list(choices)[-1], positive="A", ages=True)


@pytest.mark.parametrize(
    ("patients", "controls", "group"),
    [
        ("FC_PAT", "FC_HC", "PAT"),
        ("FCpat", "FChc", "pat"),
        ("PatientData", "ControlData", "Patient"),
        ("mdd_fc_aal", "ctrl_fc_aal", "mdd"),
    ],
)
def test_variables_named_for_patients_and_controls_need_no_question(tmp_path, patients, controls, group):
    savemat(tmp_path / "study.mat", {patients: np.dstack(MATRICES[:3]), controls: np.dstack(MATRICES[3:])})
    assert asked(tmp_path, positive=None).option == "positive"
    assert read(tmp_path, positive=group).positive == group
    assert read(tmp_path, positive=patients).negative == controls


@pytest.mark.parametrize(
    "names", [("FC_drug", "FC_control"), ("FC_DMN", "FC_CON"), ("r_PAT", "r_HC", "z_PAT", "z_HC")]
)
def test_variables_that_may_be_the_same_people_are_a_question(tmp_path, names):
    savemat(tmp_path / "study.mat", dict.fromkeys(names, np.dstack(MATRICES)))
    assert asked(tmp_path, positive=None).option == asked(tmp_path, positive="PAT").option == "variable"


def test_a_struct_or_a_file_for_each_group(tmp_path):
    stacks = {"SCZ": np.dstack(MATRICES[:3]), "NC": np.dstack(MATRICES[3:])}
    groups = structs(name=list(stacks), signals=list(stacks.values()), age=[AGES[:3], AGES[3:]])
    savemat(tmp_path / "study.mat", {"groups": groups})
    read(tmp_path, ages=True)
    for group, stack in stacks.items():
        savemat(put(tmp_path / f"files/FC_{group}.mat"), {f"FC_{group}": stack})
    read(tmp_path / "files")


def test_two_measures_of_the_same_people_are_not_two_groups(tmp_path):
    savemat(tmp_path / "study.mat", {"series": cell(SERIES), "fc": cell(MATRICES), "group": cell(GROUPS)})
    assert list(asked(tmp_path).choices) == ["series", "fc"]
    read(tmp_path, variable="fc")
    read(tmp_path / "study.mat", variable="fc", participants=tmp_path / "study.mat")


def test_a_struct_array_of_subjects_and_sessions(tmp_path):
    people = structs(id=IDS * 2, signals=SERIES + scans(seed=1), group=GROUPS * 2).reshape(2, 6)
    for axis, array in (("first", people.T), ("last", people)):
        savemat(tmp_path / "study.mat", {"people": array})
        assert asked(tmp_path).option == "subject_axis"
        read(tmp_path, IDS, subject_axis=axis, session="1")


def test_a_variable_for_each_subject(tmp_path):
    np.savez(tmp_path / "study.npz", **dict(zip(IDS, SERIES, strict=True)))
    PEOPLE[::-1].to_csv(tmp_path / "participants.csv", index=False)
    read(tmp_path, IDS, ages=True)
    savemat(put(tmp_path / "struct/study.mat"), {"data": dict(zip(IDS, SERIES, strict=True))})
    savemat(tmp_path / "struct/info.mat", {"subjID": cell(IDS[::-1]), "dx": cell(GROUPS[::-1])})
    read(tmp_path / "struct", IDS)


@pytest.mark.parametrize(
    "variables",
    [
        {"group": cell(GROUPS), "age": AGES, "TR": 2.0},
        {"info": {"dx": np.array(GROUPS), "age": AGES}},
        {"people": cell([{"group": group, "age": age} for group, age in zip(GROUPS, AGES, strict=True)])},
        {"raw": np.array([["group", "age"], *zip(GROUPS, AGES, strict=True)], object)},
    ],
)
def test_participants_in_a_mat_file(tmp_path, variables):
    savemat(tmp_path / "matrices.mat", {"fc": np.dstack(MATRICES)})
    savemat(tmp_path / "demographics.mat", variables)
    read(tmp_path, ages=True)


def write_sheets(folder, sheets):
    write_each(folder, "{}.csv", map(text, SERIES)).joinpath("participants.csv").unlink()
    with pd.ExcelWriter(folder / "participants.xlsx") as workbook:
        for name, rows in sheets.items():
            rows.to_excel(workbook, sheet_name=name, index=False)
    return folder


@pytest.mark.parametrize("columns", [["subject", "group", "age"], ["subject", "age"]])
def test_a_sheet_for_each_group(tmp_path, columns):
    controls = PEOPLE[columns[::-1]][3:].rename(columns={"subject": "ID", "age": "Age "})
    read(write_sheets(tmp_path, {"SCZ": PEOPLE[columns][:3], "NC": controls}), IDS, ages=True)


def test_sheets_that_mix_the_groups_are_joined_only_on_request(tmp_path):
    write_sheets(tmp_path, {"Included": PEOPLE[::2], "Excluded": PEOPLE[1::2]})
    assert list(asked(tmp_path).choices) == ["Included", "Excluded", "Included,Excluded"]
    read(tmp_path, IDS, sheet="Included,Excluded")


def test_a_cell_that_is_merged_down_holds_for_each_of_its_rows(tmp_path):
    write_each(tmp_path, "{}.csv", map(text, SERIES)).joinpath("participants.csv").unlink()
    PEOPLE.set_index(["group", "subject"]).to_excel(tmp_path / "participants.xlsx", merge_cells=True)
    read(tmp_path, IDS, ages=True)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_an_xls_table_is_read_and_other_kinds_get_their_remedy(tmp_path):
    write_each(tmp_path, "{}.csv", map(text, SERIES)).joinpath("participants.csv").unlink()
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("People")
    for (row, column), value in np.ndenumerate(np.vstack([PEOPLE.columns, PEOPLE])):
        sheet.write(row, column, value)
    workbook.save(tmp_path / "clinical.xls")
    read(tmp_path, IDS, ages=True)
    (tmp_path / "clinical.xls").rename(tmp_path / "clinical.sav")
    with pytest.raises(InputError, match=r"clinical\.sav: .* Save it as \.xlsx or \.csv"):
        load_cohort(tmp_path, positive="SCZ")


@pytest.mark.parametrize("suffix", [".dat", ".DAT", ".out", ".edge", ".mat", ""])
def test_text_under_another_suffix(tmp_path, suffix):
    read(write_each(tmp_path, "{}" + suffix, [text(scan, " ") for scan in SERIES]), IDS)


def netcc(matrix, labels=REGIONS, separator=" \t"):
    head = ["# 7  # Number of network ROIs", "# 3  # Number of netcc matrices"]
    head += ["# WITH_ROI_LABELS", separator.join(labels)] if labels else []
    head.append(separator.join(map(str, [2, 4, 5, 11, 12, 30, 31])))
    blocks = {"CC": matrix, "FZ": fisher(matrix, 4), "PC": matrix / 2}
    return (
        "\n".join(head) + "\n" + "".join(f"# {k}\n{text(v.round(4), separator)}" for k, v in blocks.items())
    )


@pytest.mark.parametrize("separator", [" \t", ",", " "])
def test_afni_matrices(tmp_path, separator):
    write_each(tmp_path, "{}_000.netcc", [netcc(matrix, separator=separator) for matrix in MATRICES])
    read(tmp_path, IDS, REGIONS, atol=1e-4)
    write_each(tmp_path, "{}_000.netcc", [netcc(matrix, None, separator) for matrix in MATRICES])
    read(tmp_path, IDS, ["2", "4", "5", "11", "12", "30", "31"], atol=1e-4)
    put(tmp_path / "P001_000.netcc", netcc(MATRICES[0])[:400])
    assert "P001_000.netcc: Its CC matrix" in str(asked(tmp_path))
    assert read(write_each(tmp_path, "{}_000.netts", [text(scan.T, "\t") for scan in SERIES]), IDS).series


def test_cifti(tmp_path):
    surface = cifti2.BrainModelAxis.from_mask(np.ones(7, bool), name="cortex_left")
    parcels = cifti2.ParcelsAxis.from_brain_models(
        [(name, surface[n : n + 1]) for n, name in enumerate(REGIONS)]
    )
    matrices = [cifti2.Cifti2Image(fisher(r, 7.25), (parcels, parcels)).to_bytes() for r in MATRICES]
    assert read(write_each(tmp_path, "{}.pconn.nii", matrices), IDS, REGIONS).series is None
    series = [cifti2.Cifti2Image(s, (cifti2.SeriesAxis(0, 0.72, len(s)), parcels)).to_bytes() for s in SERIES]
    assert read(write_each(tmp_path, "{}.ptseries.nii", series), IDS, REGIONS).tr.tolist() == [0.72] * 6
    put(tmp_path / "P002.ptseries.nii", series[1][:-100])
    assert "P002.ptseries.nii: It is damaged" in str(asked(tmp_path))
    with pytest.raises(InputError, match="cifti-parcellate"):
        load_cohort(put(tmp_path / "dense/P001.dtseries.nii").parent)


def test_gretna(tmp_path):
    write_each(tmp_path, "GretnaTimeCourse/{}.txt", [text(scan, "\t") for scan in SERIES])
    write_each(tmp_path, "GretnaSFCMatrixR/r{}.txt", [text(r - np.eye(7), "\t") for r in MATRICES])
    write_each(tmp_path, "GretnaSFCMatrixZ/z{}.txt", [text(fisher(r, 0), "\t") for r in MATRICES])
    put(tmp_path / "GretnaSFCMatrixR/NodalIndex.txt", "1\n2\n3\n4\n5\n6\n7\n")
    assert read(tmp_path, IDS).series
    assert not read(tmp_path, IDS, pattern="GretnaSFCMatrixR/*").cautions
    table = tmp_path / "participants.csv"
    read(tmp_path / "GretnaSFCMatrixZ", IDS, participants=table)
    renamed = (tmp_path / "GretnaSFCMatrixZ").rename(tmp_path / "gretnasfcmatrixz_aal")
    read(renamed, IDS, participants=table)
    read(renamed.rename(tmp_path / "z"), participants=table, values="z")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_infinite_diagonal_raises_no_warning(tmp_path):
    read(write_each(tmp_path, "{}.txt", [text(fisher(r, np.inf), "\t") for r in MATRICES]), IDS)


def test_a_wrong_orientation_is_not_blamed_on_the_atlas(tmp_path):
    names = put(tmp_path / "names.txt", "\n".join(REGIONS))
    question = asked(write_each(tmp_path, "{}.csv", map(text, SERIES)), atlas=names, regions_in="rows")
    assert question.option == "regions_in" and "their 7 columns" in question.prompt


def test_a_varying_diagonal_is_a_question_and_then_ignored(tmp_path):
    write_each(tmp_path, "{}.csv", [text(r - np.diag(np.linspace(0.3, 0.7, 7))) for r in MATRICES])
    assert asked(tmp_path).option == "values"
    read(tmp_path, values="r")


@pytest.mark.parametrize("lines", ["Background\n{}", "name\nbackground\n{}", "Unknown\n{}"])
def test_a_leading_background_is_no_region(tmp_path, lines):
    names = put(tmp_path / "names.txt", lines.format("\n".join(REGIONS)))
    assert load_atlas(names).names.tolist() == REGIONS
    with_background = [text(np.c_[scan[:, 0] * 0, scan], header=["Background", *REGIONS]) for scan in SERIES]
    read(write_each(tmp_path, "{}.csv", with_background), IDS, REGIONS, atlas=names)


@pytest.mark.parametrize("as_bytes", [False, True])
def test_lists_of_regions_as_python_prints_them(tmp_path, as_bytes):
    names = ["Left Insula", "Heschl's Gyrus", "Cingulate Gyrus, anterior division", "LH_Vis_1"]
    items = [name.encode() if as_bytes else name for name in ["Background", *names]]
    forms = [items, tuple(items), np.array(items), repr(np.array(items)), list(np.array(items))]
    if as_bytes:
        forms += ["\n".join(map(str, items)), pd.Series(items).to_csv()]
    for form in forms:
        assert load_atlas(put(tmp_path / "names.txt", str(form))).names.tolist() == names


def test_lists_of_regions_as_people_save_them(tmp_path):
    names = pd.Series(["Background", *REGIONS])
    for content in (",".join(names), names.to_csv(), names.to_csv(index=False)):
        assert load_atlas(put(tmp_path / "names.csv", content)).names.tolist() == REGIONS
    nodes = "Our nodes, May 2024\n" + "".join(
        f"{x}.5\t2\t3\t1\t1\t{name}\n" for x, name in enumerate(REGIONS)
    )
    assert load_atlas(put(tmp_path / "a.node", nodes)).names.tolist() == REGIONS
    for lost in ("", "#N/A"):
        with pytest.raises(InputError, match="Line 3"):
            load_atlas(put(tmp_path / "a.node", nodes.replace("1.5", lost)))


def test_a_matrix_with_other_spellings_or_its_columns_in_another_order(tmp_path):
    tables = [pd.DataFrame(matrix, REGIONS, REGIONS) for matrix in MATRICES]
    tables[0] = tables[0][REGIONS[::-1]]
    tables[1] = tables[1].rename(columns=lambda name: name.replace("_", " "))
    read(write_each(tmp_path, "{}.csv", [table.to_csv() for table in tables]), IDS, REGIONS)


@pytest.mark.parametrize("corner", ["ROI", "Region name"])
@pytest.mark.parametrize(
    ("columns", "rows"),
    [(REGIONS, REGIONS), (range(1, 8), range(1, 8)), (range(1, 8), REGIONS), ([9, 3, 21, 4, 8, 11, 1],) * 2],
)
def test_a_word_in_the_corner(tmp_path, corner, columns, rows):
    tables = [pd.DataFrame(matrix, rows, columns).to_csv(index_label=corner) for matrix in MATRICES]
    read(write_each(tmp_path, "{}.csv", tables), IDS)


LETTERS = ["01a", "02a", "03b", "04AB", "05CD", "06"]


@pytest.mark.parametrize(
    ("template", "ids"),
    [
        ("s{}.csv", LETTERS),
        ("{}a.csv", IDS),
        ("ROI{}_aal.csv", LETTERS),
        ("sub-{}_task-rest.csv", LETTERS),
        ("{}/series.csv", LETTERS),
        ("{}_rest.csv", ["101_AB", "102_AB", "103_CD", "104_CD", "105_EF", "106_GH"]),
        ("{}.csv", ["1P", "2P", "3P", "1C", "2C", "3C"]),
        ("{}.csv", ["01_P", "02_P", "03_P", "01_C", "02_C", "03_C"]),
        ("{}_rest.csv", ["sub-01_P", "sub-02_P", "sub-03_P", "sub-01_C", "sub-02_C", "sub-03_C"]),
        ("{}.csv", [f"sub-{group}_{number % 3:02}" for number, group in enumerate(GROUPS)]),
    ],
)
def test_ids_that_go_on_after_a_number(tmp_path, template, ids):
    read(write_each(tmp_path, template, map(text, SERIES), ids), ages=True)


def test_numbered_edges_follow_their_numbers_in_a_table_sorted_by_name(tmp_path):
    edges = np.random.default_rng(0).uniform(-0.5, 0.5, (6, 15)).round(3)
    table = pd.DataFrame(edges, columns=[f"edge_{number}" for number in range(1, 16)])
    table = table.assign(subject=[f"s{number}" for number in range(6)], group=["PAT", "CON"] * 3)
    table.sort_index(axis=1).to_csv(tmp_path / "edges.csv", index=False)
    cohort = load_cohort(tmp_path / "edges.csv", positive="PAT", triangle="upper")
    rows, columns = np.triu_indices(6, 1)
    assert_allclose(cohort.correlations[:, rows, columns], edges)


def test_a_model_given_as_the_data_is_not_called_damaged(tmp_path):
    save_model(train(simulate_cohort(small=True), Settings(C=1)), tmp_path / "model.npz")
    with pytest.raises(InputError, match="saved fusionlib model"):
        load_cohort(tmp_path / "model.npz", labelled=False)


@pytest.mark.parametrize("vector", ["names", "Patient", "Code"])
def test_any_vector_that_names_everyone_joins_a_stack_to_a_table_in_another_order(tmp_path, vector):
    ids = np.array(IDS, object) if vector == "names" else np.arange(101, 107)
    savemat(tmp_path / "fc.mat", {"FC": np.moveaxis(MATRICES, 0, 2), vector: ids})
    table = PEOPLE.assign(subject=ids).rename(columns={"subject": "subject" if vector == "names" else vector})
    table.iloc[[3, 0, 4, 1, 5, 2]].to_csv(tmp_path / "participants.csv", index=False)
    assert not read(tmp_path, ages=True).cautions


@pytest.mark.parametrize("layout", ["first", "last", "named", "flattened"])
def test_edges_beside_a_column_of_labels(tmp_path, layout):
    edges, labels, file = MATRICES[:, *UPPER], np.array([1, 1, 1, 0, 0, 0]), tmp_path / "all.csv"
    answers = {"positive": "1", "triangle": "upper"}
    if layout == "named":
        pd.DataFrame(edges, index=IDS).assign(label=labels).to_csv(file)
    elif layout == "flattened":
        np.savez(file := tmp_path / "all.npz", X=MATRICES.reshape(6, -1), y=labels)
        del answers["triangle"]
    else:
        np.savetxt(file, np.c_[labels, edges] if layout == "first" else np.c_[edges, labels], delimiter=",")
    read(file, **answers)


def test_a_corner_word_before_a_header_of_seconds(tmp_path):
    for subject, group, scan in zip(IDS, GROUPS, SERIES, strict=True):
        (tmp_path / group).mkdir(exist_ok=True)
        table = pd.DataFrame(scan.T, range(1, 8), 2.5 * np.arange(len(scan)))
        table.rename_axis("ROI").to_csv(tmp_path / group / f"{subject}.csv")
    read(tmp_path, regions_in="rows")
