"""The work of `work.cove`, but less, under the hook that the argument names.

Prints its answer and the count of events. The hooks are those of `sys.monitoring`, so before
Python 3.12 it prints nothing.
"""
import sys


def fib(n: int) -> int:
    if n < 2:
        return n
    return fib(n - 1) + fib(n - 2)


def tally(_code: object, _offset: int) -> None:
    global count
    count += 1


def by_line(_code: object, line: int) -> None:
    lines[line] += 1


count, lines = 0, [0] * 100
if hasattr(sys, "monitoring"):
    monitoring, events = sys.monitoring, sys.monitoring.events
    event, hook = {
        "none": (events.NO_EVENTS, None),
        "instructions": (events.INSTRUCTION, tally),
        "lines": (events.LINE, by_line),
        "calls": (events.PY_START, tally),
    }[sys.argv[1]]
    monitoring.use_tool_id(monitoring.PROFILER_ID, "count")
    if hook:
        monitoring.register_callback(monitoring.PROFILER_ID, event, hook)
    monitoring.set_events(monitoring.PROFILER_ID, event)
    total = sum(fib(n) for n in range(1, 28))
    monitoring.set_events(monitoring.PROFILER_ID, events.NO_EVENTS)
    print(total, count + sum(lines))
