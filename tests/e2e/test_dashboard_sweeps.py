"""The pages of a sweep and of a pipeline, in a browser."""

import json

import pytest
from browser import MARKUP, column, press, region, state, visit, wait_for_file
from curve_tools import FILE
from harness import wait_for
from playwright.sync_api import expect

pytestmark = pytest.mark.large


def sweep_with(user, results):
    trials = [{"RESULT": json.dumps(result)} for result in results]
    return user.run('echo "$RESULT" > $JOBSUBMIT_RESULT_FILE', sweep={"list": trials})


def cells(page, number):
    return page.locator(f"tbody td:nth-child({number})")


def test_the_ninth_result_key_and_a_nested_one_can_be_chosen_and_sorted_by(page, user):
    eight = dict.fromkeys("abcdefgh", 0)
    sweep = sweep_with(user, [eight | {"i,j": -n, "val": {"top1": n}} for n in (2, 3, 1)])
    visit(page, user, f"/jobs/{sweep['id']}")
    page.get_by_text("Columns: 8 of 10 results").click()
    for key in "i,j", "val.top1", "a":
        page.get_by_role("group", name="Columns").get_by_role(
            "button", name=key, exact=True
        ).click()
    heads = page.locator("thead button")
    expect(heads).to_have_text(["Trial ↑", *"bcdefgh", "i,j", "val.top1"])
    heads.last.click()
    expect(column(page, 1)).to_have_text(["#2", "#0", "#1"])
    page.reload()
    press(page, "i,j")
    expect(column(page, 1)).to_have_text(["#1", "#0", "#2"])
    page.get_by_label("Result", exact=True).select_option("val.top1")
    expect(page.get_by_label("val.top1 against RESULT").locator("circle")).to_have_count(3)


def test_bare_numbers_sort_and_values_that_differ_in_the_fifth_digit_look_different(page, user):
    sweep = sweep_with(user, [0.91232, None, 0.91231, 0.91234])
    visit(page, user, f"/jobs/{sweep['id']}")
    press(page, "result")
    expect(cells(page, 4)).to_have_text(["0.91231", "0.91232", "0.91234", ""])
    press(page, "result ↑")
    expect(cells(page, 4)).to_have_text(["0.91234", "0.91232", "0.91231", ""])


def test_a_held_sweep_that_has_started_says_held_and_has_release(page, user, shared_cluster):
    go = shared_cluster.dir / "next-trial"
    sweep = user.submit(wait_for_file(go), sweep={"count": 2, "parallel": 1})
    user.until(sweep, lambda job: job["counts"]["running"] == 1)
    visit(page, user, f"/jobs/{sweep['id']}")
    press(page, "Hold")
    expect(state(page)).to_have_text("Held")
    go.touch()
    user.until(sweep, lambda job: job["counts"]["succeeded"] == 1)
    address = page.url
    page.get_by_role("navigation").get_by_role("link", name="Jobs", exact=True).first.click()
    expect(page.get_by_role("row").filter(has_text=sweep["id"][:8]).first).to_contain_text("Held")
    page.goto(address)
    page.reload()
    expect(region(page, "Held")).to_contain_text("Trials that wait: 1")
    assert (user.job(sweep)["state"], user.job(sweep)["held"]) == ("running", True)
    press(page, "Release")
    expect(state(page)).to_have_text("Succeeded")
    assert "held" not in user.job(sweep)


def test_a_sweeps_trials_are_curves_on_one_plot(page, user):
    script = f'for v in $LOSSES; do echo "{{\\"loss\\": $v}}" >> {FILE}; done'
    sweep = user.run(script, sweep={"grid": {"LOSSES": ["3 2 1", "3 NaN 9", "", "true"]}})
    visit(page, user, f"/jobs/{sweep['id']}?tab=Curves")
    plot = page.get_by_role("figure", name="loss")
    expect(plot.locator("svg a")).to_have_count(2)
    expect(plot.locator("path.line")).to_have_count(3)
    expect(plot).to_contain_text("no points in #2, #3")
    expect(plot).to_contain_text("not finite in #1")
    expect(page.get_by_role("list", name="Notes")).to_contain_text("#3: ")
    plot.locator(".legend a").last.click()
    expect(page.get_by_role("figure", name="loss")).to_contain_text("first NaN at step 1")


def test_a_pipeline_is_a_graph_that_follows_reruns_and_deletions(page, user, shared_cluster):
    steps = [
        {"name": "build", "entrypoint": "exit 1"},
        {"name": "test", "entrypoint": "true", "mounts": {"in": "job:build"}},
        {"name": "alarm", "entrypoint": "true", "after": ["test:failure"]},
    ]
    file = shared_cluster.dir / "pipeline.json"
    file.write_text(json.dumps({"name": MARKUP, "jobs": steps}))
    done = shared_cluster.cli("submit", "-f", file, env={"JOBSUBMIT_TOKEN": user.token})
    pipeline = done.stdout.strip()
    visit(page, user, f"/pipelines/{pipeline}")
    states = page.locator(".graph .badge")
    expect(states).to_have_text(["Failed", "Never ran", "Succeeded"])
    expect(page.locator("h1")).to_have_text(f"{MARKUP} Failed")
    expect(page.locator(".edge title")).to_have_text(
        ["test after build: if it succeeds", "alarm after test: if it fails"]
    )
    lefts = [box.bounding_box()["x"] for box in page.locator(".graph > a").all()]
    assert lefts[0] < lefts[1] < lefts[2]

    page.locator(".graph > a").first.click()
    press(page, "Rerun with a change")
    page.get_by_label("Command").fill("touch $JOBSUBMIT_OUTPUT_DIR/program")
    page.get_by_label("Also rerun the jobs that follow it").check()
    press(page, "Start the rerun")
    expect(states).to_have_text(["Succeeded", "Succeeded", "Not needed"])
    expect(region(page, "Pipeline").locator("header .badge")).to_have_text("Succeeded")
    page.locator(".graph > a").last.click()
    expect(state(page)).to_have_text("Not needed")
    expect(page.locator(".notice.failure")).to_have_count(0)

    region(page, "Pipeline").locator("header a").click()
    for job in user.jobs(name="alarm"):
        wait_for(lambda job=job: user.delete(f"/jobs/{job['id']}").status == 204)
    expect(state(page)).to_have_text("Unknown")
    expect(region(page, "Graph")).to_contain_text("1 step cannot be shown")
    visit(page, user, "/pipelines/pipeline-0")
    expect(page.get_by_role("link", name="See all jobs")).to_be_visible()
