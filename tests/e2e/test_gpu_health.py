"""GPUs that fail, go missing or change places. All are fakes: see tests/fakes/."""

import pytest
from harness import metrics_of, wait_for
from on_node import FakeGpus, refusal_of, until_exists

SHOW = "echo $CUDA_VISIBLE_DEVICES"
ONE = {"resources": {"gpus": 1}}
LOST, UNKNOWN_ERROR = 15, 999


def rows(*errors):
    return [f"{bus + 1} 40960 0 0 {error} NVIDIA A100" for bus, error in enumerate(errors)]


def fences(api):
    return [gpu["fenced"] for gpu in api.node("node1")["gpus"]]


def test_a_lost_gpu_is_fenced_off_and_its_job_moves(cluster):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster, *rows(0, 0))
    cluster.start_worker(env=gpus.env)
    job = api.submit(f"{SHOW}; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 600", **ONE)
    api.until_logged(job, "0")
    gpus.set(*rows(LOST, 0))
    assert api.logs(api.wait(job)) == "1\n"
    failure = api.attempts(job)[0]["failure"]
    assert (failure["kind"], "GPU is lost" in failure["message"]) == ("node_lost", True)
    assert (fences(api), api.node("node1")["free"]["gpus"]) == (["fault", None], 1)
    assert metrics_of(api)['problems{code="gpu_fault"}'] == 1
    doctor = cluster.cli("doctor")
    assert (doctor.returncode, "GPU 0 fails its probe" in doctor.stdout) == (1, True)

    both = api.submit(SHOW, resources={"gpus": 2})
    assert "1 of its GPUs fenced off" in api.until_warning(both, "nodes_unavailable")["message"]
    gpus.set(*rows(0, 0))
    assert api.logs(api.wait(both)) == "0,1\n"
    api.until_no_problem()


@pytest.mark.parametrize("through", ["nvml", "nvidia-smi"])
def test_a_failure_is_the_jobs_own_only_if_its_gpu_passes_the_probe(cluster, through):
    api, gpus = cluster.start_server().api, FakeGpus(cluster, *rows(0, 0), through=through)
    cluster.start_worker(env=gpus.env)
    assert api.run("exit 1", **ONE)["failure"]["kind"] == "exit"
    assert fences(api) == [None, None]

    gate = cluster.dir / "gate"
    command = f"{SHOW}; {until_exists(gate)}; [ $CUDA_VISIBLE_DEVICES = 1 ]"
    job = api.submit(command, node_loss_retries=1, **ONE)
    api.until_logged(job, "0")
    gpus.set(*rows(UNKNOWN_ERROR, 0))
    gate.touch()
    assert (api.wait(job)["state"], fences(api)) == ("succeeded", ["fault", None])


def test_a_probe_that_fails_in_some_other_way_stops_no_job(cluster):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster, *rows(0))
    cluster.start_worker(env=gpus.env)
    gate = cluster.dir / "gate"
    job = api.submit(f"echo ready; {until_exists(gate)}", node_loss_retries=0, **ONE)
    api.until_logged(job, "ready")
    gpus.set(*rows(UNKNOWN_ERROR))
    api.until_problem("gpu_fault")
    gate.touch()
    assert api.wait(job)["state"] == "succeeded"


def test_an_admin_drains_one_gpu_wherever_it_comes_to_stand(cluster):
    api, gpus = cluster.start_server().api, FakeGpus(cluster, *rows(0, 0, 0))
    worker = cluster.start_worker(env=gpus.env)
    assert cluster.cli("nodes", "drain", "node1", "--gpu", "1").returncode == 0
    assert "has no GPU 7" in cluster.cli("nodes", "drain", "node1", "--gpu", "7").stderr
    assert api.output(SHOW, resources={"gpus": 2}) == "0,2\n"
    assert "GPU 1 of node node1 takes no jobs" in cluster.cli("doctor").stdout
    worker.stop()
    worker.env["CUDA_VISIBLE_DEVICES"] = "1,2"
    worker.start()
    assert (fences(api), api.output(SHOW, **ONE)) == (["drained", None], "2\n")
    assert cluster.cli("nodes", "resume", "node1", "--gpu", "1").returncode == 0
    assert api.output(SHOW, resources={"gpus": 2}) == "1,2\n"


def test_a_job_keeps_its_gpu_through_restarts_with_other_masks(cluster):
    api, gpus = cluster.start_server().api, FakeGpus(cluster, *rows(0, 0, 0, 0))
    worker = cluster.start_worker(env=gpus.env, cpus=8)
    jobs = [api.submit(f"{SHOW}; sleep 600", **ONE) for _ in range(3)]
    for index, job in enumerate(jobs):
        api.until_logged(job, str(index))
    api.wait(api.cancel(jobs[0]))
    for mask in ["1,2,3", "3", "2,3", "1,2,3"]:
        worker.stop()
        worker.env["CUDA_VISIBLE_DEVICES"] = mask
        worker.start()
        assert api.output(SHOW, **ONE) == "3\n"
    assert [api.job(job)["state"] for job in jobs[1:]] == ["running"] * 2


@pytest.mark.parametrize("wanted", [None, 2])
def test_gpus_are_missing_until_their_driver_starts(cluster, wanted):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster)
    gpus.file.unlink()
    cluster.start_worker(env=gpus.env, gpus=wanted)
    assert "Driver Not Loaded" in api.until_problem("gpus_missing")["message"]
    assert api.node("node1")["gpus"] == []
    gate = cluster.dir / "gate"
    bystander = api.submit(f"echo ready; {until_exists(gate)}", node_loss_retries=0)
    api.until_logged(bystander, "ready")
    job = api.submit(SHOW, resources={"gpus": 2})

    gpus.set(*rows(0, 0))
    assert api.logs(api.wait(job)) == "0,1\n"
    api.until_no_problem()
    gate.touch()
    assert api.wait(bystander)["state"] == "succeeded"


def test_a_gpu_that_is_lost_at_the_start_is_named_and_the_rest_serve(cluster):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster, *rows(0, LOST))
    masked = cluster.start_worker("masked", env={**gpus.env, "CUDA_VISIBLE_DEVICES": "0"})
    assert api.node(masked.name)["gpus"] == []
    cluster.start_worker("node1", env=gpus.env, gpus=2)
    assert "GPU is lost" in api.until_problem("gpus_missing")["message"]
    assert api.output(SHOW, **ONE) == "0\n"
    gpus.set(*rows(0, 0))
    wait_for(lambda: len(api.node("node1")["gpus"]) == 2, "the second to be offered")


@pytest.mark.parametrize(
    ("card", "wanted", "matches"),
    [
        ("40960 0 0 0 NVIDIA A100-SXM4-40GB", {"gpu_model": "A10"}, False),
        ("40960 0 0 0 NVIDIA A100-SXM4-40GB", {"gpu_model": "a100"}, True),
        ("81559 0 0 0 NVIDIA H100 80GB HBM3", {"gpu_memory": "80GB"}, True),
        ("81559 0 0 0 NVIDIA H100 80GB HBM3", {"gpu_memory": "81GiB"}, False),
        ("23028 0 0 0 NVIDIA A10", {"gpu_model": "A10", "gpu_memory": "24GiB"}, True),
        ("11264 0 0 0 NVIDIA GeForce RTX 2080 Ti", {"gpu_memory": "12GiB"}, False),
    ],
)
def test_a_gpu_matches_by_what_its_label_says(cluster, card, wanted, matches):
    api = cluster.start_server().api
    cluster.start_worker(env=FakeGpus(cluster, f"1 {card}").env)
    job = api.submit(resources={"gpus": 1, **wanted})
    assert ((job["waiting"] or {}).get("reason") != "infeasible") == matches


def test_amd_gpus_are_those_of_the_workers_mask(cluster):
    api, env = cluster.start_server().api, {"ROCR_VISIBLE_DEVICES": "2,3"}
    assert "names only 2" in refusal_of(cluster, env=env, gpus=3)
    cluster.start_worker(env=env, gpus=2)
    show = "echo $ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES/$CUDA_VISIBLE_DEVICES"
    assert api.output(show, **ONE) == "2/0/0\n"
    assert api.output(show, resources={"gpus": 2}) == "2,3/0,1/0,1\n"
    assert api.output(show) == "//\n"


def test_a_job_moves_off_a_gpu_that_was_lost_while_its_worker_was_down(cluster):
    api, gpus = cluster.start_server(warn_after="1s").api, FakeGpus(cluster, *rows(0, 0))
    worker = cluster.start_worker(env=gpus.env)
    job = api.submit("echo ready; [ $JOBSUBMIT_ATTEMPT = 2 ] || sleep 600", **ONE)
    api.until_logged(job, "ready")
    worker.stop()
    gpus.set(*rows(LOST, 0))
    worker.start()
    assert api.wait(job)["state"] == "succeeded"
    assert "GPU-fake-1, which a job was given" in api.attempts(job)[0]["failure"]["message"]


def test_a_gpu_that_two_workers_offer_is_named(cluster):
    api, gpus = cluster.start_server().api, FakeGpus(cluster, *rows(0, 0))
    cluster.start_worker("a", env={**gpus.env, "CUDA_VISIBLE_DEVICES": "0"})
    cluster.start_worker("b", env={**gpus.env, "CUDA_VISIBLE_DEVICES": "1"})
    assert api.problems() == []
    cluster.start_worker("c", env=gpus.env)
    assert "offer the same GPU" in api.until_problem("node_conflict")["message"]
