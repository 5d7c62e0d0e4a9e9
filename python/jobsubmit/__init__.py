"""Submit commands and functions to a jobsubmit cluster, and follow them.

import jobsubmit

job = jobsubmit.Client().submit("python train.py", working_dir=".", gpus=1)
job.wait()
"""

__version__ = "0.2.0"

# Every job can import this package, also one that has no httpx, and `report` must be free to use.
# So each name is loaded on first use, and even `typing` is not imported here.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._async_client import AsyncClient as AsyncClient
    from ._async_job import AsyncJob as AsyncJob
    from ._client import Client as Client
    from ._errors import Error as Error
    from ._errors import InvalidArgument as InvalidArgument
    from ._errors import JobCancelled as JobCancelled
    from ._errors import JobFailed as JobFailed
    from ._errors import JobWarning as JobWarning
    from ._errors import NotFound as NotFound
    from ._errors import Unavailable as Unavailable
    from ._job import Job as Job
    from .curves import report as report

_MODULES = {
    "AsyncClient": "_async_client",
    "AsyncJob": "_async_job",
    "Client": "_client",
    "Error": "_errors",
    "InvalidArgument": "_errors",
    "Job": "_job",
    "JobCancelled": "_errors",
    "JobFailed": "_errors",
    "JobWarning": "_errors",
    "NotFound": "_errors",
    "Unavailable": "_errors",
    "report": "curves",
}

if not TYPE_CHECKING:  # Or a type checker would accept any misspelt name.
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        try:
            module = import_module(f".{_MODULES[name]}", __name__)
        except ModuleNotFoundError as error:
            if error.name != "httpx":
                raise
            raise ModuleNotFoundError(
                f"jobsubmit.{name} needs httpx, which this Python lacks. In a job, ask for it "
                'among the job\'s packages: pip=["httpx"], or --pip httpx.',
                name="httpx",
            ) from None
        globals()[name] = getattr(module, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*_MODULES, "__version__"]
