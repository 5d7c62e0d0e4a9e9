"""The dashboard, as a person uses it in a browser."""

import json
import re
import shlex

import pytest
from browser import CLIPPED, MARKUP, column, log_lines, press, region, state, visit, wait_for_file
from harness import wait_for
from on_node import FakeGpus
from playwright.sync_api import expect

pytestmark = pytest.mark.large


def test_the_link_signs_in_and_leaves_no_token_in_the_address(page, shared_cluster):
    url = shared_cluster.api.url
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(shared_cluster.cli("dashboard").stdout.strip())
    expect(region(page, "node1")).to_be_visible()
    assert page.url == f"{url}/#/"
    assert all(one.startswith(url) and shared_cluster.token not in one for one in asked)

    page.reload()
    expect(region(page, "node1")).to_be_visible()
    press(page, "Sign out")
    page.reload()
    expect(page.get_by_label("Token")).to_be_focused()


def test_a_typed_token_leads_to_the_wanted_page_until_it_is_revoked(page, shared_cluster):
    api = shared_cluster.api
    made = api.post("/tokens", {"owner": "newcomer"}).expect(201)
    page.goto(f"{api.url}/#/jobs")
    for wrong, complaint in [("tökén…", "not a token"), ("wrong", "token is")]:
        page.get_by_label("Token").fill(wrong)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(complaint)
    page.get_by_label("Token").fill(f" {made['token']} ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No jobs yet")).to_be_visible()

    api.delete(f"/tokens/{made['id']}").expect(204)
    expect(page.get_by_label("Token")).to_be_visible()


def test_without_tokens_or_nodes_and_through_an_outage(page, cluster):
    server = cluster.start_server(no_auth=True)
    page.goto(server.url)
    expect(page.get_by_text("No node has joined")).to_be_visible()
    expect(page.get_by_role("button", name="Sign out")).to_be_hidden()

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    job = server.start().api.submit(name="early")
    region(page, "Hung jobs").get_by_role("link", name="early").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    press(page, "Hold")
    server.api.until_reason(job, "held")


def test_the_cluster_shows_who_holds_what_and_what_hangs(page, cluster):
    api = cluster.start_server().api
    gpus = FakeGpus(cluster, *(f"{bus} 16384 0 0 0 Tesla T4" for bus in range(4)))
    cluster.start_worker("gpu-1", env=gpus.env, cpus=8)
    vision, speech = api.as_role(owner="vision"), api.as_role(owner="speech")
    train = vision.submit("sleep 600", name="train", resources={"gpus": 2, "cpus": 3})
    api.until_state(train, "running")
    api.until_state(speech.submit("sleep 600", name="private", resources={"gpus": 0.5}), "running")
    huge = vision.submit(name="huge", resources={"gpus": 9})

    visit(page, vision)
    expect(region(page, "Hung jobs")).to_contain_text(
        api.until_warning(huge, "infeasible")["message"]
    )
    node = region(page, "gpu-1")
    expect(node).to_contain_text("4 × Tesla T4 16 GiB")
    expect(node).to_contain_text("4 / 8")
    assert node.bounding_box()["width"] == region(page, "Hung jobs").bounding_box()["width"]
    titles = [tile.get_attribute("title") for tile in node.locator(".gpu").all()]
    assert titles == ["GPU 0: train", "GPU 1: train", "GPU 2: Someone else's job", "GPU 3: free"]
    expect(region(page, "Waiting for room")).to_contain_text("9 GPUs")
    expect(page.get_by_role("link", name="ready to run")).to_contain_text("1 job")
    expect(region(page, "Queue depth").locator("path.line")).to_have_count(2)
    with page.expect_request(re.compile("history.last=7d")):
        press(page, "7d")

    api.cancel(huge)
    expect(region(page, "Hung jobs")).to_be_hidden()
    node.get_by_label("GPU 1: train").get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("train")


def test_the_list_filters_pages_and_follows_without_taking_the_focus(page, user):
    waiting = [{"entrypoint": "true", "name": f"w{i}", "resources": {"gpus": 1}} for i in range(52)]
    user.post("/jobs/batch", {"jobs": waiting}).expect(201)
    failed = user.run("exit 3", name="a & b+c")
    visit(page, user, "/jobs")
    expect(column(page, 2)).to_have_count(50)
    expect(page.locator("tbody tr").first).to_contain_text(failed["failure"]["message"])

    for key in "jjjk":
        page.keyboard.press(key)
    user.submit(name="newest")
    expect(column(page, 2).first).to_have_text("newest")
    expect(page.get_by_role("link", name="w51")).to_be_focused()

    page.get_by_role("link", name="Older").first.click()
    expect(column(page, 2)).to_have_text(["w3", "w2", "w1", "w0"])
    page.keyboard.press("/")
    page.keyboard.type("a & b+c")
    expect(column(page, 2)).to_have_text(["a & b+c"])
    page.reload()
    expect(column(page, 2)).to_have_text(["a & b+c"])
    press(page, "Queued")
    page.get_by_role("link", name="Clear the filters").click()
    page.get_by_label("Node", exact=True).select_option("node1")
    expect(column(page, 2)).to_have_text(["newest", "a & b+c"])
    page.get_by_label("ID", exact=True).fill(failed["id"][:8])
    expect(column(page, 2)).to_have_text(["a & b+c"])
    page.keyboard.press("Tab")
    column(page, 2).press("Enter")
    expect(state(page)).to_have_text("Failed")


def test_a_waiting_job_says_why_and_can_be_held_cancelled_and_rerun(page, user):
    user.until_state(user.submit("sleep 600", name="hog", resources={"cpus": 8}), "running")
    job = user.until_reason(user.submit(), "resources")
    visit(page, user, f"/jobs/{job['id']}")
    why = region(page, "Waiting: resources")
    expect(why).to_contain_text(job["waiting"]["message"])
    expect(why.get_by_role("link", name="hog")).to_be_visible()
    expect(page.get_by_text("The job has not started yet.")).to_be_visible()

    press(page, "Hold")
    expect(region(page, "Waiting: held")).to_be_visible()
    press(page, "Cancel")
    page.keyboard.press("Escape")
    press(page, "Release")
    expect(why).to_be_visible()
    press(page, "Cancel")
    press(page, "Cancel the job")
    expect(state(page)).to_have_text("Cancelled")
    press(page, "Rerun")
    expect(state(page)).to_have_text("Queued")
    assert page.url.endswith(user.jobs(state="queued")[0]["id"])


def test_a_job_that_waits_for_another_points_to_it_and_blames_no_other(page, user):
    user.until_state(user.submit("sleep 600", name="hog", resources={"cpus": 8}), "running")
    first = user.until_reason(user.submit(), "resources")
    job = user.until_reason(user.submit(after=[first["id"]]), "dependency")
    visit(page, user, f"/jobs/{job['id']}")
    why = region(page, "Waiting: dependency")
    expect(why.get_by_role("link")).to_have_text([first["id"][:8]])
    expect(why.get_by_role("table")).to_have_count(0)
    why.get_by_role("link").click()
    expect(region(page, "Waiting: resources")).to_contain_text("hog")


def test_refusals_are_shown(page, user, shared_cluster):
    job = user.run()
    visit(page, user, f"/jobs/{job['id']}")
    expect(state(page)).to_have_text("Succeeded")
    refusal = {"code": "queue_full", "detail": "The queue is full."}
    page.route("**/rerun", lambda route: route.fulfill(status=429, json=refusal))
    press(page, "Rerun")
    expect(page.get_by_role("dialog")).to_contain_text("The queue is full.")
    press(page, "Close")
    visit(page, shared_cluster.api.as_role(owner="stranger"), f"/jobs/{job['id']}")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("GET /jobs")


def test_a_failure_comes_first_and_logs_go_by_stream_and_attempt(page, user):
    job = user.run("echo try $JOBSUBMIT_ATTEMPT; python3 -c 'import absent'", retries=1)
    visit(page, user, f"/jobs/{job['id']}")
    first = page.locator("main section").first
    expect(first).to_contain_text("No module named 'absent'")
    expect(first).to_contain_text(job["failure"]["hint"])
    phases = [part.get_attribute("title") for part in page.locator(".timeline .bar i").all()]
    assert [phase.split(":")[0] for phase in phases] == ["Waiting", "Setup", "Running"] * 2
    expect(region(page, "Timeline")).to_contain_text("Peak memory")

    press(page, "stdout")
    expect(log_lines(page)).to_have_text(["try 2"])
    page.get_by_label("Attempt", exact=True).select_option("1")
    expect(log_lines(page)).to_have_text(["try 1"])
    press(page, "stderr")
    expect(log_lines(page).first).to_contain_text("Traceback")


def test_a_gang_opens_at_the_rank_that_failed(page, cluster, api):
    cluster.start_worker()
    said = cluster.dir / "said"
    script = f"echo rank $JOBSUBMIT_RANK; [ $JOBSUBMIT_RANK = 0 ] && exec touch {said}"
    job = api.run(f"{script}; {wait_for_file(said)}; exit 1", nodes=2)
    visit(page, api, f"/jobs/{job['id']}")
    expect(log_lines(page)).to_have_text(["rank 1"])
    page.get_by_label("Rank", exact=True).select_option("0")
    expect(log_lines(page)).to_have_text(["rank 0"])


def test_a_live_log_shows_colours_and_progress_bars(page, user, shared_cluster):
    go = shared_cluster.dir / "go"
    # The pause falls inside an escape, and then inside a character.
    job = user.submit(
        rf"printf '\e[1;31mred\e[0m plain\nouter 1/2\n 10%% long tail\e['; {wait_for_file(go)};"
        rf"printf 'Kx\r100%%\e[K\e[A\router 2/2\n\n\e]0;title\a\303'; {wait_for_file(f'{go}2')};"
        r"printf '\251nd\n'"
    )
    visit(page, user, f"/jobs/{job['id']}")
    expect(log_lines(page)).to_have_text(["red plain", "outer 1/2", "10% long tail"])
    expect(log_lines(page).get_by_text("red", exact=True)).to_have_css(
        "color", "rgb(255, 133, 133)"
    )
    go.touch()
    expect(log_lines(page)).to_have_text(["red plain", "outer 2/2", "100%"])
    go.with_name("go2").touch()
    expect(log_lines(page)).to_have_text(["red plain", "outer 2/2", "100%", "énd"])
    expect(state(page)).to_have_text("Succeeded")


def test_a_long_log_is_searched_beyond_what_is_drawn(page, user, shared_cluster):
    go = shared_cluster.dir / "more"
    job = user.submit(f"seq -f 'line (%.0f)' 150000; {wait_for_file(go)}; echo last")
    user.until_logged(job, "(150000)", tail=1)
    visit(page, user, f"/jobs/{job['id']}")
    expect(log_lines(page).last).to_have_text("line (150000)")
    expect(log_lines(page)).to_have_count(1000)
    expect(page.get_by_text("Only the last 100,000 lines are here")).to_be_visible()

    press(page, "Show earlier lines")
    expect(log_lines(page).first).to_have_text("line (148001)")
    position = region(page, "Log").evaluate("log => log.scrollTop")
    go.touch()
    expect(log_lines(page).last).to_have_text("last")
    assert region(page, "Log").evaluate("log => log.scrollTop") == position

    page.get_by_label("Search the log").fill("LINE (6000")
    expect(log_lines(page)).to_have_text([f"line (6000{i})" for i in ["", *range(10)]])
    expect(page.locator("mark").first).to_have_text("line (6000")
    with page.expect_download() as download:
        press(page, "Download")
    assert download.value.path().read_text() == user.logs(job)


def test_a_live_log_crosses_the_gap_in_a_capped_one(page, cluster):
    api = cluster.start_server(max_log="64KiB").api
    cluster.start_worker()
    go = cluster.dir / "go"
    job = api.submit(f"echo ready; {wait_for_file(go)}; seq 500000")
    visit(page, api, f"/jobs/{job['id']}")
    expect(log_lines(page)).to_have_text(["ready"])
    go.touch()
    expect(log_lines(page).last).to_have_text("500000")
    page.get_by_label("Search the log").fill("jobsubmit")
    expect(log_lines(page).first).to_contain_text("bytes were dropped here")
    expect(page.get_by_text("were dropped, and not searched")).to_be_visible()


def test_an_environment_shows_its_packages_or_why_setup_failed(page, user, index):
    index.publish("alpha", "1.5")
    built = user.run(runtime_env={"pip": [f"-i {index.url}", "alpha"]})
    visit(page, user, f"/jobs/{built['id']}?tab=Environment")
    expect(page.locator("dt:text-is('alpha') + dd")).to_have_text("1.5")

    broken = user.run(runtime_env={"pip": [f"-i {index.url}", "absent"]})
    visit(page, user, f"/jobs/{broken['id']}")
    expect(region(page, "Failed: setup")).to_be_visible()
    expect(page.get_by_role("button", name="Setup", pressed=True)).to_be_visible()
    expect(region(page, "Log")).to_contain_text("absent")


def test_markup_stays_text_everywhere(page, user):
    file = "<b>a #1?%.html"
    script = f"""
        echo "$TEXT"; echo "$TEXT" > "$JOBSUBMIT_OUTPUT_DIR/{file}"
        echo {shlex.quote(json.dumps({MARKUP: MARKUP}))} > $JOBSUBMIT_RESULT_FILE; exit 1"""
    sweep = user.run(
        script,
        name=MARKUP,
        metadata={"note": MARKUP},
        secrets={"KEY": "hidden value"},
        runtime_env={"env_vars": {"OTHER": MARKUP}},
        sweep={"list": [{"TEXT": MARKUP}]},
    )
    (trial,) = user.jobs(parent=sweep["id"])

    def expect_text(selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main img, main script").count() == 0
        assert page.title().endswith("· jobsubmit")

    for path in ["/jobs", f"/jobs/{sweep['id']}"]:
        visit(page, user, path)
        expect_text("tbody")
    expect_text("h1")
    visit(page, user, f"/jobs/{trial['id']}")
    for selector in ["h1", ".failure", "[aria-label=Timeline]", "[aria-label=Details]", ".log"]:
        expect_text(selector)
    press(page, "Environment")
    expect_text(".sections")
    expect(page.locator(".sections")).to_contain_text("KEY••••••")
    press(page, "Outputs")
    with page.expect_download() as download:
        press(page, file)
    assert download.value.path().read_text() == MARKUP + "\n"


def test_a_sweep_plots_sorts_and_reruns_its_trials(page, user):
    script = """[ $LR != 1 ] && echo "{\\"loss\\": $((1${LR#0.} % 7))}" > $JOBSUBMIT_RESULT_FILE"""
    grid = {"LR": ["0.001", "0.01", "0.1", "1"], "KIND": ["sgd"]}
    sweep = user.run(script, sweep={"grid": grid})
    assert [job["result"] for job in user.jobs(parent=sweep["id"], sort="index")] == [
        *({"loss": loss} for loss in (0, 3, 4)),
        None,
    ]
    visit(page, user, f"/jobs/{sweep['id']}")
    dots = page.get_by_label("loss against LR").locator("circle")
    expect(dots).to_have_count(3)
    places = [(dot.get_attribute("cx"), dot.get_attribute("cy")) for dot in dots.all()]
    assert places == [("3%", "100%"), ("50%", "25%"), ("97%", "0%")]  # LR's axis is logarithmic.
    page.get_by_label("against", exact=True).select_option("KIND")
    expect(page.get_by_label("loss against KIND")).to_contain_text("sgd")

    press(page, "loss")
    press(page, "loss ↑")
    expect(column(page, 1)).to_have_text(["#2", "#1", "#0", "#3"])
    press(page, "Failed 1")
    expect(column(page, 1)).to_have_text(["#3"])
    press(page, "Rerun failed trials")
    expect(page.locator(".name")).not_to_contain_text(sweep["id"])
    expect(column(page, 1)).to_have_text(["#0", "#1", "#2", "#3"])
    press(page, "Succeeded 3")
    expect(column(page, 1)).to_have_text(["#0", "#1", "#2"])


def test_results_keep_their_digits_and_short_pages_are_followed(page, user):
    seeds = ["18446744073709551615", "18446744073709551614", "9007199254740993"]
    line = 'echo "{\\"seed\\": $S, \\"loss\\": 0.12345678901234567890}" > $JOBSUBMIT_RESULT_FILE'
    sweep = user.run(line, sweep={"grid": {"S": seeds}})

    def shorten(route):
        route.continue_(url=re.sub(r"limit=\d+", "limit=1", route.request.url))

    page.route(re.compile(r"/jobs\?.*parent="), shorten)
    visit(page, user, f"/jobs/{sweep['id']}?sort=result.seed")
    expect(page.locator("tbody td:nth-child(4)")).to_have_text(sorted(seeds, key=int))
    expect(page.get_by_label("seed against S").locator("circle")).to_have_count(3)
    page.get_by_role("link", name="#0", exact=True).click()
    expect(page.locator("dd b")).to_have_text([seeds[0], "0.1235"])
    expect(page.locator("dd b").last).to_have_attribute("title", "0.12345678901234567890")


def test_a_bare_huge_number_and_a_deep_result_are_listed(page, shared_cluster, user):
    for result in "9" * 30, "[" * 2048 + "]" * 2048:
        line = f"echo '{result}' > $JOBSUBMIT_RESULT_FILE"
        done = shared_cluster.cli("run", "--", line, env={"JOBSUBMIT_TOKEN": user.token})
        assert done.returncode == 0
    visit(page, user, "/jobs")
    expect(page.locator(".remark")).to_contain_text(["result [[[[", f"result {'9' * 30}"])


def test_hung_jobs_that_are_not_listed_are_counted(page, user):
    user.submit(resources={"gpus": 9}, sweep={"count": 3})
    cluster = wait_for(lambda: (reply := user.get("/cluster").json)["hung"] and reply)
    page.route("**/cluster", lambda route: route.fulfill(json=cluster | {"hung_omitted": 42}))
    visit(page, user)
    expect(region(page, "Hung jobs")).to_contain_text("43 jobs need attention")
    expect(region(page, "Hung jobs")).to_contain_text("Needs 9 GPUs")
    expect(region(page, "Hung jobs")).to_contain_text("and 42 more")


def test_a_problem_is_shown_until_it_is_over(page, cluster):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster, "1 40960 0 0 0 A100")
    cluster.start_worker(env=gpus.env)
    gpus.set("1 40960 0 0 15 A100")
    visit(page, api)
    expect(region(page, "Problems")).to_contain_text("GPU 0 fails its probe: GPU is lost")
    expect(page.get_by_label("GPU 0: fenced off (fault)")).to_be_visible()
    gpus.set("1 40960 0 0 0 A100")
    expect(region(page, "Problems")).to_have_count(0)


def test_an_unknown_job_is_not_explained_by_a_route(page, user):
    visit(page, user, "/jobs/00000000-0000-4000-8000-000000000000")
    expect(page.locator(".empty p").first).to_have_text("There is no job with that id.")


def test_a_phone_shows_the_results_of_trials_without_scrolling(page, user):
    grid = {"LR": ["0.1"], "SEED": ["1"]}
    sweep = user.run("echo 7 > $JOBSUBMIT_RESULT_FILE", sweep={"grid": grid})
    page.set_viewport_size({"width": 375, "height": 2000})
    visit(page, user, f"/jobs/{sweep['id']}")
    expect(page.get_by_role("cell", name="7", exact=True)).to_be_in_viewport(ratio=0.9)


def test_kept_stacks_are_shown_as_text(page, user):
    code = "import time; exec(compile('time.sleep(99)', '/<img src=x>.py', 'exec'))"
    job = user.submit(["python3", "-c", code])
    user.until_state(job, "running")
    visit(page, user, f"/jobs/{job['id']}?tab=Stacks")
    expect(page.locator(".empty")).to_contain_text("No stacks")
    wait_for(lambda: "<img" in user.get(f"/jobs/{job['id']}/stacks").text)
    expect(page.locator(".places")).to_contain_text("/<img src=x>.py:1 in <module>, waiting")
    user.cancel(job)


def test_every_page_fits_a_phone_and_follows_the_theme(page, user):
    long = {"name": "long" * 40, "metadata": {"key" * 20: "value" * 40}}
    done = user.run(f"echo {'x' * 500}; touch $JOBSUBMIT_OUTPUT_DIR/{'y' * 200}", **long)
    stuck = user.submit(resources={"gpus": 9}, **long)
    sweep = user.run("echo 1 > $JOBSUBMIT_RESULT_FILE", sweep={"count": 2})
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    tabs = {"Logs": ".lines div", "Outputs": "td", "History": "td", "Spec": "pre"}
    tabs |= {"Environment": ".empty", "Children": ".empty"}
    visit(page, user)
    for path, content in {
        "/": ".hung",
        "/jobs": "td",
        f"/jobs/{stuck['id']}": ".notice td",
        f"/jobs/{sweep['id']}": "circle",
        **{f"/jobs/{done['id']}?tab={tab}": content for tab, content in tabs.items()},
    }.items():
        page.goto("about:blank")
        page.goto(f"{user.url}/#{path}")
        expect(page.locator(content).first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
        assert page.locator(".tabs, .choices").evaluate_all(CLIPPED) == [], path

    expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")
