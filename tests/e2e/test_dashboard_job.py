"""A job's page in a browser: its verdict, facts, curves and buttons."""

import re

import pytest
from browser import MARKUP, press, region, state, visit
from curve_tools import append
from harness import wait_for
from playwright.sync_api import expect

pytestmark = pytest.mark.large


def fact(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def buttons(page):
    return page.locator(".heading button")


def test_a_hung_gang_shows_each_ranks_line_and_its_use(page, cluster):
    api = cluster.start_server().api
    cluster.start_worker()
    cluster.start_worker()
    code = (
        "import os, time\n"
        "def load(): time.sleep(999)\n"
        "def step(): time.sleep(999)\n"
        "load() if os.environ['JOBSUBMIT_RANK'] == '1' else step()"
    )
    job = api.submit(["python3", "-c", code], nodes=2, stall_after="1s")
    api.until_warning(job, "stalled")
    # On a busy machine, the warning's own stacks may be from before both ranks were there.
    path = f"/jobs/{job['id']}/stacks"
    wait_for(lambda: {"load", "step"} <= set(re.findall(r" in (\w+),", api.get(path).text)))
    visit(page, api, f"/jobs/{job['id']}?tab=Stacks")
    places = region(page, "Stalled").get_by_role("listitem")
    expect(places.filter(has_text="rank 0")).to_contain_text(":3 in step, waiting in a sleep")
    expect(places.filter(has_text="rank 1")).to_contain_text(":2 in load, waiting in a sleep")
    with page.expect_response(re.compile("/stacks$")):
        press(page, "Take stacks now")
    expect(page.locator(".panel pre")).to_contain_text("rank 1: python")

    press(page, "Curves")
    page.get_by_label("Rank", exact=True).select_option("1")
    expect(page.get_by_role("figure", name="system/memory")).to_contain_text("Memory (MiB)")
    expect(page.get_by_role("figure", name="system/cpu").locator("path")).not_to_have_count(0)


def test_curves_break_at_nan_and_at_an_attempt_and_show_their_notes(page, user):
    first = append(
        '{"step": 0, "loss": 4, "a,b": 1, "<img src=x>": 1, "word": "text"}',
        '{"step": 1, "loss": 3}',
        '{"step": 2, "loss": NaN, "lost": Infinity}',
        '{"step": 3, "loss": 2, "wide": -1.7e308}',
        '{"step": 4, "wide": 1.7e308}',
    )
    second = append('{"step": 5, "loss": 1.5}', '{"step": 6, "loss": 1}')
    job = user.run(f"if [ $JOBSUBMIT_ATTEMPT = 1 ]; then {first} exit 1; fi; {second}", retries=1)
    visit(page, user, f"/jobs/{job['id']}?tab=Curves")
    loss = page.get_by_role("figure", name="loss", exact=True)
    expect(loss.locator("path.line")).to_have_count(3)
    expect(loss).to_contain_text("first NaN at step 2")
    expect(loss).to_contain_text("2 attempts")
    expect(page.get_by_role("figure", name="lost").locator("b")).to_have_text("Infinity")
    for name in "a,b", "<img src=x>", "wide":
        expect(page.get_by_role("figure", name=name).locator("path")).to_have_count(1)
    expect(page.get_by_role("list", name="Notes")).to_contain_text("word")
    page.get_by_label("Attempt", exact=True).select_option("2")
    expect(loss.locator("path.line")).to_have_count(1)


def test_a_rerun_sends_only_the_change_and_shows_a_refusal_in_its_form(page, user):
    job = user.run(["sh", "-c", "echo $A $B"], time_limit=3661, runtime_env={"env_vars": {"A": 1}})
    visit(page, user, f"/jobs/{job['id']}")
    press(page, "Rerun with a change")
    form = page.get_by_role("dialog")
    for label, wrong, complaint, right in [
        ("Memory", "plenty", "memory", "200 MiB"),
        ("Variables to set", "B", "NAME=value", "B=x=y"),
        ("Other keys", '{"resources": {"memory": 1}}', "memory twice", '{"retries": 2}'),
    ]:
        form.get_by_label(label).fill(wrong)
        press(page, "Start the rerun")
        expect(form.get_by_role("alert")).to_contain_text(complaint)
        form.get_by_label(label).fill(right)
    form.get_by_label("CPUs").fill("0.5")
    form.get_by_role("button", name="Start the rerun").dblclick()
    expect(page.locator(".name")).not_to_contain_text(job["id"])
    expect(form).to_have_count(0)
    new, _ = user.jobs()
    assert user.logs(user.wait(new)) == "1 x=y\n"
    assert new["spec"]["resources"]["memory"] == 200 * 2**20
    assert (new["spec"]["time_limit"], new["spec"]["retries"]) == (3661, 2)
    assert new["spec"]["entrypoint"] == job["spec"]["entrypoint"]

    expect(state(page)).to_have_text("Succeeded")  # Only then is its checkpoint offered.
    press(page, "Rerun with a change")
    form.get_by_label("Time limit").fill("1d 30m")
    form.get_by_label("Memory").fill("")
    form.get_by_label("Go on from its checkpoint").check()
    press(page, "Start the rerun")
    expect(fact(page, "Time limit")).to_have_text("1d")
    expect(fact(page, "Needs")).to_have_text("0.5 CPUs")
    assert user.jobs()[0]["spec"]["time_limit"] == 88200


def test_the_commit_mounts_and_checkpoint_are_shown(page, user):
    first = user.run("echo 1 > $JOBSUBMIT_OUTPUT_DIR/model")
    job = user.run(
        "printf 12345 > $JOBSUBMIT_CHECKPOINT_DIR/state; exit 1",
        source={"commit": "0123456789abcdef", "branch": "<b>main", "dirty": True},
        mounts={"base": f"job:{first['id']}"},
    )
    visit(page, user, f"/jobs/{job['id']}")
    expect(fact(page, "Commit")).to_have_text("0123456789ab on <b>main, with uncommitted changes")
    expect(fact(page, "Checkpoint")).to_have_text(re.compile("5 B, saved .* by attempt 1"))
    expect(fact(page, "Mounts")).to_have_text(f"base from job:{first['id'][:8]}")

    boxed = user.submit(runtime_env={"image": "localhost:1/team/torch:2"}, resources={"gpus": 9})
    visit(page, user, f"/jobs/{boxed['id']}")
    expect(fact(page, "Image")).to_contain_text("team/torch:2")


def test_who_requeued_and_cancelled_it_and_who_gets_buttons(page, user, shared_cluster):
    job = user.until_state(user.submit("sleep 600", name=MARKUP), "running")
    visit(page, shared_cluster.api.as_role("viewer"), f"/jobs/{job['id']}")
    expect(state(page)).to_have_text("Running")
    expect(buttons(page)).to_have_count(0)

    visit(page, shared_cluster.api.as_role("admin", owner="root"), f"/jobs/{job['id']}")
    expect(buttons(page)).to_have_text(["Requeue", "Rerun", "Rerun with a change", "Cancel"])
    press(page, "Requeue")
    press(page, "Requeue the job")
    expect(region(page, "Requeued")).to_contain_text("Attempt 1 was told to stop by root")
    press(page, "Cancel")
    press(page, "Cancel the job")
    expect(region(page, "Cancelled by root")).to_be_visible()


def test_a_preempted_job_names_the_one_it_made_way_for(page, user, shared_cluster):
    shared_cluster.api.put("/queues/spare", {"min_run_time": 0}).expect(200, 201)
    low = user.submit(
        "sleep 600", resources={"cpus": 8}, preemptible=True, priority=-1, queue="spare"
    )
    user.until_state(low, "running")
    user.submit("sleep 600", name="urgent", queue="spare")
    visit(page, user, f"/jobs/{low['id']}")
    expect(region(page, "Preempted").get_by_role("link")).to_have_text("urgent")
    expect(state(page)).to_have_text("Queued")
    expect(page.locator(".notice.failure")).to_have_count(0)


def test_outputs_of_one_name_in_two_folders_download_under_two_names(page, user):
    job = user.run(
        "cd $JOBSUBMIT_OUTPUT_DIR; for d in a b; do mkdir $d; echo $d >$d/model.pt; done"
    )
    visit(page, user, f"/jobs/{job['id']}?tab=Outputs")
    for folder in "ab":
        with page.expect_download() as download:
            press(page, f"{folder}/model.pt")
        assert download.value.suggested_filename == f"{job['id'][:8]}-{folder}-model.pt"
        assert download.value.path().read_text() == f"{folder}\n"


def test_double_clicking_rerun_reruns_once_and_presses_nothing_of_the_new_job(page, user):
    job = user.submit(resources={"gpus": 9})
    user.cancel(job)
    visit(page, user, f"/jobs/{job['id']}")
    press(page, "Rerun")
    expect(state(page)).to_have_text("Queued")
    # The second half of a double click, on whatever the new page has put under the pointer.
    for one in buttons(page).all():
        one.hover()
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    expect(page.get_by_role("dialog")).to_have_count(0)
    second = page.url
    page.get_by_role("button", name="Rerun", exact=True).dblclick()
    expect(page).not_to_have_url(second)
    assert [one.get("held") for one in user.jobs()] == [None] * 3


def test_a_job_in_back_off_shows_why_its_last_attempt_failed(page, user):
    job = user.submit("echo no such shard >&2; exit 3", retries=100)
    visit(page, user, f"/jobs/{job['id']}")
    # Each back-off is twice the last, so one soon outlasts a refresh.
    waiting = page.locator("main", has=region(page, "Waiting: backoff"))
    cause = waiting.get_by_role("region", name="The last attempt failed: exit")
    expect(cause).to_contain_text("no such shard")
