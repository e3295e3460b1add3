"""On a busy machine bursts rightly give no figure. A wrong one is never excused."""

import functools

TRIES = 4


class Unmeasured(AssertionError):
    pass


def assert_measured(condition, message="bursts measured too little"):
    if not condition:
        raise Unmeasured(message)


def repeated_if_unmeasured(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        for _ in range(TRIES - 1):
            try:
                return test(*arguments, **fixtures)
            except Unmeasured:
                continue
        return test(*arguments, **fixtures)

    return run
