"""Whose file is which, in folders that people lay out by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from fusionlib import load_cohort
from fusionlib.errors import Question
from tests.io.writers import GROUPS, TABLE, pearsons, put, scans, text

SERIES = scans()
NAMES = ["anna", "ben", "cleo", "dev", "eli", "fay"]


def lay_out(folder, *templates):
    for number, (scan, group, name) in enumerate(zip(SERIES, GROUPS, NAMES, strict=True), 1):
        for kind, template in enumerate(templates):
            path = template.format(n=number, k=(number - 1) % 3 + 1, group=group, name=name)
            put(folder / path, text(scan + kind * scan[:, :1]))
    return folder


def assert_right(cohort):
    order = np.argsort([len(scan) for scan in cohort.series])
    assert cohort.group_names[order].tolist() == GROUPS
    assert_allclose(cohort.correlations[order], pearsons(SERIES), atol=1e-12)
    assert len(set(cohort.persons)) == 6


@pytest.mark.parametrize(
    "template",
    [
        "{group}/{name}.csv",
        "{group}/{name}_regions.csv",
        "{group}/{name}/timeseries.csv",
        "{group}/s{k}/timeseries.csv",
        "{group}/sub-0{k}/func/sub-0{k}_task-rest_ts.csv",
        "site{k}/{group}/subject{n}.csv",
        "{group}_{k}.csv",
        "{group}/FD_{n}.csv",
        "{group}/participant{k}.csv",
        "{group}/NDAR{name}{n}X_rest.csv",
    ],
)
def test_groups_from_folders_and_names(tmp_path, template):
    assert_right(load_cohort(lay_out(tmp_path, template), positive="SCZ"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("sub-0{n}/aal/ts.csv", "sub-0{n}/gsr/ts.csv"),
        ("sub-0{n}/aal/sub-0{n}_ts.csv", "sub-0{n}/gsr/sub-0{n}_ts.csv"),
        ("P{n}/P{n}_aal.csv", "P{n}/P{n}_gsr.csv"),
        ("aal/P{n}.csv", "gsr/P{n}.csv"),
        ("P{n}.csv", "P{n}.txt"),
    ],
)
def test_two_versions_of_each_scan_are_a_question(tmp_path, first, second):
    put(lay_out(tmp_path, first, second) / "participants.csv", TABLE)
    with pytest.raises(Question) as asked:
        load_cohort(tmp_path, positive="SCZ")
    assert (asked.value.option, len(asked.value.choices)) == ("pattern", 2)
    assert_right(load_cohort(tmp_path, positive="SCZ", pattern=next(iter(asked.value.choices))))


def test_numbered_sites_are_not_subjects(tmp_path):
    for number, scan in enumerate(scans(lengths=range(20, 40))):
        put(tmp_path / f"site{number // 4}/s{number % 4}.csv", text(scan))
    assert load_cohort(tmp_path, labelled=False).subjects[:2].tolist() == ["site0/s0", "site0/s1"]


def test_tables_among_the_scans_are_found_and_two_are_a_question(tmp_path):
    put(lay_out(tmp_path, "{n}.csv") / "our study.csv", TABLE)
    put(tmp_path / "roi_names.csv", "name\n" + "\n".join("abcdefg"))
    cohort = load_cohort(tmp_path, positive="SCZ", atlas="roi_names.csv")
    assert_right(cohort)
    assert cohort.regions.names.tolist() == list("abcdefg")
    put(tmp_path / "phenotypes.csv", TABLE)
    with pytest.raises(Question, match="Several tables"):
        load_cohort(tmp_path, positive="SCZ")
    assert_right(load_cohort(tmp_path, "phenotypes.csv", positive="SCZ"))
