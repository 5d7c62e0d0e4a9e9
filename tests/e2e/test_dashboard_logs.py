"""Long, busy and colourful logs in the dashboard."""

import pytest
from browser import log_lines, press, region, visit, wait_for_file
from playwright.sync_api import expect

pytestmark = pytest.mark.large

# Of each coloured run against what is behind it, as WCAG defines it.
CONTRASTS = """spans => spans.map(span => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d"), style = getComputedStyle(span);
    const [back, text] = [style.backgroundColor, style.color].map(colour => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map(n => (n / 255) ** 2.2);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    });
    return Math.max(back / text, text / back);
})"""


def test_the_first_of_200000_lines_is_found_and_shown_in_context(page, user):
    job = user.run("echo the seed is 7; seq -f 'step %.0f of many' 199999")
    visit(page, user, f"/jobs/{job['id']}")
    search = page.get_by_label("Search the log")
    search.fill("SEED")
    expect(page.get_by_text("1 matching line in 200,000 lines")).to_be_visible()
    press(page, "the seed is 7")
    expect(log_lines(page).nth(1)).to_have_text("step 1 of many")
    expect(region(page, "Matches")).to_contain_text("199,949 later lines not shown")

    search.fill("step")
    expect(page.get_by_text("199,999 matching lines in 200,000 lines")).to_be_visible()
    expect(region(page, "Matches")).to_contain_text("199,499 more matching lines not shown")
    expect(log_lines(page).last).to_have_text("step 199999 of many")

    search.fill("0000 of")
    expect(page.get_by_text("19 matching lines in 200,000 lines")).to_be_visible()
    press(page, "step 50000 of many")
    press(page, "Next match")
    expect(log_lines(page)).to_have_text([f"step {i} of many" for i in range(59950, 60051)])
    expect(page.locator(".log [aria-current]")).to_have_text("step 60000 of many")
    press(page, "All matches")
    expect(log_lines(page)).to_have_count(19)
    search.fill("")
    expect(log_lines(page).last).to_have_text("step 199999 of many")


def test_scrolling_up_and_down_a_busy_log_leaves_no_gap_unmarked(page, user, shared_cluster):
    more, flood = shared_cluster.dir / "busy", shared_cluster.dir / "flood"
    job = user.submit(
        f"seq 500; {wait_for_file(more)}; seq 501 9000; {wait_for_file(flood)}; seq 9001 120000"
    )
    visit(page, user, f"/jobs/{job['id']}")
    log = region(page, "Log")
    expect(log_lines(page).last).to_have_text("500")
    log.evaluate("log => log.scrollTop = 0")
    more.touch()
    expect(log).to_contain_text("4,000 later lines")
    log.evaluate("log => log.scrollTop = log.scrollHeight")
    press(page, "Show later lines")
    expect(log).to_contain_text("3,000 later lines")

    flood.touch()
    expect(log).to_contain_text("114,000 later lines")
    press(page, "Show later lines")
    assert log.locator(".lines").inner_text().splitlines() == [
        *map(str, range(1, 6001)),
        "[jobsubmit: 14,000 lines went by here; search or download them]",
        *map(str, range(20001, 21001)),
    ]
    press(page, "Go to the end")
    expect(log_lines(page).last).to_have_text("120000")


def test_the_logs_of_two_ranks_are_saved_under_two_names(page, cluster, api):
    cluster.start_worker()
    job = api.run("echo rank $JOBSUBMIT_RANK", nodes=2)
    visit(page, api, f"/jobs/{job['id']}")
    for rank in "01":
        page.get_by_label("Rank", exact=True).select_option(rank)
        expect(log_lines(page)).to_have_text([f"rank {rank}"])
        with page.expect_download() as download:
            press(page, "Download")
        assert download.value.suggested_filename == f"{job['id'][:8]}-rank{rank}.log"
        assert download.value.path().read_text() == f"rank {rank}\n"


def test_black_on_a_colour_and_every_other_pair_can_be_read(page, user):
    pairs = [f"{text};{back}" for text in [*range(30, 38), 39] for back in range(40, 48)]
    pairs += [f"{text};48;5;{back}" for text in (30, 37) for back in range(16, 256, 5)]
    job = user.run("printf '\\e[%sm text \\e[0m' " + " ".join(f"'{pair}'" for pair in pairs))
    visit(page, user, f"/jobs/{job['id']}")
    runs = log_lines(page).locator("span")
    expect(runs).to_have_count(len(pairs))
    assert min(runs.evaluate_all(CONTRASTS)) > 3
