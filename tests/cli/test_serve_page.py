"""The page of `philomark serve`, in a real browser."""

import codecs
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait
from tests.support.browser import start_browser
from tests.support.servers import PATIENCE, TOKEN, servers

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
TOKENIZER = ROOT / "examples/ngram/tokenizer.json"
CONFIG = f"key: 42\ntokenizer: {json.dumps(str(TOKENIZER))}\n"
DETECTED, NOT_DETECTED = "Watermark detected", "No watermark detected"
NOT_CHECKED = "The text was not checked"
# Its lengths in bytes, in characters and in units of UTF-16 all differ.
WIDE = "会議の記録 \U0001f331\U0001f469\u200d\U0001f52c café, \ufeffПривет <b>&amp;</b>\n"
HUMAN = (
    "We met on Tuesday in the library annex, because the hall's boiler had failed again. The "
    "treasurer reported a small surplus from the autumn plant sale, and nobody objected to "
    "spending it on a new wheelbarrow. The question of the compost bins was put off until May.\n"
)


class Page:
    """The page as a user meets it: controls go by their labels."""

    def __init__(self, browser):
        self.browser = browser

    def open(self, server, host="127.0.0.1", path="/"):
        self.browser.get(f"http://{host}:{server.port}{path}")

    def run(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def devtools(self, command, **arguments):
        return self.browser.execute_cdp_cmd(command, arguments)

    def resize(self, width, height):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.devtools("Emulation.setDeviceMetricsOverride", **screen)

    def wait(self, condition):
        return WebDriverWait(self.browser, PATIENCE, 0.02).until(lambda _: condition())

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def words(self, selector="main"):
        """What is on show."""
        return self.browser.find_element(By.CSS_SELECTOR, selector).text

    def control(self, label):
        path = f"//button[.='{label}'] | //*[@id=//label[.='{label}']/@for]"
        return self.browser.find_element(By.XPATH, path)

    def value(self, label):
        return self.control(label).get_property("value")

    def focused(self):
        return self.browser.switch_to.active_element.accessible_name

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def paste(self, text):
        self.run("arguments[0].focus(); arguments[0].select()", self.control("Text"))
        self.devtools("Input.insertText", text=text)

    def drop(self, *paths):
        self.control("Clear").click()
        data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
        for step in ["dragEnter", "dragOver", "drop"]:
            self.devtools("Input.dispatchDragEvent", type=step, x=200, y=200, data=data)
        return self.outcome()

    def outcome(self):
        """Waits for a verdict or a problem to be announced, and returns its first words."""
        announced = "[role=status] h2, [role=alert] h2, p[role=alert]:not(:empty)"
        (heading,) = self.wait(lambda: self.texts(announced))
        return heading

    def check(self, text):
        self.paste(text)
        self.control("Check the text").click()
        return self.outcome()

    def save(self, label, path):
        """Presses a button, which must download a file of that name."""
        self.devtools(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(path.parent)
        )
        self.control(label).send_keys(Keys.ENTER)
        self.wait(lambda: path.exists() and path.stat().st_size > 0)
        return path


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        proxy, (_, prefix, path) = self.server, self.path.partition("/tools/mark")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append((self.command, self.path, self.headers))
        if not prefix or proxy.is_broken:
            self.send_error(502)
            return
        if body:
            proxy.gate.wait(PATIENCE)
        status, headers, reply = proxy.target.request(self.command, path or "/", body, self.headers)
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    do_GET = do_POST = relay


class Proxy(ThreadingHTTPServer):
    """Puts a server under /tools/mark. Texts wait while `gate` is shut."""

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Relay)
        self.target, self.port = target, self.server_port
        self.requests, self.is_broken, self.gate = [], False, threading.Event()
        self.gate.set()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_browser(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def page(browser):
    """A fault in a script, or a breach of the content security policy, fails the test."""
    page = Page(browser)
    page.resize(1000, 800)
    yield page
    browser.get("about:blank")
    errors = [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"]
    assert [entry for entry in errors if entry["source"] != "network"] == []


@pytest.fixture
def serve(bin_dir, tmp_path):
    (tmp_path / "philomark.yaml").write_text(CONFIG)
    (tmp_path / "token").write_text(TOKEN)
    with servers(bin_dir, tmp_path) as start:
        yield start


@pytest.fixture
def proxy(serve):
    with Proxy(serve()) as started:
        threading.Thread(target=started.serve_forever, args=[0.02]).start()
        yield started
        started.gate.set()
        started.shutdown()


@pytest.fixture(scope="module")
def marked(bin_dir, tmp_path_factory):
    """Two texts from the n-gram example."""
    config = tmp_path_factory.mktemp("config") / "philomark.yaml"
    config.write_text(CONFIG)
    corpus = subprocess.check_output([ROOT / "examples/ngram/corpus.sh"], text=True)
    command = [bin_dir / "philomark-ngram", config, TOKENIZER, "marked"]
    return [
        subprocess.check_output([*command, prompt], input=corpus, text=True)
        for prompt in ["It is better to", "A scientist is a man who"]
    ]


@pytest.fixture
def mixed(marked):
    return WIDE * 3 + marked[0] + WIDE + HUMAN * 8 + str(list(range(200))) + marked[1] + WIDE


def passages(text, result):
    return [text.encode()[s["byte_start"] : s["byte_end"]].decode() for s in result["spans"]]


def test_the_commands_passages_are_highlighted(page, serve, philomark, mixed):
    page.open(serve())
    (result,) = philomark("detect", "--spans", stdin=json.dumps({"text": mixed})).results
    assert page.check(mixed) == DETECTED
    assert page.texts("mark") == passages(mixed, result)
    assert page.texts(".passages") == [mixed]
    assert page.texts(".passages *") == page.texts("mark"), "the text's markup stays text"
    assert "one unmarked text in a billion" in page.words()

    mantissa, exponent = page.texts(".p-value")[0].split(" × 10−")
    assert float(f"{mantissa}e-{exponent}") == pytest.approx(result["p_value"], rel=0.05, abs=0)

    last_is_in_view = """const box = document.querySelector(".passages");
        const top = box.lastElementChild.offsetTop - box.scrollTop;
        return top >= 0 && top < box.clientHeight"""
    assert "Passage 1 of 2" in page.words() and not page.run(last_is_in_view)
    page.control("Show the next passage").click()
    assert "Passage 2 of 2" in page.words() and page.run(last_is_in_view)


def test_the_other_verdicts_claim_nothing(page, serve):
    page.open(serve(), "localhost")
    assert page.check(HUMAN) == NOT_DETECTED
    assert "does not mean that a person wrote" in page.words()
    assert page.texts("mark") == []
    assert "Save the receipt" not in page.words()
    assert page.check("Yes.") == "Too short to judge"
    assert "says nothing about who or what wrote" in page.words()
    assert page.check(" \n") == NOT_CHECKED
    assert page.focused() == "Text"
    assert "Access token" not in page.words()


def test_weak_evidence_comes_with_a_caution(page, serve, marked):
    server = serve()
    starts = [marked[0][:size] for size in range(1, 300)]
    results = server.ask(starts, path="/detect?spans=true")[1]
    weak = next(text for text, r in zip(starts, results, strict=True) if 1e-4 < r["p_value"] < 1e-2)
    page.open(server)
    assert page.check(weak) == DETECTED
    assert "may well be chance" in page.words()
    odds = int(page.words().split("one unmarked text in ")[1].split()[0].replace(",", ""))
    assert 0.5 < odds * results[starts.index(weak)]["p_value"] <= 1


def test_half_of_a_surrogate_pair_moves_no_highlight(page, serve, marked):
    server = serve()
    page.open(server)
    page.run(
        r"arguments[0].value = '\ud83d a \udc00 ' + arguments[1]", page.control("Text"), marked[0]
    )
    page.control("Check the text").click()
    assert page.outcome() == DETECTED
    mended = f"\ufffd a \ufffd {marked[0]}"
    result = server.ask({"text": mended}, path="/detect?spans=true")[1]
    assert page.texts("mark") == passages(mended, result)
    assert "Broken characters" in page.words()


def test_a_repaired_text_is_shown_as_it_was_given(page, serve, marked):
    damaged = marked[0].replace(" ", "\u00a0")
    page.open(serve("--repair"))
    assert page.check(damaged) == DETECTED
    assert page.texts(".passages") == [damaged]
    assert "damage of copying" in page.words()


def stored_forms(text):
    """The ways in which editors save one text."""
    windows = text.replace("\n", "\r\n")
    return {
        "plain": text.encode(),
        "notepad": codecs.BOM_UTF8 + windows.encode(),
        "little": codecs.BOM_UTF16_LE + windows.encode("utf-16-le"),
        "big": codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        "mac": text.replace("\n", "\r").encode(),
        "stray": ("a\rb\r\r\n" + text).encode(),
    }


def test_a_file_is_read_as_the_command_reads_it(page, serve, philomark, tmp_path, mixed):
    page.open(serve())
    for name, contents in stored_forms(mixed).items():
        path = tmp_path / f"{name}.txt"
        path.write_bytes(contents)
        (result,) = philomark("detect", "--spans", path).results
        assert page.drop(path) == DETECTED
        (text,) = page.texts(".passages")
        assert text == ("a\rb\r\n" if name == "stray" else "") + mixed
        assert page.texts("mark") == passages(text, result)
        assert page.texts(".tokens") == [
            f"{result['num_scored_tokens']:,} of {result['num_tokens']:,}"
        ]
        assert f"Read from “{path.name}”" in page.words()


def test_a_file_can_be_chosen_twice(page, serve, tmp_path):
    page.open(serve())
    path = tmp_path / "minutes"
    for text in [HUMAN, HUMAN.upper()]:
        path.write_text(text)
        page.control("Clear").click()
        page.browser.find_element(By.CSS_SELECTOR, "[type=file]").send_keys(str(path))
        assert (page.outcome(), page.value("Text")) == (NOT_DETECTED, text)


def test_a_file_too_long_for_the_box_is_checked_whole(page, serve, tmp_path, marked):
    page.open(serve())
    book = HUMAN * 1000 + marked[0]
    (tmp_path / "book.txt").write_text(book)
    assert (page.drop(tmp_path / "book.txt"), page.value("Text")) == (DETECTED, "")
    assert "too long to show" in page.control("Text").get_property("placeholder")
    page.control("Check the text").click()
    assert (page.outcome(), page.texts(".passages")) == (DETECTED, [book])


def test_other_files_are_refused_by_name(page, serve, tmp_path):
    page.open(serve("--max-body", "1K"))
    for name, contents, cause in [
        ("renamed.txt", b"%PDF-1.4\nnothing but ASCII", "is a PDF file"),
        ("letter.docx", b"PK\x03\x04\0\0", "is a word processor’s document"),
        ("letter", b"{\\rtf1 words}", "is a word processor’s document"),
        ("saved.HTML", b"<p>words", "is a web page"),
        ("reply.eml", b"Subject: words", "is mail"),
        ("answers.jsonl", b'{"text": "words"}', "is a table or a log"),
        ("latin.txt", "café au lait".encode("latin-1"), "is not plain text"),
        ("no-mark.txt", "words".encode("utf-16-le"), "is not plain text"),
        ("wide.txt", "words".encode("utf-32"), "is not plain text"),
        ("cut.txt", "words".encode("utf-16")[:-1], "is not plain text"),
        ("<i>empty.txt", b"", "holds no text"),
        ("long.txt", b"words " * 200, "is larger than this server accepts"),
    ]:
        (tmp_path / name).write_bytes(contents)
        assert (page.drop(tmp_path / name), page.value("Text")) == (NOT_CHECKED, ""), name
        assert f"“{name}” {cause}" in page.words()
    assert page.drop(tmp_path / "latin.txt", tmp_path / "cut.txt") == NOT_CHECKED
    assert "one file at a time" in page.words()
    (tmp_path / "folder").mkdir()
    assert page.drop(tmp_path / "folder") == NOT_CHECKED
    assert "“folder”" in page.words()


def test_a_files_receipt_is_for_that_file(page, serve, philomark, tmp_path, mixed):
    philomark("keygen", "--signing", "key")
    page.open(serve("--sign", "key"))
    for name, contents in stored_forms(mixed).items():
        path = tmp_path / f"{name}.txt"
        path.write_bytes(contents)
        assert page.drop(path) == DETECTED
        assert "Save the text" not in page.words()
        receipt = page.save("Save the receipt", tmp_path / f"{name}.receipt.jwt")
        assert re.fullmatch(r"[\w-]+\.[\w-]+\.[\w-]+", receipt.read_text())
        philomark("verify", "--key", "key.pub", "--text", path, receipt)
    philomark("verify", "--key", "key.pub", "--text", "stray.txt", "plain.receipt.jwt", status=1)
    page.control("Text").send_keys("!")
    assert "Save the receipt" not in page.words()


@pytest.mark.parametrize("options", [[], ["--verdicts-only"]])
def test_a_pasted_text_is_saved_with_its_receipt(page, serve, philomark, tmp_path, options):
    philomark("keygen", "--signing", "key")
    page.open(serve("--sign", "key", *options))
    assert page.check("\ufeff" + HUMAN + WIDE.replace("\n", "\r\n ")) == NOT_DETECTED
    receipt = page.save("Save the receipt", tmp_path / "receipt.jwt")
    text = page.save("Save the text", tmp_path / "text.txt")
    (claims,) = philomark("verify", "--key", "key.pub", "--text", text, receipt).results
    assert claims["verdict"] == "not_detected"


def test_an_edit_takes_the_result_away(page, serve, tmp_path, marked):
    page.open(serve())
    (tmp_path / "essay.txt").write_text(marked[0])
    assert page.drop(tmp_path / "essay.txt") == DETECTED
    page.control("Text").send_keys("!")
    assert page.texts("h2, mark, details") == []
    assert "The text has changed" in page.words("[role=status]")
    assert page.check(HUMAN) == NOT_DETECTED
    assert "essay.txt" not in page.words()


def test_a_late_reply_is_dropped(page, proxy, marked):
    page.open(proxy, path="/tools/mark/")
    page.run("""const send = fetch;
        window.fetch = (...request) => window.reply = send(...request)""")
    proxy.gate.clear()
    page.paste(marked[0])
    page.control("Check the text").click()
    page.wait(lambda: proxy.requests[-1][0] == "POST")
    assert page.words("[role=status]") == "Checking…"
    page.paste(HUMAN)
    proxy.gate.set()
    assert page.run("return reply.then(() => 'answered', error => error.name)") == "AbortError"
    assert page.texts("h2, mark") == []


@pytest.mark.parametrize("path", ["/tools/mark/", "/tools/mark"])
def test_behind_a_proxy(page, proxy, path):
    page.open(proxy, path=path)
    assert page.check(HUMAN) == NOT_DETECTED
    asked = [(method, target) for method, target, _ in proxy.requests]
    assert asked == [("GET", path), ("POST", "/tools/mark/detect?spans=true")]
    assert "Referer" not in proxy.requests[1][2]
    proxy.is_broken = True
    assert page.check(HUMAN) == NOT_CHECKED
    assert "502" in page.words()


def test_the_token_is_asked_for_and_never_kept(page, serve, marked):
    server = serve("--token-file", "token")
    page.open(server, "detector.test")
    assert "Access token" in page.words()
    assert "Enter the access token" in page.check(marked[0])
    for wrong in [TOKEN + "x", "пароль"]:
        assert page.focused() == "Access token"
        page.press(wrong, Keys.ENTER)
        assert "not this server’s access token" in page.outcome()
        page.control("Access token").clear()
        page.control("Access token").click()
    page.press(f" {TOKEN} ", Keys.ENTER)
    assert page.outcome() == DETECTED

    assert page.browser.current_url == f"http://detector.test:{server.port}/"
    assert page.run("return [localStorage.length, sessionStorage.length]") == [0, 0]
    assert page.browser.get_cookies() == []
    for label in ["Access token", "Text"]:
        field = page.control(label)
        assert (field.get_property("autocomplete"), field.get_property("spellcheck")) == (
            "off",
            False,
        )
    page.open(server, "localhost")
    page.browser.back()
    assert [page.value("Access token"), page.value("Text"), page.texts("h2")] == ["", "", []]


def test_verdicts_only(page, serve, marked):
    page.open(serve("--verdicts-only", "--spans"))
    assert page.check(marked[0]) == DETECTED
    assert page.texts("#details *") == []
    assert "would fit" not in page.words()


def test_a_page_under_another_name_is_refused_until_it_is_allowed(page, serve):
    server = serve()
    page.open(server, "rebound.test")
    assert page.check(HUMAN) == NOT_CHECKED
    assert f"--allow-origin http://rebound.test:{server.port}" in page.words()
    page.open(serve("--allow-origin", "*"), "rebound.test")
    assert page.check(HUMAN) == NOT_DETECTED


def test_the_servers_failures_are_explained(page, serve, tmp_path):
    (tmp_path / "philomark.yaml").write_text("key: 42\n")
    server = serve("--max-body", "100")
    page.open(server)
    assert page.check(HUMAN) == NOT_CHECKED
    assert "longer than this server accepts" in page.words()
    assert page.check("Words") == NOT_CHECKED
    assert "needs a tokenizer" in page.words()
    server.process.terminate()
    server.process.wait(PATIENCE)
    assert page.check("Words") == NOT_CHECKED
    assert "could not be reached" in page.words()


def test_by_keyboard_alone(page, serve, mixed):
    page.open(serve("--token-file", "token"))
    page.press(Keys.TAB, TOKEN, Keys.TAB)
    assert page.focused() == "Text"
    page.devtools("Input.insertText", text=mixed)
    page.press(Keys.TAB, Keys.ENTER)
    assert (page.outcome(), page.focused()) == (DETECTED, "Check the text")
    rest = ["Choose a file…", "Clear", "Show the next passage", "Where the mark is", "The figures"]
    for name in rest:
        page.press(Keys.TAB)
        assert page.focused() == name
    page.press(Keys.SPACE)
    assert "Tokens scored" in page.words()


def contrast(*colours):
    """WCAG's ratio between two colours, each as rgb(R, G, B)."""

    def luminance(colour):
        levels = [int(level) / 255 for level in colour[4:-1].split(",")]
        r, g, b = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in levels)
        return 0.2126 * r + 0.7152 * g + 0.0722 * b

    dark, light = sorted(map(luminance, colours))
    return (light + 0.05) / (dark + 0.05)


def test_it_is_legible_on_a_phone_in_light_and_dark(page, serve, mixed):
    page.open(serve())
    page.resize(320, 568)
    assert page.check("x" * 200 + mixed) == DETECTED
    assert page.run("const e = document.documentElement; return e.scrollWidth - e.clientWidth") == 0
    assert 0 < page.run("return document.querySelector('h2').getBoundingClientRect().top") < 300

    colours = """const style = selector => getComputedStyle(document.querySelector(selector));
        return [...["body", "mark", ".primary", ".card"].map(s => [s, s]), [".soft", ".card"]]
            .map(([ink, paper]) => [style(ink).color, style(paper).backgroundColor])"""
    seen = []
    for scheme in ["dark", "light"]:
        preference = {"name": "prefers-color-scheme", "value": scheme}
        page.devtools("Emulation.setEmulatedMedia", features=[preference])
        seen.append(page.run(colours))
        assert min(contrast(*pair) for pair in seen[-1]) >= 4.5
    assert seen[0] != seen[1]
