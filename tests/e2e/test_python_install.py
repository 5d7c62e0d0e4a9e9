"""The Python package as users get it: in a fresh environment, outside the checkout."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import ROOT
from lab import git_repository, write_files

pytestmark = pytest.mark.large

USE = """
import asyncio, importlib, importlib.metadata, pkgutil, sys
import jobsubmit

assert jobsubmit.__file__.startswith(sys.prefix), jobsubmit.__file__
assert importlib.metadata.version("jobsubmit") == jobsubmit.__version__
for module in pkgutil.walk_packages(jobsubmit.__path__, "jobsubmit."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)

job = jobsubmit.Client().submit("cat greeting", working_dir="code", outputs=["greeting"])
print("".join(job.logs(follow=True)), job.wait().download("out")[0].read_text())

async def main():
    async with jobsubmit.AsyncClient() as client:
        print((await (await client.submit("true")).wait()).state)

asyncio.run(main())
"""


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_of_the_package(folder):
    """A build leaves its files beside the source."""
    junk = shutil.ignore_patterns("__pycache__", "build", "*.egg-info", ".*")
    return shutil.copytree(ROOT / "python", folder / "python", ignore=junk)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "uv", "build", "--wheel", "-o", folder, copy_of_the_package(folder))
    return next(folder.glob("*.whl"))


def install_and_use(cluster, folder, requirement, python=sys.executable):
    uv, own_python = [sys.executable, "-m", "uv"], folder / "venv/bin/python"
    run(*uv, "venv", "--python", python, folder / "venv", cwd=folder)
    run(*uv, "pip", "install", "--python", own_python, *requirement, cwd=folder)
    write_files(folder, {"code/greeting": "hello"})
    output = run(own_python, "-W", "error", "-c", USE, cwd=folder, env=cluster.cli_environment())
    assert output == "hello hello\nsucceeded\n"


def test_from_a_wheel(shared_cluster, wheel, tmp_path):
    assert wheel.name.endswith("-py3-none-any.whl")
    assert "jobsubmit/py.typed" in zipfile.ZipFile(wheel).namelist()
    install_and_use(shared_cluster, tmp_path, [wheel])


def test_from_a_git_url(shared_cluster, tmp_path):
    url = git_repository(copy_of_the_package(tmp_path / "repository").parent, {})
    install_and_use(shared_cluster, tmp_path, [f"jobsubmit @ git+{url}#subdirectory=python"])


def test_on_the_oldest_python_with_the_oldest_httpx(shared_cluster, wheel, conda_tool, tmp_path):
    create = [conda_tool, "create", "-qy", "--override-channels", "-c", "conda-forge"]
    run(*create, "-p", tmp_path / "oldest", "python=3.10")
    install_and_use(
        shared_cluster, tmp_path, [wheel, "httpx==0.26.0"], tmp_path / "oldest/bin/python"
    )
