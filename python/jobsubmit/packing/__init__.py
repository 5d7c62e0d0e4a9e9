"""What the CLI does to a spec before it sends one, in Python. It is private to the package.

tests/e2e/test_python_packing.py holds the two together: a folder has the same id from both.
"""

from .preparing import prepare
from .uploads import Uploads, upload_files, upload_folder

__all__ = ["Uploads", "prepare", "upload_files", "upload_folder"]
