"""The viewer and the one-file report, over HTTP and in a real browser, with hostile text everywhere."""

import asyncio
import html
import re
import shutil
import threading
import urllib.error
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import coevo
from benchmarks.simulator import Simulator, World
from coevo.viewer.server import Viewer
from tests.conftest import command, process, sql

HOSTILE = (
    """<img src=x onerror="document.title='owned'"></pre></title><script>document.title='owned'</script>{{ 7*7 }}"""
)
WORLD = World(useful=1.0, harmful=0.0, flip=0.02, junk=0.0, start=-1, answer_words=20)


def poison(x):
    message = x.choice["message"]
    escaped = HOSTILE.replace('"', '\\"')
    if x.purpose == "answer":
        message["content"] += f" PRIVATE {HOSTILE}"
    elif x.purpose in ("rubric", "judge", "structural_audit", "preference", "rewrite_solver"):
        message["content"] = (
            message["content"].replace("The rest of", f"PRIVATE {escaped}").replace("Where a", "<b>Where</b> a")
        )
    if x.purpose == "judge" and "Customer 3 " in x.text:
        x.say("PRIVATE nonsense")


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    store = tmp_path_factory.mktemp("viewed") / "runs.db"
    with Simulator(WORLD, poison) as sim:
        return coevo.evolve(
            description=f"Help customers. {HOSTILE}",
            data=[f"{question} PRIVATE {HOSTILE}" for question in WORLD.questions(32)],
            skill_text=f'Say "hi".\r\n\r\n{HOSTILE}\n',
            model={"name": "simulated", "base_url": sim.url},
            splits={"train": 10, "solver_validation": 6, "generator_validation": 8, "test": 8},
            budget={"steps": 4},
            loop={"generator_every": 2, "batch": 4},
            store=store,
        )


@contextmanager
def serving(store):
    with Viewer(Path(store)) as viewer:
        threading.Thread(target=viewer.serve_forever, args=[0.01], daemon=True).start()
        yield viewer.url
        viewer.shutdown()


@pytest.fixture
def site(stored):
    with serving(stored.store) as url:
        yield f"{url}/runs/{stored.run_id}"


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    flags = ["--disable-background-networking", "--disable-component-update"]
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium, args=flags)) as browser,
    ):
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.complaints, page.fetched = [], []
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("request", lambda request: page.fetched.append(request.url))
        yield page


def get(url, **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_every_kind_of_link_leads_to_a_page_where_text_stays_text(stored, site):
    before = stored.store.read_bytes()
    root, waiting, kinds = site.partition("/runs")[0], ["/"], {}
    while waiting:
        status, text = get(root + (path := waiting.pop()))
        assert status == 200, path
        assert "<img" not in text and "<b>Where" not in text and text.count("<script>") == 1, path
        for link in map(html.unescape, re.findall(r'href="(/[^"]*)"', text)):
            similar = kinds.setdefault(re.sub(r"(\b|(?<=/p))(\d+|[0-9a-f]{16}|a\d+)\b", "N", link), set())
            if link not in similar and len(similar) < 2:
                similar.add(link)
                waiting.append(link)
    pages = {kind.partition("?")[0].split("/", 3)[-1] for kind in kinds}
    assert {
        "changes/solver/N",
        "changes/generator/N",
        "edits/N",
        "principles/solver",
        "principles/solver/pN",
        "principles/generator/N",
        "questions/N",
        "ties",
        "calls/rollout/N",
        "calls/audit/N",
        "calls/tie/N",
    } <= pages
    assert stored.store.read_bytes() == before


def test_a_score_leads_to_exactly_its_own_calls(stored, site):
    (id, answer), *_ = sql(
        "SELECT id, answer FROM rollouts WHERE split = 'test' AND score IS NOT NULL", store=stored.store
    )
    text = html.unescape(get(f"{site}/calls/rollout/{id}")[1])
    assert sorted(re.findall(r"<h2>(.*?)</h2>", text)) == ["Evaluator: judge", "Generator: rubric", "Solver: answer"]
    assert answer in text


def test_questions_are_filtered_and_searched(stored, site):
    def listed(query):
        return re.findall(r">(Customer \d+) here", get(f"{site}/questions?{query}")[1])

    assert listed("only=unscored") == ["Customer 3"]
    assert listed("search=customer+17+HERE") == ["Customer 17"]
    worse = {change.name.partition(" here")[0] for change in stored.report.worse_questions}
    assert worse <= set(listed("only=worse")) and not worse & set(listed("only=better"))
    assert listed("only=better")


def test_a_line_never_joins_scores_under_different_generators(sim, evolve):
    sim.world = WORLD
    loop = {"method": "no-contrastive", "generator_every": 1, "batch": 4}
    result = evolve(splits={"generator_validation": 8}, loop=loop)
    with serving(result.store) as url:
        lines = re.findall(r'data-generator="(\d+)" points="([^"]*)"', get(f"{url}/runs/{result.run_id}")[1])
    (first, left), (second, right) = ((g, [float(p.split(",")[0]) for p in points.split()]) for g, points in lines)
    assert first != second and max(left) < min(right)


@pytest.mark.parametrize(
    "path", ["/nothing", "/calls/99999", "/calls/runs/1", "/questions?page=x", "/changes/x/1", "x"]
)
def test_an_unknown_page_is_not_found(site, path):
    assert get(site + path)[0] == 404


def test_another_host_is_refused(site):
    status, text = get(site, Host="rebound.example")
    assert status == 403 and "Help customers" not in text


def test_in_a_browser(stored, site, page):
    page.goto(site)
    expect(page.locator("h1")).to_contain_text("prompt")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == stored.solver_skill
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="Switch between light and dark").click()
    page.keyboard.press("5")
    page.wait_for_url("**/questions")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.keyboard.press("/")
    page.keyboard.type("Customer 17 \n")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("tbody a").click()
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    page.set_viewport_size({"width": 360, "height": 700})
    for path in (
        "",
        "/changes/solver/1",
        "/changes/generator/1",
        "/edits",
        "/principles",
        "/principles/solver/p3",
        "/ties",
        "/calls/rollout/1",
    ):
        page.goto(site + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert "owned" not in page.title() and not page.locator("img").count()
    assert not page.complaints and all(url.startswith(site) for url in page.fetched)


def test_the_report_is_one_file_that_loads_nothing(stored, page):
    path = Path(command("export", "--html", "--store", stored.store).stdout.strip())
    page.goto(path.as_uri())
    expect(page.locator("h1:visible")).to_contain_text("prompt")
    page.get_by_role("link", name="solver v1", exact=True).click()
    expect(page.locator("h1:visible")).to_contain_text("Solver v1")
    expect(page.locator("main:visible")).to_contain_text(HOSTILE)
    assert page.evaluate("[...document.links].every(a => document.getElementById(a.getAttribute('href').slice(1)))")
    assert not page.complaints and page.fetched == [path.as_uri()] and "owned" not in page.title()


def test_no_examples_leaves_customers_text_out(stored, folder):
    assert command("export", "--html", "--no-examples", "-o", "report.html", "--store", stored.store).exit_code == 0
    text = (folder / "report.html").read_text("utf-8")
    assert "Solver v1" in text and "PRIVATE" not in text and "Customer" not in text


def test_the_viewer_follows_a_run_that_is_still_going(sim, task_file, page):
    held, release = threading.Event(), threading.Event()

    async def hold(x):
        if x.purpose == "rewrite_solver":
            held.set()
            await asyncio.to_thread(release.wait, 30)

    sim.meddle = hold
    with process("run", task_file(budget={"steps": 1})) as running:
        assert held.wait(60)
        with serving(".coevo/runs.db") as url:
            page.goto(url)
            page.locator("tbody a").click()
            expect(page.locator("h1")).to_have_text("Working on step 1")
            release.set()
            expect(page.locator("h1")).to_contain_text("prompt", timeout=60_000)
        running.communicate()


def test_view_finds_the_store_from_a_folder_below(evolve, folder):
    result = evolve(budget={"steps": 0})
    (folder / "below").mkdir()
    with process("view", "--no-browser", cwd=folder / "below") as viewer:
        url = viewer.stdout.readline().strip()
        status, text = get(url)
        viewer.terminate()
    assert url.startswith("http://127.0.0.1:") and status == 200 and result.run_id in text


def test_export_without_a_principle_says_that_it_is_untested(stored):
    id, text = list(stored.principles.items())[-1]
    ran = command("export", "--without", id, "--store", stored.store)
    assert (
        "untested" in ran.stderr and ran.stdout_bytes.decode().split() == stored.solver_skill.replace(text, "").split()
    )
    assert command("export", "--without", "p999", "--store", stored.store).exit_code == 2


def test_a_result_displays_as_text_in_a_notebook(stored):
    shown = stored._repr_html_()
    assert stored.verdict in shown and html.escape(HOSTILE) in shown and "<img" not in shown
