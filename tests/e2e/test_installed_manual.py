"""The manual as `cmake --install` lays it out, and so as the package has it. Nothing is built."""

import re
import subprocess

import pytest
from harness import ROOT


@pytest.mark.large
def test_the_installed_copys_links_work(tmp_path):
    build, staged, moved = tmp_path / "build", tmp_path / "staged", tmp_path / "moved"
    subprocess.run(["cmake", "-S", ROOT, "-B", build, "-G", "Ninja"], check=True)
    install = ["cmake", "--install", build, "--component", "manual", "--prefix", staged]
    subprocess.run(install, check=True)
    # A package is unpacked in another place than it was made in.
    staged.rename(moved)

    manual, examples = moved / "share/doc/jobsubmit", moved / "share/jobsubmit/examples"
    pages = [*manual.glob("*.md"), *manual.glob("docs/**/*.md"), *examples.glob("**/*.md")]
    targets = {
        page.parent / path
        for page in pages
        for path in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", page.read_text())
    }
    assert {manual / "CONTRIBUTING.md", manual / "docs/../examples/web-service"} <= targets
    assert [target for target in targets if not target.exists()] == []
    assert all(target.resolve().is_relative_to(moved.resolve()) for target in targets)
