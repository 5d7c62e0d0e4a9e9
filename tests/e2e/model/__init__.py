"""The model-based test of the life cycle. test_model.py runs one seed; scripts/model runs many.

clients.py and nodes.py act at random against two servers, and write what they did into a History.
rules.py says what follows from that history, and invariants.py holds the servers' answers against
it. To extend it, give Client a method and a weight, or add a function to invariants.py.

A seed fixes each thread's dice, not how the threads interleave: a race may need several runs.
"""
