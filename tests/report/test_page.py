"""The page in a real browser."""

import dataclasses
import io
import json

import pytest
from PIL import Image

from phrasecap_jax.errors import UserError
from phrasecap_jax.report.page import Card, Page, Source, Span, write_page

MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\"> $style &amp; \u2028=1+1"


def card(name, caption, phrases=(), **fields):
    return dataclasses.replace(Card(name, 0, caption, phrases, None, (), (), None, {}), **fields)


def page(cards, **fields):
    unset = {"title": "Captions", "notes": [], "failures": [], "scores": {}, "intervals": {}, "curves": {}}
    return Page(cards=cards, **unset | fields)


def numbered(count):
    """Confidence and CIDEr run through every value once, in two orders unlike the names'."""
    return [
        card(
            f"{n}.jpg",
            ["A man runs", "A woman in the snow", "A café's red ball"][n % 3],
            confidence=(n * 7 % count) / count,
            cider=(n * 11 % count) / 100,
            references=[f"reference{n % 2}"],
        )
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("selenium")
    from experiments.browser import start_browser

    try:
        started = start_browser()
    except FileNotFoundError as error:
        pytest.skip(str(error))
    with started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. Afterwards the browser must have logged no error and asked for nothing else."""
    path = tmp_path / "page.html"

    def show(content):
        Image.new("RGB", (30, 20), "red").save(picture := io.BytesIO(), "JPEG")
        write_page(path, content, [picture.getvalue()])
        browser.get_log("performance")
        browser.get(path.as_uri())

    yield show
    assert browser.get_log("browser") == []
    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    asked = {e["params"]["request"]["url"] for e in events if e["method"] == "Network.requestWillBeSent"}
    assert {url for url in asked if not url.startswith("data:")} == {path.as_uri()}


def each(browser, selector, value="node.textContent"):
    return browser.execute_script(
        f"return [...document.querySelectorAll(arguments[0])].map(node => {value})", selector
    )


def choose(browser, menu, label):
    from selenium.webdriver.support.select import Select

    Select(browser.find_element("id", menu)).select_by_visible_text(label)


def open_details(browser):
    browser.execute_async_script(
        "const details = document.querySelector('.card details');"
        "details.addEventListener('toggle', arguments[0]); details.open = true;"
    )


def test_markup_stays_text_wherever_it_stands(browser, show):
    phrases = [Span(0, len(MARKUP), 1.0, [Source(MARKUP, None), Source(MARKUP, 0)])]
    texts = {"alternatives": [MARKUP], "references": [MARKUP], "predicted": {"NP": [MARKUP]}, "cider": 1.0}
    summary = {"notes": [MARKUP], "failures": [(MARKUP, MARKUP)], "curves": {MARKUP: [(1, 2.0), (2, 1.0)]}}
    show(page([card(MARKUP, MARKUP, phrases, **texts)], title=MARKUP, **summary))
    open_details(browser)
    places = (
        "h1, #notes, figcaption, .caption, .name, .references, .alternatives, .phrase mark, .support span"
    )
    assert each(browser, places) == [MARKUP] * 9
    assert each(browser, "#failures li, .predicted") == [f"{MARKUP}: {MARKUP}", f"NP {MARKUP}"]
    assert each(browser, "img", "[node.alt, node.naturalWidth]") == [[MARKUP, 30]] * 2


def test_the_policy_stops_a_picture_that_is_not_in_the_page(browser, show, tmp_path):
    Image.new("RGB", (2, 2)).save(tmp_path / "beside.png")
    show(page([]))
    outcome = browser.execute_async_script(
        "const image = new Image(); image.onload = image.onerror = (event) => arguments[0](event.type);"
        "image.src = 'beside.png';"
    )
    assert outcome == "error"
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]
    browser.get_log("performance")
    browser.refresh()


def test_phrases_are_shaded_by_rank_and_overlaps_take_the_mean(browser, show):
    phrases = [Span(2, 5, 9.0, []), Span(2, 10, -3.0, []), Span(11, 15, 0.5, [])]
    show(page([card("a.jpg", "🐕 dog runs fast", phrases)]))
    marks = each(browser, ".caption mark", "[node.textContent, node.style.getPropertyValue('--shade')]")
    assert marks == [["dog", "0.5"], [" runs", "0"], ["fast", "0.5"]]
    colours = each(browser, ".caption mark", "getComputedStyle(node).backgroundColor")
    assert colours[0] == colours[2] != colours[1]


def test_sorting_and_the_best_and_worst_agree_with_python(browser, show):
    show(page(cards := numbered(150)))
    for order, key in {
        "Lowest CIDEr": lambda card: card.cider,
        "Most confident": lambda card: -card.confidence,
        "Caption": lambda card: card.caption,
        "File name": lambda card: int(card.name.removesuffix(".jpg")),
    }.items():
        choose(browser, "order", order)
        assert each(browser, "#cards .name") == [card.name for card in sorted(cards, key=key)[:60]]
    by_cider = [card.name for card in sorted(cards, key=lambda card: card.cider)]
    assert each(browser, "#extremes .name") == by_cider[:-4:-1] + by_cider[:3]


def test_the_users_captions_are_marked_and_not_ranked(browser, show):
    cards = [card(f"{n}.jpg", "A dog", confidence=n / 16) for n in range(1, 15)]
    show(page([card("mine.jpg", "Rex", is_users=True), *cards]))
    assert each(browser, "#cards .facts b")[:3] == ["✓ Written or checked by you", "0.063", "0.125"]
    assert each(browser, "#extremes .name") == [f"{n}.jpg" for n in (14, 13, 12, 1, 2, 3)]
    for order in ("Least confident", "Most confident"):
        choose(browser, "order", order)
        assert each(browser, "#cards .name")[-1] == "mine.jpg"


def test_filters(browser, show):
    show(page(numbered(12)))
    box = browser.find_element("id", "filter")
    for field, query, wanted in [
        ("captions", "MAN", [0, 3, 6, 9]),
        ("captions", "cafe", [2, 5, 8, 11]),
        ("captions", '"ball red"', []),
        ("captions", '-"red ball" -sno (', [0, 3, 6, 9]),
        ("references", "reference1", [1, 3, 5, 7, 9, 11]),
        ("file names", "1.j", [1, 11]),
    ]:
        choose(browser, "field", field)
        box.clear()
        box.send_keys(query)
        assert each(browser, "#cards .name") == [f"{n}.jpg" for n in wanted]
    assert each(browser, "#count") == ["2 of 12 photos, mean CIDEr 0.060"]


def test_the_keyboard_turns_pages_and_opens_a_card(browser, show):
    from selenium.webdriver import ActionChains, Keys

    show(page([card(f"{n}.jpg", "A dog", alternatives=[f"other {n}"]) for n in range(130)]))
    assert each(browser, "#order option") == ["As listed", "Caption", "File name"]
    for _ in range(2):
        browser.find_element("id", "next").send_keys(Keys.ENTER)
    assert each(browser, "#cards .name") == [f"{n}.jpg" for n in range(120, 130)]
    assert each(browser, "nav button", "node.disabled") == [False, True]
    ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).pause(0.2).perform()
    assert each(browser, ".alternatives") == ["other 120"]


def test_it_fits_a_phone_and_follows_the_colour_scheme(browser, show):
    scores = {"scores": {"cider": 0.8412, "new": 0.95}, "intervals": {"cider": [0.8, 0.885]}}
    show(page([*numbered(20), card("x" * 200, "y" * 200, cider=0.0)], title="z" * 99, **scores))
    assert each(browser, "#scores dt + dd") == ["0.8410.800 to 0.885", "95%"]
    screen = {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    assert each(browser, "html", "node.scrollWidth - node.clientWidth") == [0]
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    reds = []
    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        reds += each(browser, "body", "parseInt(getComputedStyle(node).backgroundColor.slice(4))")
    assert reds[0] < 50 < 200 < reds[1]


@pytest.mark.parametrize("content", ["<!doctype html>\n<p>My own page", "", None])
def test_only_an_earlier_page_is_replaced(tmp_path, content):
    for title in ("first", "second"):
        write_page(tmp_path / "ours.html", page([], title=title), [])
    assert '"title":"second"' in (tmp_path / "ours.html").read_text(encoding="utf-8")
    path = tmp_path / "theirs.html"
    path.mkdir() if content is None else path.write_text(content)
    with pytest.raises(UserError, match=r"theirs\.html exists"):
        write_page(path, page([]), [])
    assert content is None or path.read_text() == content
