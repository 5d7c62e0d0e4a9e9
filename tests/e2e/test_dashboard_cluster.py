"""The cluster's page, in a browser."""

import pytest
from browser import MARKUP, region, visit
from harness import wait_for
from harness.scripted import ScriptedNode
from on_node import FakeGpus
from playwright.sync_api import expect

pytestmark = pytest.mark.large


def test_ten_jobs_on_eight_gpus_are_each_named_and_an_offline_node_has_none_free(page, cluster):
    api = cluster.start_server().api
    rows = [f"{bus} 16384 0 0 0 Tesla T4" for bus in range(8)]
    cluster.start_worker("full", env=FakeGpus(cluster, *rows).env, cpus=16)
    names = [MARKUP, *(f"tune-carol-shard-299{i}" for i in range(9))]
    for i, name in enumerate(names):
        owner = api.as_role(owner=f"owner{i}")
        job = owner.submit("sleep 600", name=name, resources={"gpus": 1 if i < 6 else 0.5})
        api.until_state(job, "running")
    spare = cluster.start_worker("spare", env=FakeGpus(cluster, *rows[:2], name="two").env)
    assert cluster.cli("nodes", "drain", "spare", "--gpu", "1").returncode == 0

    visit(page, api)
    holders = api.node("full")["holders"]
    assert len(holders) == 10
    for holder in holders:
        tile = region(page, "full").locator(".gpu").nth(holder["gpu_slots"][0])
        expect(tile).to_contain_text(f"{holder['name']} {holder['owner']}")
    gpus = region(page, "spare").locator(".gpu p")
    expect(gpus).to_have_text(["free", "fenced off (drained)"])
    expect(region(page, "Fenced GPUs")).to_contain_text("GPU 1 was drained")

    assert cluster.cli("nodes", "drain", "spare").returncode == 0
    expect(gpus.first).to_have_text("draining")
    spare.stop()
    expect(gpus).to_have_text(["offline", "offline"])
    expect(page.locator("main img")).to_have_count(0)


def test_problems_come_first_and_a_preemption_names_whom_the_reader_may_see(page, cluster):
    api = cluster.start_server(node_timeout="1h").api
    api.put("/queues/default", {"max_priority": 9, "min_run_time": 0}).expect(200)
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    visit(page, bob)  # Before the node joins, since it is offline once it is silent for long.
    node = ScriptedNode(api, cpus=1)
    victim = ada.submit(name="patient", preemptible=True)
    node.start(victim)
    urgent = bob.submit(name=MARKUP, priority=5)
    bob.until_reason(urgent, "preempting")
    notice = region(page, "Preemptions")
    expect(notice).to_contain_text(MARKUP)
    expect(notice).not_to_contain_text("patient")

    made = api.post("/tokens", {"owner": "gone"}).expect(201)
    schedule = {"cron": "0 0 29 2 */7", "jobs": [{"entrypoint": "true"}]}
    api.with_token(made["token"]).put("/schedules/orphan", schedule).expect(201)
    api.delete(f"/tokens/{made['id']}").expect(204)

    visit(page, ada)
    expect(notice).to_contain_text("for someone else's job")
    visit(page, api)
    expect(notice.locator("li")).to_contain_text([f"Is stopping on scripted for {MARKUP} bob"])
    expect(notice.get_by_role("link")).to_have_text(["patient", MARKUP])
    expect(page.locator("main section").first).to_contain_text("Schedule paused")

    node.until(lambda: node.run_of(victim)["stop"], "the stop")
    node.end(victim, "exit")
    expect(notice).to_be_hidden()


def test_the_tiles_counts_agree_with_their_lists(page, cluster):
    api = cluster.start_server(node_timeout="1h").api
    ada, bob = api.as_role(owner="ada"), api.as_role(owner="bob")
    node = ScriptedNode(api, cpus=4)
    node.start(bob.submit())
    ada.submit(sweep={"count": 5})
    wait_for(lambda: api.get("/cluster").expect(200)["running"] == 4, "the trials")
    api.post(f"/jobs/{ada.submit()['id']}/hold").expect(200)
    ada.submit()
    bob.submit()

    for reader, counts in [(api, {"Running": 2, "Queued": 3}), (ada, {"Running": 1, "Queued": 2})]:
        for name, count in counts.items():
            visit(page, reader)
            expect(page.locator(".tiles")).to_contain_text("4 on all nodes")
            tile = page.locator("a.tile", has=page.get_by_text(name, exact=True))
            expect(tile.locator("b")).to_have_text(str(count))
            tile.click()
            expect(page.locator("h1")).to_have_text("Jobs")
            expect(page.locator("tbody tr")).to_have_count(count)
