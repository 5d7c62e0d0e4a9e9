"""The pages of usage, datasets and schedules, and the way to them, in a browser."""

import pytest
from browser import MARKUP, press, region, visit
from harness.scripted import ScriptedNode
from harness.trees import send_tree
from playwright.sync_api import expect

pytestmark = pytest.mark.large

RARELY = "0 0 29 2 */7"


def schedule(api, name, /, **job):
    api.put(f"/schedules/{name}", {"cron": RARELY, "jobs": [job]}).expect(201)


def row(within, text):
    return within.locator("tbody tr", has_text=text)


def test_usage_does_not_call_unmeasured_time_idle(page, cluster):
    api = cluster.start_server().api
    ada = api.as_role(owner="ada")
    visit(page, api, "/usage")
    expect(page.get_by_text("No job held room in this period")).to_be_visible()

    # Ten hours that ended two days ago, on one CPU and one GPU.
    for owner, used, measured in [("bob", 2, 10), ("eve", 0, 0), ("kim", 4, 5)]:
        cluster.sql(f"""
            INSERT INTO usage_recent
            SELECT now() - interval '58h', now() - interval '48h', NULL, gen_random_uuid(), 1, 0,
                   '{owner}', 'default', '', 1, 10 * h, {measured} * h, {used} * h,
                   10 * h, {measured} * h, {used} * h
            FROM (SELECT 3600e6) hour (h)""")
    node = ScriptedNode(api)
    node.end(ada.submit(share_key=MARKUP))
    page.reload()
    for owner, cells in [
        ("bob", ["2 20%", "8 80%", "0 0%"]),
        ("eve", ["unknown", "unknown", "10 100%"]),
        ("kim", ["4 40%", "1 10%", "5 50%"]),
    ]:
        line = row(region(page, "GPU hours"), owner)
        expect(line.locator("td")).to_have_text([owner, "1", "10", *cells, ""])
    expect(row(region(page, "GPU hours"), "eve").get_by_title("Idle")).to_have_count(0)

    press(page, "Share key")
    expect(row(region(page, "CPU hours"), "ada")).to_contain_text(MARKUP)
    press(page, "24h")
    page.reload()
    expect(page.locator("tbody a")).to_have_text(["ada"])
    visit(page, ada, "/usage?last=constructor&by=nonsense")
    expect(page.locator("tbody a")).to_have_text(["ada"])


def test_datasets_are_listed_searched_and_opened(page, shared_cluster, user):
    other = shared_cluster.api.as_role(owner="lender")
    visit(page, user, "/datasets")
    expect(page.get_by_text("No datasets yet")).to_be_visible()
    for api, name, files in [
        (user, "corpus", {"a": b"1"}),
        (other, "private", {"a": b"2"}),
        (other, "corpus", {"a": b"3"}),
        (other, "corpus", {"a": b"3", "b": b"four"}),
    ]:
        api.put(f"/datasets/{name}", {"tree": send_tree(api, files)}).expect(201)
    other.put("/datasets/corpus", {"shared": True}).expect(200)
    page.reload()
    expect(page.locator("tbody td:nth-child(2)")).to_have_text(["Private", "Shared"])

    search = page.get_by_label("Owner or name")
    search.fill(MARKUP)
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    search.fill("LENDER")
    expect(page.locator("tbody a")).to_have_text(["lender/corpus"])
    page.locator("tbody a").click()
    expect(page.get_by_text("--mount data=dataset:lender/corpus@2")).to_be_visible()
    expect(region(page, "Versions").locator("td:nth-child(4)")).to_have_text(["5 B", "1 B"])
    page.go_back()
    expect(search).to_have_value("LENDER")

    for name in ["private", "<img src=x>"]:
        page.goto(f"{user.url}/#/datasets?owner=lender&name={name}")
        expect(page.locator(".empty")).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)
        page.get_by_role("link", name="All datasets").first.click()
        expect(page.locator("h1")).to_have_text("Datasets")


def test_a_schedule_shows_its_ticks_and_is_run_paused_and_resumed(page, shared_cluster, user):
    admin = shared_cluster.api
    schedule(user, "calm", entrypoint="true")
    schedule(user, "nightly", name=MARKUP, entrypoint=f"exit 3 # {MARKUP}")
    visit(page, user, "/schedules")
    row(page, "nightly").get_by_role("link").click()
    expect(region(page, "Each tick submits")).to_contain_text(f"{MARKUP}exit 3 # {MARKUP}")
    press(page, "Run now")
    press(page, "Go back")
    press(page, "Run now")
    press(page, "Run it")
    expect(region(page, "Latest ticks").locator(".badge")).to_have_text(["Failed"])
    expect(region(page, "Problem")).to_contain_text("Schedule failing")
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_role("link", name="See its jobs").click()
    expect(page.locator("tbody tr")).to_contain_text([MARKUP])

    # An admin acts on another owner's.
    visit(page, admin, "/schedules")
    expect(page.locator("tbody tr").first).to_contain_text("nightly")
    row(page, "calm").get_by_role("button", name="Pause").click()
    expect(row(page, "calm")).to_contain_text("Paused")
    assert user.get("/schedules/calm").expect(200)["paused"]
    press(page, "Resume")
    expect(row(page, "calm")).not_to_contain_text("Paused")

    visit(page, admin.as_role("viewer", owner="screen"), "/schedules")
    expect(row(page, "calm")).to_be_visible()
    expect(page.locator("tbody button")).to_have_count(0)


def test_only_its_owner_is_offered_a_schedule_whose_token_has_ended(page, shared_cluster):
    admin = shared_cluster.api
    made = admin.post("/tokens", {"owner": "returner"}).expect(201)
    schedule(admin.with_token(made["token"]), "orphan", entrypoint="true")
    admin.delete(f"/tokens/{made['id']}").expect(204)
    path = "/schedules?owner=returner&name=orphan"
    visit(page, admin, path)
    expect(region(page, "Problem")).to_contain_text("revoked")
    expect(page.locator("main button")).to_have_count(0)
    visit(page, admin.as_role(owner="returner"), path)
    press(page, "Resume")
    expect(page.locator("main button")).to_have_text(["Run now", "Pause"])


def test_the_navigation_fits_a_phone(page, user):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, user)
    for name in ["Jobs", "Usage", "Datasets", "Schedules", "Cluster"]:
        link = page.get_by_role("navigation").get_by_role("link", name=name)
        expect(link).to_be_in_viewport(ratio=1)
        assert link.evaluate("link => link.scrollWidth <= link.clientWidth")
        link.click()
        expect(page.locator("h1")).to_have_text(name)
        expect(link).to_have_attribute("aria-current", "page")
        assert page.evaluate("document.documentElement.scrollWidth") == 320
