"""What `import jobsubmit` finds on a job's PYTHONPATH. It gives way to the real package.

PYTHONPATH comes before an environment's own packages, so the node's copy would hide the version
that a job asked for. It therefore lies beside this file, and is used only if there is no other.
"""

import importlib.util
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))

sys.path[:] = [folder for folder in sys.path if folder != HERE]
del sys.modules[__name__]
installed = importlib.util.find_spec(__name__)
if installed is None or installed.origin is None:  # The latter is any folder of that name.
    sys.path.append(os.path.join(HERE, "source"))
package = importlib.import_module(__name__)


def __getattr__(name: str) -> object:
    """A thread that imported at the same moment may have been handed this module."""
    return getattr(package, name)
