"""Each failure is provoked for real, and must get its hint."""

import pickle
import socket

import pytest
from repositories import project, wheel_name

UNEXECUTABLE = {"run.sh": ("#!/bin/sh\n", 0o644)}
OLDER_PICKLE = b"ccollections\nRenamedSince\n."
NEWER_PICKLE = b"\x80\x09" + pickle.dumps(1)[2:]
LOAD = 'python3 -c \'import pickle; pickle.load(open("m.pkl", "rb"))\''
WITHOUT_TOOLS = "PATH=/nowhere; "

JOB_FAILURES = {
    "a package": ("python3 -S -c 'import sklearn'", None, "scikit-learn) to runtime_env.pip"),
    "an ignored module": (
        "python3 -c 'import vendor.thing'",
        {".gitignore": "*.log\nvendor/\n"},
        "vendor/ is ignored when packing, by .gitignore, line 2 (vendor/)",
    ),
    "an ignored part of a package": (
        "python3 -c 'import app.data'",
        {"app/__init__.py": "", "app/.gitignore": "data\r\n"},
        "by app/.gitignore, line 1",
    ),
    "a module in a subfolder": (
        "python3 -c 'import util'",
        {"src/util.py": ""},
        "PYTHONPATH=.:src",
    ),
    "our package": ("PYTHONPATH=src python3 -S -c 'import jobsubmit'", None, "src:$PYTHONPATH"),
    "a module of Windows": ("python3 -c 'import winreg'", None, "only on Windows"),
    "a part of a package": ("python3 -c 'import json.nope'", None, "'json' is there"),
    "a script without a working dir": ("python3 train.py", None, "no working dir, so train.py"),
    "a script in a subfolder": ("python3 train.py", {"src/train.py": ""}, "has src/train.py"),
    "a shell script": ("bash run.sh", {"x": ""}, "run.sh is not in the working dir"),
    "an ignored file": (
        "python3 -c 'open(\"data/a.csv\")'",
        {".jobsubmitignore": "data/"},
        "--include 'data/a.csv'",
    ),
    "a file of the submitter's": ("python3 -c 'open(\"/Users/a/b\")'", None, "not on the node"),
    "a command": ("trian --fast", None, "'trian' is not on the node's PATH"),
    "a command under sh": (["sh", "-c", "trian"], None, "'trian' is not on the node's PATH"),
    "a command as an array": (["trian"], None, "'trian' is not on the node's PATH"),
    "a script without ./": ("run.sh", {"run.sh": "#!/bin/sh"}, "write ./run.sh"),
    "no execute bit": ("./run.sh", UNEXECUTABLE, "chmod +x"),
    "no execute bit, as an array": (["./run.sh"], UNEXECUTABLE, "chmod +x"),
    "CRLF": ("./run.sh", {"run.sh": "#!/bin/sh\r\ntrue\r\n"}, "CRLF"),
    "CRLF, as an array": (["./run.sh"], {"run.sh": "#!/bin/sh\r\n"}, "CRLF"),
    "CRLF under env": ("./run.sh", {"run.sh": "#!/usr/bin/env sh\r\n"}, "CRLF"),
    "CRLF under bash": ("bash run.sh", {"run.sh": "true\r\n\r\n"}, "CRLF"),
    "CRLF under sh": ("sh run.sh", {"run.sh": "true\r\n"}, "CRLF"),
    "CRLF in a loop": ("bash run.sh", {"run.sh": "for x in 1; do\r\n:\r\ndone\r\n"}, "CRLF"),
    "an interpreter": ("./t.py", {"t.py": "#!/opt/mac/python\n"}, "(#!/opt/mac/python)"),
    "a pickle of other code": (LOAD, {"m.pkl": OLDER_PICKLE}, "A pickle"),
    "a pickle of a newer Python": (LOAD, {"m.pkl": NEWER_PICKLE}, "A pickle"),
    "one's own module, never sent": ("python3 -c 'import utils'", None, "none of your files"),
    "one's own module, not packed": ("python3 -c 'import models'", {"x": ""}, "your own code, and"),
    "one's own module, above the script": (
        "PYTHONPATH= python3 scripts/t.py",
        {"scripts/t.py": "import acme", "acme/__init__.py": ""},
        "at the top of the working dir",
    ),
    "a prompt": ("python3 -c 'input()'", None, "no terminal"),
    "an activation": ("source venv/bin/activate && python3 t.py", None, "--conda NAME"),
    "conda activate": (WITHOUT_TOOLS + "conda activate train", None, "--conda NAME"),
    "module load": (WITHOUT_TOOLS + "module load cuda\nnvcc-12 x.cu", None, "bash -l"),
    "srun": (WITHOUT_TOOLS + "srun python3 t.py", None, "srun is Slurm's"),
    "bash's words under sh": (["dash", "-c", "source x"], None, "written for bash"),
    "a program that Python starts": (
        "python3 -c 'import subprocess; subprocess.run([\"trian\"])'",
        None,
        "'trian' is not on the node's PATH",
    ),
    "a folder to write in": ("python3 t.py", {"t.py": "open('out/a', 'w')"}, "Create it first"),
    "a path with ~": ("python3 -c 'open(\"~/a\")'", None, "Only a shell expands"),
    "a full disk": ("echo x > /dev/full", None, "disk"),
    "a signal": ("kill -SEGV $$", None, "SIGSEGV"),
    "a signal under a shell": ("sh -c 'kill -BUS $$'; exit $?", None, "SIGBUS"),
}


@pytest.mark.parametrize("case", JOB_FAILURES)
def test_a_job_failure_gets_its_hint(lab, case):
    command, files, hint = JOB_FAILURES[case]
    failure = lab.run(command, files).failure
    assert hint in (failure["hint"] or ""), failure


def test_a_failure_quotes_its_traceback_and_guesses_nothing(lab):
    code = "for i in range(5000): print('step', i)\ndef train(): 1 / 0\ntrain()\n"
    failure = lab.run("python3 t.py 2>&1", {"t.py": code}).failure
    assert failure["message"] == "The job exited with code 1: ZeroDivisionError: division by zero"
    assert failure["log_tail"].startswith("Traceback (most recent call last):")
    assert failure["hint"] is None


def test_a_long_traceback_quotes_its_exception(lab):
    calls = "".join(f"def f{i}(): f{i + 1}()\n" for i in range(200))
    code = calls + "def f200(): raise ValueError('too wide:\\n' + ('x' * 99 + '\\n') * 50)\nf0()"
    job = lab.run("python3 t.py", {"t.py": code})
    assert job.failure["message"].startswith("The job exited with code 1: ValueError: too wide: x")
    assert (
        "exit 1: ValueError: too wide"
        in lab.cluster.cli("list", "--state", "failed", "--all").stdout
    )


def test_an_exception_that_was_survived_is_not_blamed(lab):
    code = "import sys, traceback\ntry: import apex\nexcept ImportError: traceback.print_exc()\n"
    failure = lab.run("python3 t.py", {"t.py": code + "sys.exit('the loss is NaN')"}).failure
    assert (failure["message"], failure["hint"]) == ("The job exited with code 1.", None)
    assert failure["log_tail"].endswith("the loss is NaN")


SETUP_FAILURES = {
    "an unknown package": (["alhpa"], "alhpa", "has a 'alhpa'"),
    "an unknown version": (["alpha==9"], "alpha==9", "has a 'alpha'"),
    "a conflict": (["alpha==1.0", "strict"], "strict", "conflict"),
    "another Python": (["future"], "Python", "runtime_env.python"),
    "wheels for older Pythons": (["dated==1.15"], "dated", "--python 3.7"),
    "wheels for Windows": (["winonly"], "winonly", "winonly is only for Windows"),
    "a path of another machine": (["certifi @ file:///build/certifi/work"], "/build", "pip freeze"),
}


@pytest.mark.parametrize("case", SETUP_FAILURES)
def test_a_setup_failure_gets_its_hint(lab, index, case):
    index.publish("alpha", "1.0")
    index.publish("alpha", "2.0")
    index.publish("strict", "1.0", requires=["alpha>=2"])
    index.publish("future", "1.0", python=">=3.99")
    index.publish_file("dated", "dated-1.15-cp37-cp37m-manylinux2010_x86_64.whl", b"")
    index.publish_file("winonly", "winonly-1-py3-none-win_amd64.whl", b"")
    lines, quoted, hint = SETUP_FAILURES[case]
    failure = lab.run("true", pip=[f"-i {index.url}", *lines]).failure
    assert failure["kind"] == "setup"
    assert quoted in failure["message"]
    assert failure["log_tail"].lstrip().startswith(("error", "×"))
    assert hint in failure["hint"]


def test_an_unreachable_index(lab):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://ada:hunter2@127.0.0.1:{unheard.getsockname()[1]}"
        job = lab.run("true", pip=["alpha"], pip_options=["-i", url, "--retries", "0"])
    assert "cannot reach" in job.failure["hint"]
    assert "hunter2" not in job.setup + str(job.failure)


def test_an_index_that_wants_a_login(lab, index):
    index.login = "ada:secret"
    # Installers tell of a refused listing as of a package that does not exist.
    assert "login" in lab.run("true", pip=[f"-i {index.url}", "alpha"]).failure["hint"]
    direct = f"alpha @ {index.url}/{wheel_name('alpha', '1.0')}"
    assert "--secret" in lab.run("true", pip=[direct]).failure["hint"]


def test_a_build_that_imports_another_package(lab):
    files = project("kernels", "") | {"backend.py": "import torch"}
    assert "--build-after" in lab.run("true", files, project=".").failure["hint"]
