"""Hovering, clicking and zooming in the figures."""

import json

import numpy as np
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

import fusionlib as fl
from fusionlib.figures.glass import GlassLayout
from fusionlib.figures.links import Links

PLOT = ".st-key-figure_{} .js-plotly-plot"


def on_screen(tab, figure, x, y):
    return tab.locator(PLOT.format(figure)).evaluate(
        """(plot, [x, y]) => {
            const {xaxis, yaxis} = plot._fullLayout, box = plot.getBoundingClientRect();
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }""",
        [x, y],
    )


def click_and_wait(tab, point, text):
    tab.mouse.move(*point, steps=3)
    tab.wait_for_timeout(100)
    tab.mouse.click(*point)
    tab.get_by_text("Picked:").filter(has_text=text).wait_for()
    tab.settle()


def test_a_line_is_picked_anywhere_along_it_and_a_pick_is_cleared(tab):
    cohort = fl.demo_cohort()
    links = Links.from_table(cohort, fl.find_biomarkers(cohort, permutations=0).edges.head(20))
    strokes = GlassLayout(cohort.regions, np.unique(links.ends), links.diameters, links.ends).strokes
    tab.open("Biomarkers").locator(PLOT.format("edge_brain")).scroll_into_view_if_needed()

    def is_clear(point, edge):
        """Of nodes, and of other lines."""
        others = np.vstack([np.linspace(*line, 200) for other, line in strokes if other != edge])
        nodes = np.vstack([line for _, line in strokes])
        return (
            np.linalg.norm(others - point, axis=1).min() > 6
            and np.linalg.norm(nodes - point, axis=1).min() > 13
        )

    points = [(edge, a + share * (b - a)) for edge, (a, b) in strokes for share in (0.2, 0.35, 0.8)]
    points = [(edge, point) for edge, point in points if is_clear(point, edge)][::2]
    assert len(points) >= 10
    for edge, point in points:
        tab.mouse.move(*on_screen(tab, "edge_brain", *point))
        tab.locator(".hovertext", has_text=links.tooltips[edge]).wait_for()

    names = links.tooltips[edge].rpartition(":")[0]
    click_and_wait(tab, on_screen(tab, "edge_brain", *point), names)
    tab.get_by_role("button", name="Clear").first.click()
    assert "Picked:" not in tab.settle().text() and '"picked"' not in tab.figure("edge_brain")


def test_every_node_of_the_3d_brain_can_be_hovered_and_one_picked(tab):
    tab.open("Biomarkers").get_by_text("3-D", exact=True).click()
    element = tab.locator(".st-key-figure_edge_brain_3d iframe")
    element.scroll_into_view_if_needed()
    tooltip = element.content_frame.get_by_role("tooltip", include_hidden=True)
    tooltip.wait_for(state="attached")
    tab.settle()
    frame = element.element_handle().content_frame()
    frame.wait_for_function("onScreen([-50, 0, 0])[0] + 100 < onScreen([50, 0, 0])[0]")
    corner = np.array([element.bounding_box()[axis] for axis in "xy"])
    nodes = frame.evaluate("scene.nodes.map(node => [node.text, onScreen(node.points[0])])")
    middle = frame.evaluate("onScreen([0, 0, 0])[0]")
    for name, point in nodes:
        tab.mouse.move(*corner + point)
        assert tooltip.text_content() == name and (point[0] < middle) == name.startswith("Left")
    click_and_wait(tab, corner + point, name)
    # The same frame, which has kept its view, now shows the region's edges.
    frame.wait_for_function("plot.data.find(trace => trace.name === 'picked').x.length")


def test_zoom_outlasts_a_step_and_a_slider_and_a_double_click_only_zooms_out(tab):
    plot = tab.open("Fusion").locator(PLOT.format("subject_networks"))

    def shown():
        return plot.evaluate("plot => plot._fullLayout.xaxis3.range")

    whole = shown()
    tab.mouse.move(*on_screen(tab, "subject_networks", 5, 5))
    tab.mouse.down()
    tab.mouse.move(*on_screen(tab, "subject_networks", 40, 40), steps=5)
    tab.mouse.up()
    zoomed = shown()
    assert zoomed[1] < 45
    tab.settle().get_by_role("button", name="Step").first.click()
    tab.settle()
    assert np.allclose(shown(), zoomed, atol=0.1)
    tab.nudge("setting_alpha")
    assert np.allclose(shown(), zoomed, atol=0.1)

    tab.mouse.move(*on_screen(tab, "subject_networks", 30, 10), steps=3)
    tab.mouse.dblclick(*on_screen(tab, "subject_networks", 30, 10))
    tab.wait_for_timeout(500)
    assert "Picked:" not in tab.settle().text() and np.allclose(shown(), whole, atol=0.1)


def test_a_clicked_cell_is_marked_and_a_dropped_one_claims_no_correlation(tab):
    plot = tab.open("Fusion").locator(PLOT.format("subject_networks"))
    click_and_wait(tab, on_screen(tab, "subject_networks", 70, 10), "–")
    marks = plot.evaluate("plot => plot.layout.shapes.filter(shape => shape.name === 'picked')")
    corners = [
        [json.loads(f"[{pair}]") for pair in square.strip("M").split("L")]
        for square in marks[0]["path"].split("Z")[:2]
    ]
    assert len(marks) == 3 and sorted(np.mean(corners, axis=1).round().tolist()) == [[10, 70], [70, 10]]

    box = plot.locator(".nsewdrag").nth(1).bounding_box()
    tab.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + 0.3 * box["height"], steps=3)
    text = tab.locator(".hovertext", has_text="0.000").text_content()
    assert "dropped" in text and "Pearson r =" not in text


def test_quick_moves_of_a_slider_never_refer_to_the_browsers_cache(tab):
    """The page died when such a reference arrived after the browser had dropped its copy."""
    frames = []
    tab.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    tab.open("Biomarkers")
    for key in 10 * ["ArrowRight"] + 10 * ["ArrowLeft"]:
        tab.slider("top_edges").press(key, delay=60)
    assert "MISS" not in tab.settle().locator("body").inner_text()
    assert f"The top {tab.slider('top_edges').get_attribute('aria-valuetext')}, by" in tab.text()
    tab.nudge("top_edges", 1).nudge("top_edges", -1)
    kinds = {ForwardMsg.FromString(frame).WhichOneof("type") for frame in frames}
    assert "delta" in kinds and "ref_hash" not in kinds


def test_the_main_figure_is_saved_as_the_export_page_shows_it(tab, tmp_path):
    width = tab.open("Export").get_by_role("spinbutton", name="Width in mm")
    width.fill("120")
    width.press("Enter")
    svg = tab.settle().download("SVG", tmp_path).read_text("utf-8")
    assert f'width="{120 / 25.4 * 72:.2f}'[:-1] in svg and "(A) The top 20 edges" in tab.text()
    preview = tab.get_by_test_id("stImageContainer").locator("img")
    assert not preview.count()
    tab.get_by_text("Preview", exact=True).click()
    assert preview.bounding_box()["width"] == 4 * 120
