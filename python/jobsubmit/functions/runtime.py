"""The files that let a bare Python run a call: the runner, cloudpickle, and the client's libraries.

They come with their bytecode. Each job has a fresh copy, and would else compile them every time.
"""

from __future__ import annotations

import functools
import importlib.util
import io
import marshal
import sys
import zipfile
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path

from .imports import locate
from .needs import files_of
from .remote import records

# All that the client may import, which is pure Python.
CLIENT_LIBRARIES = (
    *("httpx", "httpcore", "h11", "idna", "certifi"),
    *("anyio", "sniffio", "typing_extensions", "exceptiongroup", "tomli"),
)
UNCHECKED_HASH = (1).to_bytes(4, "little")  # PEP 552: valid whatever the source file's time.


def _files(module: str) -> dict[str, Path]:
    location = locate(module)
    return files_of(module, location) if location else {}


def _bytecode(source: Path) -> bytes:
    code = SourceFileLoader("module", str(source)).get_code("module")
    source_hash = importlib.util.source_hash(source.read_bytes())
    return importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + source_hash + marshal.dumps(code)


def _compiled(files: dict[str, Path]) -> dict[str, bytes]:
    compiled = {path: source.read_bytes() for path, source in files.items()}
    for path, source in files.items():
        if path.endswith(".py"):
            folder, _, name = path.removesuffix(".py").rpartition("/")
            cached = f"{folder}/__pycache__/{name}.{sys.implementation.cache_tag}.pyc"
            compiled[cached] = _bytecode(source)
    return compiled


@functools.cache
def runner_files() -> dict[str, bytes]:
    own = Path(records.__file__).parent.glob("*.py")
    return _compiled({f"{records.PACKAGE}/{it.name}": it for it in own} | _files("cloudpickle"))


@functools.cache
def client_files() -> dict[str, bytes]:
    """The caller's own release of jobsubmit, whose objects the call may hold."""
    place = f"{records.PACKAGE}/{records.MODULES}"
    files = {f"{place}/{path}": it.read_bytes() for path, it in _files("jobsubmit").items()}
    return files | {f"{records.PACKAGE}/{records.CLIENT_LIBRARIES}": _client_libraries()}


def _client_libraries() -> bytes:
    """One archive, since a node would take long to copy their hundreds of files for each job."""
    for entry in sys.path:
        if entry.endswith(f"{records.PACKAGE}/{records.CLIENT_LIBRARIES}"):
            return Path(entry).read_bytes()  # We are a function ourselves.
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for library in CLIENT_LIBRARIES:
            for path, source in _files(library).items():
                if path.endswith(tuple(EXTENSION_SUFFIXES)):
                    continue  # tomli's speed-ups, which stand beside its sources.
                versions = {path: source.read_bytes()}
                if path.endswith(".py"):
                    versions[f"{path}c"] = _bytecode(source)
                for name, data in versions.items():
                    archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 1)
    return content.getvalue()
