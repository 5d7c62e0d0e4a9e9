"""Finding a job, signing in, and what the dashboard says when something fails."""

import datetime
import re

import pytest
from browser import CLIPPED, column, press, region, state, visit
from harness import wait_for
from playwright.sync_api import expect

pytestmark = pytest.mark.large


def submit_waiting(api, names, **more):
    for at in range(0, len(names), 1000):
        spec = {"entrypoint": "true", "start_at": "2099-01-01T00:00:00Z", **more}
        api.post(
            "/jobs/batch", {"jobs": [spec | {"name": n} for n in names[at : at + 1000]]}
        ).expect(201)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).last.click()


def test_a_shard_is_found_among_3000_jobs_and_back_keeps_the_place(page, cluster):
    api = cluster.start_server().api
    submit_waiting(api, [f"tune-carol-shard-{i:04}" for i in range(3000)])
    visit(page, api, "/jobs")
    where, first = page.locator(".pager").first, column(page, 2).first
    expect(where).to_contain_text("1–50 of 3,000 jobs")
    follow(page, "Older")
    expect(where).to_contain_text("51–100 of")
    follow(page, "Older")
    expect(first).to_have_text("tune-carol-shard-2899")
    page.reload()
    follow(page, "Newer")
    expect(first).to_have_text("tune-carol-shard-2949")

    row = page.get_by_role("link", name="shard-2905")
    row.scroll_into_view_if_needed()
    row.click()
    expect(state(page)).to_have_text("Queued")
    page.go_back()
    expect(row).to_be_in_viewport()
    expect(first).not_to_be_in_viewport()

    page.get_by_label("Search names").fill("SHARD-0301")
    expect(column(page, 2)).to_have_text(["tune-carol-shard-0301"])
    expect(where).to_have_text("1 job")
    submitted = api.jobs(search="shard-0301")[0]["submitted_at"]
    day = datetime.datetime.fromisoformat(submitted).astimezone().date()
    page.get_by_label("From", exact=True).fill(str(day + datetime.timedelta(days=1)))
    expect(page.get_by_text("No job matches")).to_be_visible()
    page.get_by_label("From", exact=True).fill(str(day))
    page.get_by_label("To", exact=True).fill(str(day))
    page.reload()
    expect(page.get_by_label("To", exact=True)).to_have_value(str(day))
    expect(column(page, 2)).to_have_text(["tune-carol-shard-0301"])


def test_the_count_is_of_what_the_caller_may_see_and_stops_at_10000(cluster):
    api = cluster.start_server().api
    ada = api.as_role(owner="ada")
    submit_waiting(ada, list("abcde"))
    api.submit(start_at="2099-01-01T00:00:00Z", sweep={"count": 10000})
    cursors = [None]
    for newer, previous in (0, None), (2, None), (4, 1):
        query = {"limit": 2, **({"cursor": cursors[-1]} if cursors[-1] else {})}
        expected = {"count": 5, "more": False, "newer": newer, "previous": cursors[previous or 0]}
        assert ada.get("/jobs/count", **query).expect(200) == expected
        cursors.append(ada.get("/jobs", **query).json["next"])
    assert api.get("/jobs/count", trials="false").json["count"] == 6
    assert api.get("/jobs/count", search="absent").json["count"] == 0
    beyond = api.get("/jobs/count", cursor=cursors[1]).json
    assert beyond == {"count": 10000, "more": True, "newer": None, "previous": None}


def test_every_filter_is_shown_and_removable_and_a_short_id_is_found(page, user):
    job = user.run(name="seen", metadata={"team": "vision"})
    user.run(name="other")
    visit(page, user, "/jobs?metadata.team=vision&state=running&since=2020-01-01T10:30:00Z")
    expect(page.get_by_text("No job matches")).to_be_visible()
    press(page, "Remove state: running")
    press(page, "Remove since: 2020-01-01T10:30:00Z")
    expect(column(page, 2)).to_have_text(["seen"])
    press(page, "Remove metadata.team: vision")
    expect(column(page, 2)).to_have_text(["other", "seen"])

    page.goto(f"{user.url}/#/jobs/{job['id'][:8]}?tab=Spec")
    page.wait_for_url(f"**/{job['id']}?tab=Spec")
    expect(page.locator("h1")).to_contain_text("seen")
    page.go_back()
    expect(column(page, 2)).to_have_count(2)

    submit_waiting(user, ["one of 17"] * 17)
    starts = [one["id"][0] for one in user.jobs()]
    shared = max(starts, key=starts.count)
    page.goto(f"{user.url}/#/jobs/{shared}")
    expect(region(page, f"Several ids start with {shared}").locator("tbody tr")).to_have_count(
        starts.count(shared)
    )


def test_rows_can_be_told_apart_on_a_phone(page, user):
    submit_waiting(user, ["tune-carol-shard-2998", "tune-carol-shard-2999"])
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, user, "/jobs")
    expect(column(page, 2)).to_have_count(2)
    assert page.locator("td.main").evaluate_all(CLIPPED) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_viewer_a_pasted_link_and_a_revoked_link(page, shared_cluster, user):
    api, job = shared_cluster.api, user.run()
    viewer = api.as_role("viewer", owner="wall")
    revoked = api.post("/tokens", {"owner": "gone"}).expect(201)
    api.delete(f"/tokens/{revoked['id']}").expect(204)

    page.goto(f"{api.url}/#/jobs/{job['id']}")
    page.get_by_label("Token").fill(api.as_role("worker").token)
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_have_text("A worker's token cannot sign in.")
    page.get_by_label("Token").fill(f"{api.url}/#token={viewer.token}")
    press(page, "Sign in")
    expect(state(page)).to_have_text("Succeeded")
    expect(page.locator("#caller")).to_have_text("wall · viewer")
    expect(page.get_by_role("button", name="Rerun")).to_have_count(0)

    page.goto(f"{api.url}/#token={revoked['token']}")
    expect(page.get_by_role("dialog")).to_contain_text("The token that you had is kept.")
    page.reload()
    expect(region(page, "node1")).to_be_visible()
    expect(page.locator("#caller")).to_have_text("wall · viewer")


def test_the_banner_stays_from_a_hang_until_the_page_is_fresh(page, cluster):
    server = cluster.start_server()
    job = server.api.submit(name="early")
    visit(page, server.api, "/jobs")
    expect(column(page, 2)).to_have_text(["early"])
    # This list is read before the hang, and reaches the page only after it.
    held = []
    page.route(re.compile("/jobs/count"), lambda route: held.append(route), times=1)
    wait_for(lambda: page.title() and held)  # Playwright runs handlers only during a call.
    server.api.cancel(job)
    server.freeze()
    try:
        expect(page.get_by_role("alert")).to_contain_text("does not answer")
        page.evaluate("""new MutationObserver(() => {
            if (outage.hidden) window.whenItWent ??= document.querySelector("tbody").innerText
        }).observe(outage, {attributes: true})""")
        held[0].continue_()
    finally:
        server.thaw()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert "Cancelled" in page.evaluate("whenItWent")


def test_a_bad_address_or_a_failed_request_shows_a_sentence_and_a_way_back(page, user):
    user.run(name="there")
    visit(page, user, "/jobs")
    for path, sentence in {
        "/nowhere": "nothing at /nowhere",
        "/jobs/%zz/..": "nothing at",
        "/jobs/abcdef012345": "No job's id starts with abcdef012345.",
        "/jobs?state=asleep": '"asleep" is no state',
        "/jobs?cursor=x": "cursor must be",
        "/jobs?since=yesterday": "since",
        "/jobs?colour=red": "colour",
    }.items():
        page.goto(f"{user.url}/#{path}")
        expect(page.locator(".empty")).to_contain_text(sentence)
        page.locator(".empty a").click()
        expect(page.get_by_role("main")).to_contain_text(re.compile("there|node1"))

    for reply, sentence in [
        ({"status": 502, "body": "<h1>Bad Gateway</h1>"}, "The server answered 502."),
        ({"status": 200, "body": "<h1>Log in</h1>"}, "perhaps a proxy"),
    ]:
        page.goto("about:blank")
        page.route(re.compile(r"\d/jobs\?"), lambda route, _, reply=reply: route.fulfill(**reply))
        page.goto(f"{user.url}/#/jobs")
        expect(page.locator(".empty")).to_contain_text(sentence)
        expect(page.locator(".empty a")).to_have_text("See the cluster")
        page.unroute_all()
        expect(column(page, 2)).to_have_text(["there"])
