"""The Regions page in Chromium."""


def test_a_region_is_named_on_hover_and_picked_by_a_click(tab):
    tab.open("Regions")
    box = tab.locator(".st-key-figure_region_slices .scatterlayer .point").last.bounding_box()
    tab.mouse.move(box["x"] - 5, box["y"])
    tab.mouse.move(box["x"] + 2, box["y"] + 2)
    full_name = tab.locator(".hovertext .line").first.text_content()
    assert full_name.startswith(("Left ", "Right "))
    tab.mouse.down()
    tab.mouse.up()
    tab.get_by_text("tested edges").wait_for()
    assert tab.settle().locator("strong", has_text=full_name).count() == 1
