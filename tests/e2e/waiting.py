"""Waiting for what another process does."""

import time


def wait_until(condition):
    """Returns the first true value that it gives."""
    deadline = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value
