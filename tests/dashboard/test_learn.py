import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest

import fusionlib as fl
from devtools.lesson import CONTROLS
from devtools.visitors import visitor
from fusionlib.dashboard.learn.tour import STEPS


def address(tab):
    return dict(parse_qsl(urlsplit(tab.url).query))


def figures(tab):
    return tab.locator(".js-plotly-plot").evaluate_all(
        "all => JSON.stringify(all.map(p => [p.data, p.layout.shapes]))"
    )


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()
    tab.settle()


def test_every_step_fits_the_screen_and_answers_its_controls(tab):
    tab.open("Learn")
    for step, (_, heading, _) in STEPS.items():
        assert heading in tab.get_by_role("heading").inner_text()
        assert (step == "9" or tab.locator(".katex").count()) and not tab.locator(".katex-error").count()
        for key, direction in CONTROLS[step].items():
            before = figures(tab)
            assert figures(tab.nudge(key, direction)) != before, key
        assert set(address(tab)) - {"step"} == set(CONTROLS[step])
        assert tab.get_by_test_id("stMain").evaluate("main => main.scrollHeight") <= 720, step
        if step != "10":
            press(tab, "Next")
    assert tab.get_by_role("button", name="Next", exact=True).is_disabled()


def test_a_copied_address_restores_the_state_and_holds_no_token(tab, new_tab):
    assert "workspace" in address(tab.open("Fusion"))
    tab.visit("Learn").get_by_test_id("stRadioOption").nth(5).click()
    tab.settle().slider("iteration").press("End")
    assert address(tab.settle())["iteration"] == "5"
    tab.locator(".st-key-seed input").press("ArrowUp")  # this seed stops after 4 iterations
    assert address(tab.settle())["iteration"] == "4"
    press(tab.nudge("iteration", -3).nudge("line", 5), "Next line")
    press(tab, "Next line")
    assert address(tab) == {"step": "5", "seed": "1", "iteration": "2", "line": "2"}
    student = new_tab(color_scheme="dark").open(f"Learn?{urlsplit(tab.url).query}")
    assert student.locator(".st-key-current_line").inner_text().startswith("2 · Weigh")
    assert figures(student) == figures(tab)


def test_no_equation_is_cut_off_on_a_small_projector(new_tab):
    tab = new_tab(viewport={"width": 1024, "height": 768}).open("Learn?step=6")
    panel, parts = tab.locator(".st-key-control").bounding_box(), tab.locator(".katex-html .base")
    assert parts.last.evaluate("part => part.getBoundingClientRect().right") < panel["x"] + panel["width"]


def test_the_simulator_asks_before_it_replaces_a_real_cohort(tab, tmp_path):
    demo = fl.simulate_cohort(small=True)
    fl.save_study(
        fl.Study(fl.Cohort.from_series(demo.series, demo.labels, name="Thesis")), tmp_path / "a.study"
    )
    tab.open("Export").locator("input[type=file]").set_input_files(tmp_path / "a.study")
    tab.get_by_text("Opened").wait_for()
    tab.visit("Learn").get_by_test_id("stRadioOption").nth(9).click()
    tab.settle().get_by_role("button", name="Use this cohort").click()
    press(tab, "Keep it")
    assert "Thesis" in tab.locator(".st-key-cohort_card").inner_text()
    tab.get_by_role("button", name="Use this cohort").click()
    tab.get_by_role("button", name="Replace it").click()
    tab.wait_for_url("**/Fusion*")
    assert "Your simulation" in tab.settle().locator(".st-key-cohort_card").inner_text()


def test_the_simulator_sends_its_cohort_on(tab):
    tab.open("Learn?step=9&people=40&patients=30&regions=12")
    tab.get_by_role("button", name="Use this cohort").click()
    tab.wait_for_url("**/Fusion*")
    assert (
        "Patients (n = 12) · Controls (n = 28)\n12 regions"
        in tab.settle().locator(".st-key-cohort_card").inner_text()
    )


@pytest.mark.parametrize("bad", ["", "-1", "nan", "1e99", "99999999999999999999", "two", "1,2"])
def test_a_bad_address_gives_the_defaults(server, bad):
    for step, sliders in CONTROLS.items():
        with visitor(server) as clean, visitor(server) as careless:
            clean.open("Learn", f"step={step}")
            careless.open("Learn", f"step={step}" + "".join(f"&{key}={bad}" for key in ("seed", *sliders)))
            assert [c.spec for c in careless.all("plotly_chart")] == [
                c.spec for c in clean.all("plotly_chart")
            ]
    with visitor(server) as careless:
        assert "[0 ·]" in careless.open("Learn", f"step={bad}").text()


def test_the_exercises_links_set_what_they_say(server):
    links = re.findall(r"`/Learn\?(.+?)`", (Path(__file__).parents[2] / "docs/teaching.md").read_text())
    assert len(links) == 5
    for link in links:
        values = dict(parse_qsl(link))
        with visitor(server) as student:
            assert f"[{values.pop('step')} ·]" in student.open("Learn", link).text()
            for key, value in values.items():
                assert list(student.widget(key).raw_value) == [value]
