"""Each view, driven in a real browser."""

import base64
import csv
import io
import shlex

import numpy as np
import pytest
from PIL import Image

import imgquant as iq
from imgquant.gui import teaching


def settle(page):
    page.wait_for_selector("#stage[aria-busy=false]")


def pick(page, name):
    page.get_by_role("radio", name=name, exact=True).check()
    settle(page)


def save(page, kind):
    """Returns the command that is shown."""
    settle(page)
    assert page.is_hidden("#notice"), page.inner_text("#notice")
    page.select_option("#kind", kind)
    page.click("#save")
    page.wait_for_selector("#save:enabled")
    assert page.inner_text("#failures") == ""
    return page.text_content("#command")


def photo_box(page):
    """The left, top, width and height on the stage of what is in sight of the photo."""
    return page.evaluate(
        """["left", "top", "width", "height"].map(
            (name) => parseFloat(stage.style.getPropertyValue(`--${name}`)))"""
    )


def on_canvas(page):
    settle(page)
    left, top, width, height = photo_box(page)
    encoded = page.evaluate("canvas.toDataURL()").partition(",")[2]
    whole = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))))
    return whole[top : top + height, left : left + width, :3]


def drag(page, *places):
    """Through places that are given as shares of the photo's width and height."""
    (left, top, width, height), stage = photo_box(page), page.locator("#stage").bounding_box()
    for index, (across, down) in enumerate(places):
        page.mouse.move(stage["x"] + left + across * width, stage["y"] + top + down * height)
        if index == 0:
            page.mouse.down()
    page.mouse.up()
    settle(page)


def drop(page, name, data):
    page.evaluate(
        """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
            dispatchEvent(new DragEvent("drop", {dataTransfer}));
        }""",
        [name, list(data)],
    )


def test_segment_shows_and_saves_what_its_command_gives(visit, folder, photo, check_command):
    page = visit(folder)
    page.get_by_role("slider", name="Colours (K)").press("ArrowLeft")
    page.select_option("#space", "oklab")
    pick(page, "Result")
    page.click("#zoom-real")
    expected = iq.segment(photo, 5, space="oklab")
    assert np.array_equal(on_canvas(page), expected.image)
    assert page.locator(".swatch b").all_inner_texts() == [f"{s:.1%}" for s in expected.shares]

    page.locator(".swatch").nth(2).click()
    assert np.array_equal((on_canvas(page) == photo).all(axis=2), expected.mask(3))

    page.get_by_role("button", name=f"Pin {expected.hex[1]}").click()
    page.get_by_role("button", name=f"Ignore {expected.hex[4]}").click()
    command = save(page, "labels")
    options = f"-k 5 --space oklab --pin '{expected.hex[1]}' --ignore '{expected.hex[4]}'"
    assert f"{shlex.quote(str(folder / 'cat.png'))} {options} --tolerance 32 " in command
    with page.expect_download() as download:
        page.get_by_role("link", name="cat.k5.labels.png").click()
    saved = folder / "imgquant-results/cat.k5.labels.png"
    assert download.value.path().read_bytes() == saved.read_bytes()
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == command
    check_command(command)


def test_regions_ask_before_they_replace(visit, folder, check_command):
    page = visit(folder)
    pick(page, "Regions")
    save(page, "picture")
    first = (file := folder / "imgquant-results/cat.regions.png").read_bytes()
    page.get_by_role("slider", name="Regions").fill("37")
    settle(page)
    assert page.locator(".swatch").count() == 37

    page.click("#save")
    page.get_by_role("button", name="Cancel").click()
    assert file.read_bytes() == first
    page.click("#save")
    page.get_by_role("button", name="Replace").click()
    page.wait_for_selector("#downloads a")
    assert file.read_bytes() != first
    check_command(page.text_content("#command"))


def test_teach_from_strokes_to_tables(visit, folder, check_command):
    page = visit(folder, "teach")
    page.get_by_label("Name of class 1").fill("<b>fur</b>")
    drag(page, (0.1, 0.1), (0.1, 0.8))
    page.get_by_label("Paint class 2").check()
    drag(page, (0.36, 0.38), (0.4, 0.38))
    examples = (file := folder / "cat.examples.png").read_bytes()
    marks = np.asarray(Image.open(file))
    assert (marks[50, 15], marks[38, 57], marks[90, 140]) == (1, 2, 0)

    pick(page, "Eraser")
    drag(page, (0.1, 0.4), (0.1, 0.6))
    assert np.asarray(Image.open(file))[50, 15] == 0
    page.keyboard.press("Control+z")
    settle(page)
    assert file.read_bytes() == examples

    page.get_by_role("option", name="cup.png").click()
    page.get_by_label("Paint class 2").check()
    settle(page)
    drag(page, (0.45, 0.35), (0.5, 0.35))
    page.get_by_label("Draw along a ruler").click()
    drag(page, (0.1, 0.5), (0.1 + 100 / 150, 0.5))
    page.get_by_label("Length", exact=True).fill("50")
    page.keyboard.press("Enter")
    page.wait_for_selector("#classes small:has-text('mm²')")
    assert float(page.input_value("#scale").removesuffix("mm")) == pytest.approx(0.5, rel=0.01)

    scale, page = page.input_value("#scale"), visit(folder, "teach")  # As after a restart.
    assert page.input_value("#scale") == scale
    assert page.get_by_label("Name of class 1").input_value() == "<b>fur</b>"
    page.get_by_role("slider", name="Absorb specks").fill("3")
    command = save(page, "folder")
    assert "--min-size 25" in command
    with (folder / "imgquant-results/areas.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert [(row["name"], row["unit"]) for row in rows] == 2 * [
        ("<b>fur</b>", "mm"),
        ("class 2", "mm"),
    ]
    shares = [f"{float(row['share']):.1%}" for row in rows[:2]]
    assert page.locator("#classes b").all_inner_texts() == shares
    check_command(command)


def test_a_preview_says_so_until_it_is_measured(visit, folder, monkeypatch):
    monkeypatch.setattr(teaching, "AT_ONCE_PIXELS", 0)
    monkeypatch.setattr(teaching, "SAMPLES", teaching.SAMPLES | {"quick": 1000, "fine": 4000})
    page = visit(folder, "teach")
    page.locator("#canvas").press("Enter")  # A dab from the keyboard.
    page.get_by_label("Paint class 2").check()
    with page.expect_request(lambda request: '"fine"' in (request.post_data or "")):
        drag(page, (0.1, 0.1), (0.1, 0.8))
    assert "Preview" in page.inner_text("#status")
    assert page.locator("#classes b").all_inner_texts() == ["", ""]
    page.get_by_role("button", name="Measure at full size").click()
    settle(page)
    shares = iq.classify(folder / "cat.png", iq.learn([folder / "cat.png"])).shares
    assert page.locator("#classes b").all_inner_texts() == [f"{share:.1%}" for share in shares]
    assert page.is_hidden("#status")


@pytest.mark.parametrize(
    ("method", "name"), [("Codebook", "cat.ivq"), ("Quality", "cat.ivq"), ("Small PNG", "cat.png")]
)
def test_compress_counts_and_shows_the_file(visit, folder, check_command, method, name):
    page = visit(folder, "compress")
    pick(page, method)
    before = page.inner_text("#bytes")
    page.locator("#compress [type=range]:visible").first.press("PageDown")
    command = save(page, "file")
    data = (folder / "imgquant-results" / name).read_bytes()
    assert page.inner_text("#bytes") == f"{len(data):,}" != before
    assert page.inner_text("#bpp") == f"{8 * len(data) / (100 * 151):.3f}"
    assert page.is_visible("#tiles") == (method == "Codebook")
    pick(page, "Result")
    page.click("#zoom-real")
    decoded = iq.decompress(data) if name == "cat.ivq" else iq.read_image(data)
    assert np.array_equal(on_canvas(page), decoded)
    check_command(command)


def test_a_large_photo_zooms_to_real_pixels_and_wipes(visit, tmp_path, rng):
    large = rng.integers(0, 256, (1400, 2000), np.uint8)
    Image.fromarray(large).save(tmp_path / "large.png", compress_level=0)
    page = visit(tmp_path / "large.png")
    page.locator("#canvas").press("1")
    page.get_by_role("slider", name="Wipe").press("ArrowRight")
    shown = on_canvas(page)[..., 0]
    height, width = shown.shape
    top, left = 700 - height // 2 + 20, 1000 - width // 2
    sight, wipe = np.s_[top : top + height, left : left + width], round(0.55 * width)
    assert np.array_equal(shown[:, :wipe], large[sight][:, :wipe])
    assert np.array_equal(shown[:, wipe:], iq.segment(large, 6).image[sight][:, wipe:])


def test_a_late_reply_is_not_shown_and_passed_settings_are_not_asked_for(visit, folder):
    page, held = visit(folder), []
    page.route("**/views/segment", lambda route: held.append(route))
    for k in "7", "8", "9":
        page.get_by_role("slider", name="Colours (K)").fill(k)
    assert page.is_disabled("#save")
    page.wait_for_selector("#status:has-text('Working')")
    assert [route.request.post_data_json["settings"]["count"] for route in held] == [7]

    page.get_by_role("option", name="cup.png").click()
    while len(held) < 2:
        page.wait_for_timeout(10)
    held[1].continue_()
    settle(page)
    held[0].continue_()
    page.wait_for_timeout(200)
    assert page.locator(".swatch code").all_inner_texts() == iq.segment(folder / "cup.png", 9).hex


def test_empty_and_failed_states_and_dropping(visit, folder):
    (empty := folder / "empty").mkdir()
    page = visit(empty)
    assert "No photos" in page.inner_text("#notice")
    drop(page, "<img src=x>.png", b"nonsense")
    assert page.inner_text("#toasts p") == "<img src=x>.png: not an image in a supported format"
    drop(page, "cup.png", (folder / "cup.png").read_bytes())
    page.wait_for_selector(".swatch")
    assert [path.name for path in (empty / "imgquant-dropped").iterdir()] == ["cup.png"]

    (folder / "<i>bad.png").write_bytes(b"")
    page = visit(folder)
    assert page.inner_text("#photo-name") == "<i>bad.png"
    assert "The file is empty" in page.inner_text("#notice")
    page.get_by_role("listbox").press("ArrowDown")
    page.wait_for_selector(".swatch")
    assert page.is_hidden("#notice")


def test_only_the_photos_in_sight_are_in_the_page(visit, folder):
    for number in range(5000):
        (folder / f"copy{number}.jpg").hardlink_to(folder / "cat.png")
    page = visit(folder)
    page.get_by_role("listbox").press("End")
    settle(page)
    assert page.inner_text("#photo-name") == "cup.png"
    assert page.locator("#strip [role=option]").count() < 12
