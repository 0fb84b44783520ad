"""Opens, zooms and clicks the timeline in headless Chromium."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import LIBRARY, WEFT, run, scenario, weft

MARKUP = "</script><script>window.broken = 1</script>"


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync",
                 "disable-background-networking", "disable-component-update",
                 "disable-dev-shm-usage", "host-resolver-rules=MAP * ~NOTFOUND", "window-size=1280,800"):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


def text(browser, name):
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
    return browser.find_element(By.ID, name).text


def click_event(browser, index):
    """Clicks where the page has drawn an event."""
    canvas = browser.find_element(By.ID, "canvas")
    x, y = browser.execute_script(f"return [xOf(times[{index}]), yOf(rowOf[owners[{index}]])]")
    actions = webdriver.ActionChains(browser)
    actions.w3c_actions.pointer_action.move_to_location(canvas.rect["x"] + x, canvas.rect["y"] + y).click()
    actions.perform()


def test_a_failure_can_be_zoomed_filtered_and_clicked(tmp_path, browser):
    path = scenario(tmp_path, f"""
name: "{MARKUP}"
nodes: 3
traffic: [fragment: {{from: [0, 2], to: 1, size: 20KiB, count: 5}}]
programs: [{{name: "<b>p</b>", run: [echo, "{MARKUP}"]}}]
faults: [corrupt: {{min_size: 8KiB, skip: 6}}]
""")
    replay = weft(tmp_path, "run", path, "--seed", 3, status=1).json["runs"][0]["failure"]["replay"]
    run(WEFT, "view", replay, "--html", "page.html", cwd=tmp_path)
    browser.get((tmp_path / "page.html").as_uri())

    assert text(browser, "title") == text(browser, "output") == MARKUP
    assert browser.execute_script("return window.broken") is None
    assert text(browser, "verdict") == "corruption"
    assert browser.find_elements(By.CSS_SELECTOR, "#choices button")

    click_event(browser, "arrows.at(-1).to")
    assert "device.deliver" in text(browser, "detail")
    whole = text(browser, "range")
    browser.find_element(By.ID, "zoom-in").click()
    assert text(browser, "range") != whole
    browser.find_element(By.NAME, "device").click()
    click_event(browser, "arrows.at(-1).to")
    assert "device." not in text(browser, "detail")
    browser.find_element(By.ID, "filter").send_keys("rank 0, rank 2")
    assert text(browser, "range").endswith(" 2 lanes")
    assert not [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]


def test_a_deadlock_ends_the_page_and_ranks_come_first(tmp_path, browser):
    path = scenario(tmp_path, (LIBRARY / "expect" / "never-sent.yaml").read_text().split("expect:")[0])
    (result,) = weft(tmp_path, "run", path, status=1).json["runs"]
    run(WEFT, "view", path, cwd=tmp_path)
    browser.get((tmp_path / "scenario.html").as_uri())
    assert text(browser, "verdict") == "deadlock"
    assert browser.execute_script("return view.to") == pytest.approx(result["virtual_time_ns"], rel=0.05)
    assert browser.execute_script("return lanes.map((lane) => run.actors[lane].name)")[:2] == ["rank 0", "rank 1"]
    assert "opener='proxy n1'" in browser.execute_script("return [...times.keys()].slice(0, count).map(describeEvent).join()")


def test_transfers_that_share_a_link_keep_it_busy_throughout(tmp_path, browser):
    run(WEFT, "view", scenario(tmp_path, "nodes: 3\ntraffic: [fragment: {from: [0, 1], to: 2, size: 4MiB}]"), cwd=tmp_path)
    browser.get((tmp_path / "scenario.html").as_uri())
    spans = browser.execute_script("return arrows.filter((arrow) => arrow.bytes > 1e6).map((arrow) => arrow.busy[1])")
    busy_ns = max(span[2] for span in spans) - min(span[1] for span in spans)
    assert busy_ns == pytest.approx(2 * (4 << 20) * 8 / 100, rel=0.03)


def test_a_million_events_draw_a_bounded_number_of_marks(tmp_path, browser):
    path = scenario(tmp_path, "traffic: [fragment: {from: 0, to: 1, size: 8B, count: 150000}]")
    run(WEFT, "view", path, cwd=tmp_path)
    browser.get((tmp_path / "scenario.html").as_uri())
    assert browser.execute_script("return count") > 1_000_000
    marks = browser.execute_script("""
        let marks = 0;
        Path2D.prototype.rect = pen.lineTo = () => marks++;
        draw();
        return marks""")
    assert 0 < marks < 20_000
    click_event(browser, "count >> 1")
    assert "rank" in text(browser, "detail")
