"""For tests of curves."""

from harness import wait_for

FILE = "$JOBSUBMIT_METRICS_FILE"


def curves_of(api, job, **query):
    return api.get(f"/jobs/{job['id']}/metrics", **query).expect(200)


def own_series(curves):
    """{name: [(step, value)]}, without those that a slow job gets."""
    return {
        name: [(point["step"], point["value"]) for point in points]
        for name, points in curves["series"].items()
        if not name.startswith("system/")
    }


def series_of(api, job, **query):
    return own_series(curves_of(api, job, **query))


def until_series(api, job, wanted):
    wait_for(lambda: series_of(api, job) == wanted, lambda: f"{wanted} in {curves_of(api, job)}")


def append(*lines):
    """A shell command."""
    return f"cat >> {FILE} <<'END'\n" + "\n".join(lines) + "\nEND\n"


def append_steps(first, last, value="$1"):
    """A shell command that reports a loss for each step; `value` is an expression of awk's."""
    program = f'{{ print "{{\\"step\\": " $1 ", \\"loss\\": " ({value}) "}}" }}'
    return f"seq {first} {last} | awk '{program}' >> {FILE}\n"
