"""Clients that submit and manage jobs at random, and get in each other's way."""

import itertools
from datetime import UTC, datetime, timedelta

from harness import items_of, receive

from .history import Event, Job, Request
from .rules import FAR_OFF

# How often each method of Client is chosen.
WEIGHTS = {
    "submit": 16,
    "submit_batch": 2,
    "submit_followers": 2,
    "submit_handlers": 2,
    "submit_child": 8,
    "hold": 10,
    "release": 8,
    "patch": 20,
    "move_start": 7,
    "cancel": 8,
    "requeue": 10,
    "rerun": 5,
    "delete": 4,
}
TOO_MANY_CPUS = 99
serial_numbers = itertools.count(1)


class Client:
    def __init__(self, apis, nodes, history, random, is_current):
        self.is_current = is_current
        self.apis, self.nodes, self.history, self.random = apis, nodes, history, random

    def work(self, count):
        for name in self.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count):
            getattr(self, name if self.history.jobs else "submit")()

    # Choosing.

    @property
    def api(self):
        return self.random.choice(self.apis)

    def chance(self, share):
        return self.random.random() < share

    def pick(self, wanted=lambda job: True):
        """Mostly a recent job, or one that a node has right now, or the sweep of either."""
        jobs = [job for job in list(self.history.jobs.values()) if wanted(job)]
        if self.chance(0.3):
            placed = {run["job_id"] for run in self.placed_runs()}
            jobs = [job for job in jobs if job.id in placed] or jobs
        if not jobs:
            return self.pick()
        job = self.random.choice(jobs[-self.random.choice([5, 30, 30, len(jobs)]) :])
        return job.head if self.chance(0.5) else job

    def placed_runs(self):
        return [run for node in self.nodes for run in list(node.runs.values())]

    def has_ended(self, job):
        """A guess, from what the nodes did."""
        runs = self.history.runs.get(job.id)
        return bool(runs) and runs[-1].outcome is not None

    def make_start(self):
        seconds = self.random.choice([-1, 0.1, 0.5, 1.5])
        near = datetime.now(UTC) + timedelta(seconds=seconds)
        return FAR_OFF if self.chance(0.2) else near.isoformat(timespec="milliseconds")

    def make_spec(self, earlier=None):
        """`earlier` gives a job that it may come after."""
        choice = self.random.choice
        spec = {
            "entrypoint": "true",
            "resources": {"cpus": choice([0] * 5 + [0.5] * 5 + [1] * 8 + [2, TOO_MANY_CPUS])},
            "nodes": choice([1] * 7 + [2]),
            "retries": choice([0, 0, 1, 2]),
            "node_loss_retries": choice([0, 1, 3]),
            "outputs": ["model.pt"],
        }
        if self.is_current and spec["resources"]["cpus"] == 0 and self.chance(0.3):
            spec["on_hang"] = choice(["fail", "retry"]) if spec["retries"] else "fail"
            spec["stall_after"] = 1
        if self.is_current and spec["nodes"] == 1 and self.chance(0.4):
            spec["debug_hold"] = "1h"
        if self.is_current and self.chance(0.5):
            spec["preemptible"] = True
        if self.is_current and self.chance(0.2):
            spec["priority"] = -1
        if self.is_current and self.chance(0.12):
            spec["start_at"] = self.make_start()
        if self.chance(0.2):
            spec["sweep"] = {"count": choice([1, 2, 3, 6]), "parallel": choice([None, 1, 2])}
            if self.is_current and self.chance(0.4):
                spec["sweep"]["max_failures"] = choice([1, 2, "any"])
        if self.history.jobs and self.chance(0.35):
            ids = dict.fromkeys((earlier or self.pick)().id for _ in range(choice([1, 1, 2, 3])))
            conditions = ["success", "success", "any", "any", "failure"]
            spec["after"] = [{"job": id, "on": choice(conditions)} for id in ids]
        return spec

    # Recording.

    def ask(self, job, action, method="POST", body=None, **query):
        path = f"/jobs/{job.id}" + (f"/{action}" if method == "POST" else "")
        return Request(self.api, action, method, path, body, **query)

    def finish(self, request, job=None):
        self.history.requests.append(request.finish())
        if job:
            job.requests.append(request)
        return request

    def manage(self, job, *arguments):
        self.finish(self.ask(job, *arguments), job)

    def enter(self, request, resume=False, **origin):
        """Tells the other clients of the jobs that a request has made."""
        if request.status != 201:
            return
        followers = [
            receive(self.api.send("GET", f"/jobs/{it['id']}")).expect(200)
            for it in request.reply.get("downstream", [])
        ]
        made = []
        for shown in request.reply.get("jobs", [request.reply, *followers]):
            job = Job(shown["id"], shown["spec"], request, shown["id"])
            if shown not in followers:
                vars(job).update(origin)
            if "counts" in shown:
                for trial in items_of(self.api, "/jobs", parent=job.id, sort="index"):
                    id, spec, index = trial["id"], trial["spec"], trial["index"]
                    job.trials.append(Job(id, spec, request, id, job, index=index))
            if resume and job.source:
                folders = {old.index: old.checkpoint for old in job.source.every_trial}
                for new in job.trials:
                    new.checkpoint = folders[new.index]
                job.checkpoint = job.source.checkpoint
            made += [job, *job.trials]
        self.history.jobs.update({each.id: each for each in made})

    def submit_at_once(self, path, *bodies):
        requests = [Request(self.api, "submit", "POST", path, body) for body in bodies]
        for request in [self.finish(request) for request in requests]:
            self.enter(request)

    # The operations.

    def submit(self):
        self.submit_at_once("/jobs", self.make_spec())

    def submit_batch(self):
        self.submit_at_once("/jobs/batch", {"jobs": [self.make_spec() for _ in range(3)]})

    def submit_followers(self):
        """Several at once after a job that has ended, and perhaps after one that has not."""
        earlier = [self.pick(self.has_ended), self.pick(lambda job: not self.has_ended(job))]
        ids = dict.fromkeys(job.id for job in earlier[: self.random.choice([1, 2])])
        after = [{"job": id, "on": "any"} for id in ids]
        self.submit_at_once("/jobs", *({**self.make_spec(), "after": after} for _ in range(6)))

    def submit_handlers(self):
        """One for a job's failure, and one for the failure of that handler."""
        earlier = self.pick().id
        for _ in range(2):
            spec = {**self.make_spec(), "after": [{"job": earlier, "on": "failure"}]}
            if self.random.random() < 0.7:
                spec["metadata"] = {**spec.get("metadata", {}), "jobsubmit_step": "1/1"}
            request = self.finish(Request(self.api, "submit", "POST", "/jobs", spec))
            self.enter(request)
            if request.status != 201:
                return
            earlier = request.reply["id"]

    def submit_child(self):
        runs = [run for run in self.placed_runs() if run["job_id"] in self.history.jobs]
        if not runs:
            return
        run = self.random.choice(runs)
        parent = self.history.jobs[run["job_id"]]
        children = [job for job in list(self.history.jobs.values()) if job.parent is parent]
        spec = self.make_spec(lambda: self.random.choice([parent, *children]))
        request = Request(self.api.with_token(run["token"]), "submit_child", "POST", "/jobs", spec)
        self.enter(self.finish(request), parent=parent, parent_attempt=run["attempt"])

    def hold(self):
        self.manage(self.pick(), "hold")

    def release(self):
        self.manage(self.pick(lambda job: job.asked("hold", 200)), "release")

    def cancel(self):
        self.manage(self.pick(), "cancel")

    def requeue(self):
        placed = {run["job_id"] for run in self.placed_runs()}
        if self.is_current:
            self.manage(self.pick(lambda job: job.id in placed), "requeue")

    def patch(self):
        """No two patches have the same value, so that a value tells which one it came from."""
        serial = next(serial_numbers)
        cpus = self.random.choice([0.25] * 9 + [TOO_MANY_CPUS]) + serial % 249 / 1000  # Never 0.5.
        patches = [
            {"time_limit": 3600 + serial},
            {"time_limit": 3600 + serial},
            {"priority": serial},
            {"resources": {"cpus": round(cpus + 0.001, 3)}},
        ]
        self.manage(self.pick(), "patch", "PATCH", self.random.choice(patches))

    def move_start(self):
        """Mostly of a job that has yet to run, since any other is likely to refuse."""
        if self.is_current:
            job = self.pick(lambda job: not job.sweep and not self.history.runs.get(job.id)).head
            start = self.random.choice(["none", FAR_OFF, self.make_start()])
            self.manage(job, "patch", "PATCH", {"start_at": start})

    def rerun(self):
        source, resume = self.pick(self.has_ended), self.chance(0.6)
        flags = {"resume": resume, "failed": bool(source.trials) and self.chance(0.5)}
        change = None
        if self.is_current:
            flags["downstream"] = self.chance(0.3)
            change = self.random.choice([None, {"time_limit": 3600 + next(serial_numbers)}])
        query = {name: "true" for name in flags if flags[name]}
        count = self.random.choice([1, 2])
        requests = [self.ask(source, "rerun", body=change, **query) for _ in range(count)]
        for request in [self.finish(request, source) for request in requests]:
            self.enter(request, resume, source=source)

    def delete(self):
        """A job's events go with it, so they are read first."""
        job = self.pick(self.has_ended).head
        if all(self.keep_record(each) for each in [*job.trials, job]):
            self.manage(job, "delete", "DELETE")

    def keep_record(self, job):
        """False unless the job has ended, and so changes no more."""
        shown = Request(self.api, "read", "GET", f"/jobs/{job.id}").finish()
        if shown.status != 200 or not shown.reply["done"]:
            return False
        events = Request(self.api, "read", "GET", f"/jobs/{job.id}/events", limit=1000).finish()
        if events.status != 200 or not events.reply["events"]:
            return False
        job.shown, job.events = shown.reply, []
        for event in events.reply["events"]:
            job.add_event(Event.parse(event))
        return True
