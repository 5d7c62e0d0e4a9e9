"""The `__main__` of a process that a function starts by multiprocessing's spawn or forkserver."""

import os

from .runner import PLACE_VARIABLE, Calls

if __name__ == "__mp_main__":
    _calls = Calls(os.environ[PLACE_VARIABLE])
    _calls.load()
    globals().update(_calls.globals_of_main)
