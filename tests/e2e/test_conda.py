"""conda environments, from a small channel of the tests' own and, once, from conda-forge."""

import json
import os

import pytest
from lab import files_holding, versions, write_files
from repositories import Channel, project, wheel, wheel_name

import jobsubmit

pytestmark = pytest.mark.usefixtures("conda_tool")

ACTIVATION = {"etc/conda/activate.d/tool.sh": 'export TOOL_HOME="$CONDA_PREFIX/x" SEEN="$MODE"\n'}


@pytest.fixture
def channel():
    with Channel() as channel:
        channel.publish("tool", "1.0")
        yield channel


def environment(channel, *dependencies):
    return {"channels": [channel.channel, "nodefaults"], "dependencies": list(dependencies)}


def test_an_environment_is_really_activated(lab, channel):
    channel.publish("scripts", "1.0", files=ACTIVATION)
    conda = environment(channel, "tool", "scripts") | {"variables": {"N": 7, "MODE": "file's"}}
    command = 'tool; test "$TOOL_HOME" = "$CONDA_PREFIX/x" && echo "$N $MODE $SEEN"'
    assert lab.run(command, conda=conda).output == "tool 1.0\n7 file's file's"
    again = lab.run(
        'echo "$MODE ${LIB#$CONDA_PREFIX}"; stat -c %h "$CONDA_PREFIX/bin/tool"',
        conda=conda,
        env_vars={"MODE": "job's", "LIB": "$CONDA_PREFIX/lib"},
        expand_env_vars=True,
    )
    assert again.output == "job's /lib\n1"
    assert not again.built


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it_goes_into_our_cache(lab, channel, tmp_path, encoding):
    channel.publish("tool", "3.1")
    channel.publish("tool", "3.10")
    channel.publish("tool", "4")
    text = (
        f"name: base\r\nprefix: {tmp_path}/x  \r\n# café\r\n"
        f"channels:\r\n- {channel.channel}\r\n- nodefaults\r\n"
        "dependencies:\r\n- tool=3.10\r\nvariables:\r\n  A: 007\r\n  B: no\r\n  C: 1E-5"
    )
    job = lab.run(
        "tool; echo $A $B $C $CONDA_PREFIX", {"e.yml": text.encode(encoding)}, conda="e.yml"
    )
    assert job.output.startswith(f"tool 3.10\n007 no 1E-5 {lab.cache('a')}")
    assert not (tmp_path / "x").exists()


def test_the_python_client_sends_a_file_without_a_working_dir(lab, channel, tmp_path):
    (tmp_path / "e.yml").write_text(json.dumps(environment(channel, "tool")))
    lab.run("true")  # Starts the node.
    with jobsubmit.Client(lab.api.url, token=lab.cluster.token) as client:
        job = client.submit("tool", conda=tmp_path / "e.yml", node_selector={"name": "a"}).wait()
    assert lab.api.logs(job.info) == "tool 1.0\n"


def test_nodefaults_shuts_out_the_nodes_channels(lab, channel):
    lab.default_channel.publish("configured", "1.0")
    before = len(lab.default_channel.requests)
    assert lab.run("tool", conda=environment(channel, "tool")).output == "tool 1.0"
    assert not [path for path in lab.default_channel.requests[before:] if "/channel/" in path]
    assert lab.run("configured", conda={"dependencies": ["configured"]}).output == "configured 1.0"


def test_every_node_installs_the_lock(lab, channel):
    conda = environment(channel, "tool")
    first = lab.run("tool", conda=conda)
    channel.publish("tool", "2.0")
    assert first.output == lab.run("tool", node="b", conda=conda).output == "tool 1.0"
    assert first.lock["packages"] == [
        {"name": "tool", "version": "1.0", "manager": "conda", "build": "0"}
    ]
    channel.publish("tool", "3.0")
    assert lab.run("tool", conda=conda, refresh=True).output == "tool 3.0"
    assert lab.run("tool", node="b", conda=conda).output == "tool 3.0"


def test_a_private_channel(lab, channel):
    channel.login = "ada:c0rrect-h0rse"
    channel.publish("private", "1.0")
    conda = environment(channel, "private")
    conda["channels"][0] = f"http://ada:${{TOKEN}}@{channel.address}/channel"
    jobs = [
        lab.run("private", node=node, conda=conda, secrets={"TOKEN": "c0rrect-h0rse"})
        for node in "ab"
    ]
    assert [job.output for job in jobs] == ["private 1.0"] * 2
    assert "h0rse" not in jobs[0].setup + str(jobs[0].lock)
    assert files_holding(lab.cache("a"), "c0rrect-h0rse") == []


@pytest.mark.parametrize(
    ("dependencies", "quoted", "hint"),
    [
        (["appnope"], "appnope", "another platform"),
        (["tool=1.0=h1de35cc_3"], "h1de35cc_3", "another platform"),
        (["unheard-of"], "unheard-of", "none of the channels"),
        (["tool=1.0", "strict"], "strict", "conflict"),
    ],
)
def test_a_failed_solve_is_shown_and_not_retried(lab, channel, dependencies, quoted, hint):
    channel.publish("tool", "2.0")
    channel.publish("strict", "1.0", depends=["tool >=2"])
    job = lab.run("true", conda=environment(channel, *dependencies), retries=2)
    assert (job.failure["kind"], job.json["attempt"]) == ("setup", 1)
    assert quoted in job.failure["log_tail"]
    assert hint in job.failure["hint"]


def test_an_existing_environment_is_activated_as_it_is(lab):
    prefix = lab.home / "envs" / "ready"
    state = '{"env_vars": {"MODE": "kept"}}'
    write_files(prefix, ACTIVATION | {"conda-meta/state": state, "conda-meta/history": ""})
    for name in ["ready", str(prefix)]:
        assert lab.run("echo $TOOL_HOME $SEEN", conda=name).output == f"{prefix}/x kept"
    missing = lab.run("true", conda="reddy").failure["message"]
    assert "no conda environment named 'reddy'" in missing
    assert str(prefix) in missing
    assert (
        "no conda environment at /no/such" in lab.run("true", conda="/no/such").failure["message"]
    )


@pytest.mark.skipif(os.getuid() != 0, reason="only root can run jobs under other accounts")
def test_an_account_without_a_home_builds_its_own_environments(lab, channel, index):
    lab.add_node("homeless", run_as="nobody")
    index.publish("alpha", "1.0")
    owner = 'stat -c %U "$CONDA_PREFIX$VIRTUAL_ENV/bin"; '
    conda = lab.run(owner + "tool", node="homeless", conda=environment(channel, "tool"))
    pip = lab.run(owner + versions("alpha"), node="homeless", pip=[f"-i {index.url}", "alpha"])
    assert (conda.output, pip.output) == ("nobody\ntool 1.0", "nobody\n1.0")


def test_a_node_without_conda_gets_no_conda_job(lab, channel):
    job = lab.submit("true", node="without-uv", conda=environment(channel, "tool"))
    assert job.json["waiting"]["reason"] == "infeasible"
    assert "conda" in job.json["waiting"]["message"]
    job.cancel()


@pytest.mark.large
@pytest.mark.timeout(600)
def test_python_from_conda_forge_with_a_pip_section(lab, index):
    index.publish("alpha", "1.0")
    index.publish("alpha", "2.0")
    files = {
        "env/environment.yml": "channels: [conda-forge, nodefaults]\ndependencies:\n- python=3.12\n"
        f"- pip:\n  - -i {index.url}\n  - -r base.txt\n  - -c pins.txt\n"
        f"  - ./w/{wheel_name('local', '4.0')}\n  - -e ..\n",
        "env/base.txt": "alpha\n",
        "env/pins.txt": "alpha<2\n",
        f"env/w/{wheel_name('local', '4.0')}": wheel("local", "4.0"),
        **project("mine", "hello"),
    }
    command = "python -V | cut -d. -f1,2; mine-cli; " + versions("alpha", "local")
    jobs = []
    for node in ["online-1", "online-2"]:
        lab.add_node(node, online=True)
        jobs.append(lab.submit(command, files, node, conda="env/environment.yml").wait(timeout=280))
    first, second = jobs
    assert first.output == second.output == "Python 3.12\nhello\n1.0 4.0"
    assert "Warning:" not in second.setup.replace("Security Warning:", "")
    managers = {package["name"]: package["manager"] for package in first.lock["packages"]}
    assert (managers["python"], managers["pip"], managers["alpha"]) == ("conda", "conda", "pip")
