"""The chaos run of docs/reliability.md. test_chaos.py runs a short one; scripts/chaos any."""
