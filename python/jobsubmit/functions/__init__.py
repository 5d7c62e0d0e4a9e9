"""Python functions as jobs. `Client.executor()` is the way in; docs/functions.md is the manual."""
