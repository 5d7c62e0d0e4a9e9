"""The Debian packages that the guest installs."""

import shutil
import subprocess

from harness import ROOT
from harness.downloads import cached


def output_of(script):
    return subprocess.run(script, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def current():
    return ROOT / output_of(ROOT / "scripts/build-deb")


def first_release():
    """Made once, by that release's own script."""

    def fill(folder):
        source = (ROOT / output_of(ROOT / "scripts/build-first-release")).parent / "source"
        copy = shutil.copytree(source, folder / "source")
        shutil.move(output_of(copy / "scripts/build-deb"), folder / "jobsubmit.deb")
        shutil.rmtree(copy)

    return cached("first-release-package", fill) / "jobsubmit.deb"
