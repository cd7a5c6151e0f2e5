"""The Data page in a browser."""

import re
import shutil
import zipfile

import numpy as np
import pandas as pd

from fusionlib import PRESETS, load_cohort, save_study
from fusionlib.study.study import Study
from tests.io.test_tools import write_conn_series, write_xcpd
from tests.io.writers import TABLE, pearsons, put, scans, text


def upload(tab, files, within=".st-key-data_files", until="holds"):
    tab.locator(f"{within} input[type=file]").set_input_files(files)
    tab.get_by_text(until).first.wait_for()
    tab.settle()


def choose(tab, option, choice):
    tab.choose(
        tab.locator(f"[class*=st-key-answer_{option}_]").get_by_role("combobox").first,
        name=re.compile(f"^{re.escape(choice)}"),
    )
    tab.settle()


def press(tab, words):
    tab.get_by_text(words).first.click()
    tab.settle()


def read_path(tab, path):
    press(tab, "Local path")
    tab.locator(".st-key-data_path input").fill(str(path))
    tab.get_by_role("button", name="Read", exact=True).click()
    tab.settle()


def in_use(tab):
    return tab.locator(".st-key-cohort_card").inner_text()


def test_cobre_takes_an_upload_and_two_answers(tab, shared):
    upload(tab.open("Data"), shared / "cohorts/cobre_aal.zip")
    choose(tab, "positive", "SCZ")
    assert "Simulated" in in_use(tab), "The atlas is only a suggestion until it is confirmed."
    choose(tab, "atlas", "AAL, all")
    assert "SCZ (n = 71) · NC (n = 74)\n116 regions" in in_use(tab)
    choose(tab, "atlas", "AAL, keep the 90")
    assert "SCZ (n = 71) · NC (n = 74)\n90 regions" in in_use(tab)
    press(tab, "Carpet plot")
    assert "Precentral_L" in tab.figure("carpet")

    press(tab, "Demos")
    press(tab, "Simulated OCD")
    press(tab, "Upload files")
    assert "OCD (n = 62)" in in_use(tab)
    press(tab, "Use these files again")
    assert "SCZ (n = 71)" in in_use(tab)


def test_cni_from_a_local_path(tab, shared):
    read_path(tab.open("Data"), shared / "cohorts/cni_adhd_aal.zip")
    choose(tab, "positive", "ADHD")
    choose(tab, "atlas", "AAL, all")
    assert "ADHD (n = 120) · Control (n = 120)\n116 regions" in in_use(tab)
    press(tab, "Group balance")
    assert '"x":["F","M"]' in tab.figure("balance_1")


def test_abide_with_its_region_table_and_a_filter(tab, shared):
    upload(tab.open("Data"), shared / "cohorts/abide_ho.zip")
    choose(tab, "positive", "1 ")
    assert "1 (n = 403) · 2 (n = 468)\n111 regions" in in_use(tab)
    assert "0 files with no row, 241 rows with no file" in tab.text()
    choose(tab, "atlas", "My own")
    upload(tab, shared / "cohorts/abide_ho_regions.csv", "[class*=st-key-answer_atlas_file]", "by name")
    assert "Unlabelled 3455 in 193" in tab.text()

    press(tab, "Filters, TR")
    tab.get_by_role("combobox", name="Keep only subjects whose").click()
    tab.keyboard.type("func_mean_fd")
    tab.get_by_role("option", name="func_mean_fd").click()
    tab.get_by_label("this value").fill("0.2")
    press(tab, "Add filter")
    with zipfile.ZipFile(shared / "cohorts/abide_ho.zip") as archive:
        table = pd.read_csv(archive.open("Phenotypic_V1_0b_preprocessed1.csv"))
        table = table[("rois_ho/" + table["FILE_ID"] + "_rois_ho.1D").isin(archive.namelist())]
    still = table[table["func_mean_fd"] < 0.2]["DX_GROUP"].value_counts()
    assert f"1 (n = {still[1]}) · 2 (n = {still[2]})" in in_use(tab)


def test_questions_and_bad_files_leave_the_cohort_in_use_and_names_stay_text(tab, tmp_path):
    name = "**x** ![i](b.png) <b>y<b>"
    for number, scan in enumerate(scans(lengths=[20] * 6)):
        put(tmp_path / f"study/{name if number < 3 else 'NC'}/s{number}.csv", text(scan))
    put(tmp_path / f"study/{name}/s9.csv")
    press(tab.open("Data"), "Upload a folder")
    upload(tab, tmp_path / "study", ".st-key-data_folder", "Are the regions in columns or in rows?")
    choose(tab, "regions_in", "columns")
    assert f"{name}/s9.csv: The file is empty" in tab.text()
    assert "Simulated FTD" in in_use(tab)
    press(tab, "Go on without them")
    choose(tab, "positive", name)
    assert f"{name} (n = 3) · NC (n = 3)\n7 regions" in in_use(tab)


def test_a_stack_asks_for_a_table_and_shows_the_pairing(tab, tmp_path):
    np.save(tmp_path / "all.npy", pearsons(scans()))
    upload(tab.open("Data"), tmp_path / "all.npy")
    assert "Nothing says who is in which group" in tab.text()
    upload(tab, put(tmp_path / "who.csv", TABLE), "[class*=st-key-answer_participants_file]", "by row order")
    choose(tab, "positive", "SCZ")
    assert "SCZ (n = 3) · NC (n = 3)" in in_use(tab)


def test_a_class_cannot_read_the_disk_or_download(new_tab, start_server):
    page = new_tab(start_server(host="127.0.0.1")).open("Data").text()
    assert "Simulated OCD" in page
    assert not re.search("Local path|Upload|Download ABIDE", page)


def test_namesakes_are_asked_about_at_once(tab, tmp_path):
    for number, scan in enumerate(scans(lengths=range(30, 42))):
        group, person, variant = "SCZ" if number < 6 else "NC", number // 2, ("pre", "post")[number % 2]
        put(tmp_path / f"study/{group}/{variant}_s{person}.csv", text(scan))
    read_path(tab.open("Data"), tmp_path / "study")
    choose(tab, "positive", "SCZ")
    assert "Simulated" in in_use(tab) and not tab.get_by_test_id("stAlertContentError").count()
    choose(tab, "namesakes", "same")
    assert "SCZ (n = " in in_use(tab)


def zipped(path, groups, seed=0):
    with zipfile.ZipFile(path, "w") as archive:
        for number, scan in enumerate(scans(lengths=range(20, 20 + 3 * len(groups)), seed=seed)):
            archive.writestr(f"{groups[number // 3]}/s{seed}{number}.csv", text(scan, header=list("abcdefg")))
    return path


def test_a_second_zip_is_a_question_and_a_corrected_one_replaces_the_old(tab, tmp_path):
    upload(tab.open("Data"), zipped(tmp_path / "first.zip", ["SCZ", "NC"]))
    choose(tab, "positive", "SCZ")
    upload(tab, zipped(tmp_path / "second.zip", ["AD", "HC"], 1), until="replace the files before it")
    assert "holds time series" not in tab.text()
    press(tab, "Add to them")
    assert "of 12 subjects" in tab.text()
    press(tab, "Replace them")
    assert "of 6 subjects" in tab.text() and "Every page still shows first, SCZ against NC" in tab.text()
    upload(tab, zipped(put(tmp_path / "corrected/second.zip"), ["AD", "HC", "MCI"], 2), until="of 9 subjects")
    assert "not read: first.zip, second.zip" in tab.text()


def test_folders_that_disagree_with_the_table_are_named(tab, tmp_path):
    for number, scan in enumerate(scans(), 1):
        put(tmp_path / f"study/{'SCZ' if number < 4 else 'NC'}/{number}.csv", text(scan))
    put(tmp_path / "study/participants.csv", TABLE.replace("1,SCZ", "1,NC"))
    read_path(tab.open("Data"), tmp_path / "study")
    assert "The folders and the group column disagree on SCZ/1.csv" in tab.text()
    choose(tab, "label", "folder")
    choose(tab, "positive", "SCZ")
    assert "SCZ (n = 3) · NC (n = 3)" in in_use(tab) and "Not in use yet" not in tab.text()
    choose(tab, "label", "group")
    assert "Not in use yet" in tab.text()


SEX = "Sex (1=M, 2=F)"


def three_groups(folder):
    for number, scan in enumerate(scans(116, range(30, 54, 2))):
        put(folder / f"s{number:02}.csv", text(scan))
    ids, groups = [f"s{n:02}" for n in range(12)], ["AD", "MCI", "CN"] * 4
    table = pd.DataFrame({"id": ids, "dx": groups, SEX: [2] * 3 + [1] * 9})
    table.to_csv(folder / "participants.csv", index=False)
    return folder


def pool(tab, option, *groups):
    for group in groups:
        choose(tab, option, group)
        tab.keyboard.press("Escape")


def add_filter(tab, column, comparison, value):
    for box, choice in (("Keep only subjects whose", column), ("is", comparison)):
        tab.choose(tab.get_by_role("combobox", name=box, exact=True), name=choice, exact=True)
    tab.get_by_label("this value").fill(value)
    press(tab, "Add filter")


def test_pooling_and_filters_outlast_a_refresh_and_reopen_with_a_click(tab, new_tab, tmp_path):
    read_path(tab.open("Data"), three_groups(tmp_path / "ageing"))
    pool(tab, "positive", "AD", "MCI")
    choose(tab, "atlas", "AAL, all")
    assert "AD+MCI (n = 8) · CN (n = 4)\n116 regions" in in_use(tab)

    shutil.move(tmp_path / "ageing", tmp_path / "away")  # nothing is read again
    tab.reload()
    press(tab.settle(), "Filters, TR")
    add_filter(tab, SEX, "=", "male")
    assert f"No subject's {SEX} is male" in tab.text()
    assert tab.get_by_label("this value").input_value() == "male"
    tab.get_by_label("this value").fill("1")
    press(tab, "Add filter")
    assert "AD+MCI (n = 6) · CN (n = 3)" in in_use(tab) and "Left out: 3" in tab.text()

    shutil.move(tmp_path / "away", tmp_path / "ageing")
    tab.get_by_label("Regions to keep").fill("1-20")
    tab.keyboard.press("Enter")
    assert "20 regions" in in_use(tab.settle()) and "in the order of aal116" in tab.text()

    assert "ageing" not in new_tab(owner=False).open("Data").text()
    later = new_tab().open("Data")
    later.get_by_role("button", name="ageing").click()
    assert "AD+MCI (n = 6) · CN (n = 3)\n20 regions" in in_use(later.settle())
    press(later, "Forget these")
    assert not later.get_by_role("button", name="ageing").count()


def test_an_opened_study_can_be_changed_without_its_files(tab, tmp_path):
    cohort = load_cohort(three_groups(tmp_path / "ageing"), positive="AD,MCI", atlas="aal116")
    save_study(Study(cohort, PRESETS["paper"]), tmp_path / "ageing.study")
    shutil.rmtree(tmp_path / "ageing")
    press(tab.open("Data"), "Saved study")
    tab.locator("input[type=file]").set_input_files(tmp_path / "ageing.study")
    tab.get_by_text("Opened ageing").wait_for()
    press(tab.settle(), "Change the atlas, TR, groups or filters")
    choose(tab, "atlas", "AAL, keep the 90")
    choose(tab, "label", "dx")
    pool(tab, "positive", "MCI")
    pool(tab, "negative", "CN")
    tab.locator("[class*=st-key-answer_tr_] input").fill("2.5")
    tab.keyboard.press("Enter")
    add_filter(tab.settle(), SEX, "=", "1")
    assert "MCI (n = 3) · CN (n = 3)\n90 regions" in in_use(tab)
    assert "2.5" in tab.locator(".st-key-counts").inner_text() and "Left out: 6" in tab.text()


def test_conn_and_xcpd_folders(tab, tmp_path):
    write_conn_series(tmp_path / "conn")
    press(tab.open("Data"), "Upload a folder")
    upload(tab, tmp_path / "conn", ".st-key-data_folder", "several sets of regions")
    choose(tab, "columns", "atlas")
    choose(tab, "positive", "SCZ")
    assert "SCZ (n = 3) · NC (n = 3)\n4 regions" in in_use(tab) and "by row order" in tab.text()

    write_xcpd(tmp_path / "xcpd")
    read_path(tab, tmp_path / "xcpd")
    choose(tab, "pattern", "*_space-MNI_seg-Gordon_stat-mean_timeseries")
    choose(tab, "positive", "SCZ")
    assert "SCZ (n = 3) · NC (n = 3)\n7 regions" in in_use(tab)
    assert "0.8" in tab.locator(".st-key-counts").inner_text()
