"""Fits Ray and mpi4py to a job where they have no setting for it. Each of its Pythons runs this.

It must work in any Python that Ray supports, and change nothing where Ray's modules are otherwise.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

HERE = os.path.dirname(__file__)


def hide_the_cloud(_module: Any) -> None:
    """Even with reports off, Ray's head asks the clouds' metadata addresses where it runs, unless
    it finds a cluster's description in the home folder. Only that process gets another home."""
    is_head = sys.argv[0].endswith("/dashboard/dashboard.py")
    if is_head and os.environ.get("RAY_USAGE_STATS_ENABLED") == "0":
        os.environ["HOME"] = HERE


def use_the_gangs_address(services: Any) -> None:
    """Ray would take the address of the node's route to a public name server."""
    if os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
        own = os.environ["JOBSUBMIT_HOSTS"].split(",")[int(os.environ["JOBSUBMIT_RANK"])]
        services.node_ip_address_from_perspective = lambda *_, **__: own


def ask_the_jobs_ray(state_api: Any) -> None:
    """The state API shares its setting with the Jobs API, which points at the queue."""

    def find_dashboard(address: str | None) -> Any:
        if address and "://" in address:
            return address
        ray = sys.modules["ray"]
        own = ray.get_runtime_context().gcs_address if ray.is_initialized() else None
        return state_api.ray_address_to_api_server_url(address or own)

    state_api.get_address_for_submission_client = find_dashboard


def leave_after_an_exception(_mpi: Any) -> None:
    """Python would go on into MPI_Finalize, and wait there for processes that wait for this one.
    MPI_Abort would not do, since mpiexec may then drop the traceback."""
    show = sys.excepthook

    def show_and_leave(*exception: Any) -> None:
        show(*exception)
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)

    if "PMI_RANK" in os.environ:
        sys.excepthook = show_and_leave


AFTER_IMPORT = {
    "mpi4py.MPI": leave_after_an_exception,
    "ray": hide_the_cloud,
    "ray._private.services": use_the_gangs_address,
    "ray.util.state.api": ask_the_jobs_ray,
}


class Finder:
    """Leaves the finding to the others, and has the module adjusted once it has run."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if name not in AFTER_IMPORT:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if hasattr(loader, "exec_module"):
            execute = loader.exec_module

            def execute_and_adjust(module: Any) -> None:
                execute(module)
                if module.__name__ == name:
                    AFTER_IMPORT[name](module)

            loader.exec_module = execute_and_adjust
        return spec


def run_the_one_we_hide() -> None:
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != HERE])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


sys.meta_path.insert(0, Finder())
run_the_one_we_hide()
