"""What runs on the node. It travels with each call, as the package `_jobsubmit_function`.

So it imports only itself, cloudpickle and the standard library. Its syntax is that of Python 3.7,
since an image may have one that old, and must be told so in a sentence.
"""
