"""What `import jobsubmit` finds on a job's PYTHONPATH. It gives way to the real package.

PYTHONPATH comes before an environment's own packages, so the node's copy would hide the version
that a job asked for. It therefore lies beside this file, and is used only if there is no other.
"""

import importlib.util
import os
import sys

NAME = "jobsubmit"
HERE = os.path.dirname(os.path.abspath(__file__))

# Were it taken off sys.path, a thread that is searching that list would skip a folder.
for folder in sys.path:
    if os.path.normpath(folder) == HERE:
        sys.path_importer_cache[folder] = None
sys.modules.pop(NAME, None)
other = importlib.util.find_spec(NAME)
if other and other.origin:
    package = importlib.import_module(NAME)
else:
    # A folder of that name without an __init__.py is no rival, but the job may import from it.
    own_folders = list(other.submodule_search_locations or ()) if other else []
    sys.path.append(os.path.join(HERE, "source"))
    package = importlib.import_module(NAME)
    package.__path__ = [*own_folders, *package.__path__]
if __name__ == "__main__":
    importlib.import_module("runpy").run_module(NAME, run_name="__main__", alter_sys=True)


def __getattr__(name: str) -> object:
    """A thread that imported at the same moment may have been handed this module."""
    return getattr(package, name)
