"""Sorts what a call imports into files that travel with it and packages that the node installs."""

from __future__ import annotations

import functools
import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path, PurePosixPath

from .distributions import Distribution, installed_in, normalize, owners_of
from .imports import Location, locate, read_source

MAX_DATA_FILE = 1 << 20
MAX_DATA = 16 << 20
MAX_DATA_FILES = 1000
CODE_SUFFIXES = (".py", *EXTENSION_SUFFIXES)
# These the node has, or gets with the runner.
PROVIDED = {"__main__", "__mp_main__", "cloudpickle", *sys.stdlib_module_names}
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def package_files(folder: Path) -> Iterator[Path]:
    """All but hidden files, caches and environments. A folder of very many comes as itself."""
    for parent, folders, names in os.walk(folder, followlinks=True):
        if len(folders) + len(names) > MAX_DATA_FILES and "__init__.py" not in names:
            folders.clear()  # A dataset, which would take long to list for each call.
            yield Path(parent)
            continue
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".")
            and name not in ("__pycache__", "node_modules")
            and not Path(parent, name, "pyvenv.cfg").exists()
            and not _is_loop(Path(parent, name))
        )
        files = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from (file for file in files if file.is_file())


def _is_loop(folder: Path) -> bool:
    """Whether it is a link to a folder by which we came, or to one above that."""
    return folder.is_symlink() and any(
        it.resolve().is_relative_to(folder.resolve()) for it in folder.parents
    )


def files_of(name: str, location: Location) -> dict[str, Path]:
    """A module's file or all of a package's, by their paths in a folder of `sys.path`."""
    place = name.replace(".", "/")
    if location.file is None:
        return {}
    if not location.folders:
        return {f"{place}{location.file.name[location.file.name.rfind('.') :]}": location.file}
    folder = location.file.parent
    return {f"{place}/{it.relative_to(folder).as_posix()}": it for it in package_files(folder)}


class Needs:
    """With `pins` off, the job has an environment of its own, so only files are found."""

    def __init__(self, modules: Iterable[str], pins: bool, builds_project: bool) -> None:
        self.files: dict[str, Path | bytes] = {}
        self.sources: dict[str, str] = {}  # The paths of the modules that travel, by name.
        self.left_out: set[str] = set()
        self.uses_jobsubmit = False
        self._pins, self._builds_project = pins, builds_project
        self._distributions: dict[str, Distribution] = {}
        self._seen: set[str] = set()
        self._data: dict[str, Path] = {}
        self._pending = list(modules)
        while self._pending:
            self._add_module(self._pending.pop())
        self._add_data()

    @property
    def requirements(self) -> list[str]:
        installed = (it for it in self._distributions.values() if not it.travels_as_files)
        return sorted({it.requirement for it in installed if it.requirement})

    def _add_module(self, name: str) -> None:
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in self._seen or not name:
            return
        self._seen.add(name)
        if top == "jobsubmit":
            self.uses_jobsubmit = True
        if top == "jobsubmit" or (top in PROVIDED and not _shadows_standard_library(top)):
            return
        self._pending.append(parent)
        location = locate(name)
        if location is None or location.file is None or not location.file.is_file():
            return
        root = _root_of(name, location.file, is_package=bool(location.folders))
        owners = owners_of(location.file, root) if root else []
        if owners and not self._pins:
            return
        for owner in owners:
            self._add_distribution(owner)
        if all(owner.travels_as_files for owner in owners):
            self._add_own(name, location, location.file)

    def _add_distribution(self, distribution: Distribution) -> None:
        """With its dependencies, since pandas's frames are no use with another NumPy's arrays."""
        if distribution.name in self._distributions or distribution.name == "jobsubmit":
            return
        self._distributions[distribution.name] = distribution
        if distribution.travels_as_files:
            self.files.update(distribution.metadata_files())
        for name in distribution.dependencies:
            dependency = next((it for it in self._installed if it.name == name), None)
            if dependency and not dependency.origin:
                self._add_distribution(dependency)

    @functools.cached_property
    def _installed(self) -> list[Distribution]:
        return [it for folder in sys.path for it in installed_in(Path(folder).absolute())]

    def _add_own(self, name: str, location: Location, file: Path) -> None:
        if file.name.endswith(tuple(EXTENSION_SUFFIXES)) and sys.platform != "linux":
            if self._builds_project:
                return
            raise ImportError(
                f"The call needs {name}, which is compiled for this machine ({file}). Give the "
                "executor project=, so that the node builds it.",
                name=name,
            )
        if not any(it in self.files for it in _possible_paths(name)):
            for path, source in files_of(name, location).items():
                is_code = path.endswith(CODE_SUFFIXES)
                (self.files if is_code else self._data)[path] = source
        if location.folders and "." not in name:
            self._add_editable_metadata(name, file)
        if file.suffix == ".py":
            self.sources[name] = _possible_paths(name)[bool(location.folders)]
            package = name if location.folders else name.rpartition(".")[0]
            source_code = read_source(file, package)
            self._pending.extend(source_code.imports)
            self._add_files_named(source_code.file_names, file.parent, package)

    def _add_editable_metadata(self, name: str, file: Path) -> None:
        for it in self._installed:
            is_its_project = it.is_editable and file.as_uri().startswith(it.origin["url"] + "/")
            if is_its_project or (it.is_editable and it.name == normalize(name)):
                self.files.update(it.metadata_files())

    def _add_files_named(self, names: Iterable[str], folder: Path, package: str) -> None:
        """As in `Path(__file__).parent / "labels.json"`."""
        for name in names:
            path = PurePosixPath(name)
            is_plain = not any(part.startswith((".", "/")) or "\\" in part for part in path.parts)
            if is_plain and os.path.isfile(folder / path):
                self._data[PurePosixPath(*package.split("."), path).as_posix()] = folder / path

    def _add_data(self) -> None:
        """Smallest first: settings and templates fit, and a package's stray checkpoints do not."""
        total = 0
        by_size = sorted((it.stat().st_size, path) for path, it in self._data.items())
        for count, (size, path) in enumerate(by_size):
            total += size
            fits = size <= MAX_DATA_FILE and total <= MAX_DATA and count < MAX_DATA_FILES
            if fits and self._data[path].is_file():
                self.files[path] = self._data[path]
            else:
                self.left_out.add(path)


def _possible_paths(name: str) -> tuple[str, str]:
    place = name.replace(".", "/")
    return f"{place}.py", f"{place}/__init__.py"


def _root_of(name: str, file: Path, is_package: bool) -> Path | None:
    depth = name.count(".") + is_package
    return file.parents[depth] if depth < len(file.parents) else None


def _shadows_standard_library(name: str) -> bool:
    """As a project's own `statistics.py` or `profile/` does."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return (
        name in sys.stdlib_module_names
        and str(file).endswith(".py")
        and not Path(str(file)).resolve().is_relative_to(STANDARD_LIBRARY.resolve())
        and "setuptools" not in Path(str(file)).parts  # It puts in its own distutils.
    )
