"""The same jobs as jobs.cove, each in the way that suits Python."""

import asyncio
import datetime
import functools
import heapq
import html
import io
import json
import math
import operator
import sys
import time
import urllib.parse
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class Data:
    def __init__(self, n: int) -> None:
        self.n = n
        self.ascending = list(range(n))
        self.numbers = [i * i * 7919 % 1_000_003 * 64 + i % 61 for i in range(n)]
        self.copy = [x + 1 - 1 for x in self.numbers]
        self.numerals = [str(x) for x in self.numbers]
        self.words = [f"word-{x}" for x in self.numbers]
        self.same_words = [f"word-{x}" for x in self.numbers]
        self.paths = [f"catalogue/products/garden/item/{x}" for x in self.numbers]
        self.points = [(x % 1000, x // 1000) for x in self.numbers]
        self.text = " ".join(self.words)
        self.accented = self.text.replace("o", "ö")
        self.encoded = urllib.parse.quote(self.accented, safe="")
        self.map = tally(self.words)
        self.same_map = tally(self.same_words)
        self.headers = dict.fromkeys(self.words, "")
        self.tree = [{"name": word, "size": 2.5} for word in self.words]
        self.document = json.dumps(self.tree, separators=(",", ":"))


JOBS: dict[str, Callable[[Data], int]] = {
    "Array.get, length": lambda d: sum(d.numbers[i] + len(d.numbers) for i in range(d.n)),
    "Array.contains, indexOf, of numbers": lambda d: (-1 in d.numbers) + d.ascending.index(d.n - 1),
    "Array.contains, of strings": lambda d: "word-none" in d.words,
    "Array.contains, of structs": lambda d: (-1, 0) in d.points,
    "Array.slice": lambda d: len(d.numbers[1:]),
    "Array.map": lambda d: len([x + 1 for x in d.numbers]),
    "Array.filter": lambda d: len([x for x in d.numbers if x % 2 == 0]),
    "Array.fold": lambda d: functools.reduce(operator.xor, d.numbers),
    "Array.sorted, of numbers": lambda d: sorted(d.numbers, reverse=True)[0],
    "Array.sorted, of strings": lambda d: len(sorted(d.words)),
    "Array.sorted, by a field": lambda d: len(sorted(d.points, key=operator.itemgetter(0))),
    "Array.sorted, in order already": lambda d: sorted(d.ascending)[0],
    "Array.sorted, in reverse order": lambda d: sorted(d.ascending, reverse=True)[0],
    "== on arrays": lambda d: (d.numbers == d.copy) + (d.words == d.same_words),
    "rendering an array": lambda d: len(str(d.numbers)),
    "Vector.push, pop": lambda d: push_and_pop(d),
    "Vector.filled, set": lambda d: fill_and_set(d),
    "Vector.remove, near the end": lambda d: remove_near_end(d),
    "Vector.snapshot": lambda d: len(d.numbers.copy()),
    "Vector.set, then break": lambda d: set_then_break(d),
    "Map.of": lambda d: len({word: 1 for word in d.words}),
    "Map.inserted, of numbers": lambda d: len(tally(d.numbers)),
    "Map.inserted, of long strings": lambda d: len(tally(d.paths)),
    "Map.inserted, of structs": lambda d: len(tally(d.points)),
    "Map.get, contains": lambda d: sum(d.map.get(word, 0) + ("" in d.map) for word in d.words),
    "Map.removed": lambda d: remove_all(d),
    "Map.keys, values": lambda d: in_order(tally(d.words)),
    "== on maps": lambda d: d.map == d.same_map,
    "Set.of, toArray": lambda d: sorted(set(d.numbers))[0],
    "Set.inserted, contains": lambda d: distinct(d),
    "Set.removed, of the least": lambda d: drain(d),
    "String.length, not ASCII": lambda d: sum(len(d.accented) for _ in range(d.n)),
    "String.slice": lambda d: sum(d.text[x % d.n : x % d.n + 1] == "o" for x in d.numbers),
    "String.slice, not ASCII": lambda d: sum(d.accented[x % d.n : x % d.n + 1] == "ö" for x in d.numbers),
    "String.chars": lambda d: len(list(d.text)),
    "String.words": lambda d: len(d.text.split()),
    "String.split": lambda d: len(d.text.split(" ")) + len(d.text.split("d-")),
    "String.join": lambda d: len(", ".join(d.words)),
    "String.trim, startsWith, endsWith": lambda d: (
        sum(it.strip().startswith("word-1") or it.endswith("7") for it in d.words)
    ),
    "String.contains, indexOf": lambda d: ("word-none" in d.text) + d.accented.find("x"),
    "String.replace": lambda d: len(d.text.replace("word", "w")),
    "String.toUpper, toLower": lambda d: len(d.text.upper().lower()),
    "String.toUpper, toLower, not ASCII": lambda d: len(d.accented.upper().lower()),
    "String.byteAt, codePointAtByte": lambda d: sum(ord(d.text[i]) + ord(d.text[i]) for i in range(d.n)),
    "String.sliceBytes": lambda d: sum(len(d.text[i : i + 4]) for i in range(d.n)),
    "String.toUtf8, fromUtf8": lambda d: len(bytes(list(d.accented.encode())).decode()),
    "String.fromUtf8Lossy": lambda d: len(bytes([x % 129 for x in d.numbers]).decode(errors="replace")),
    "String.fromCodePoint": lambda d: sum(len(chr(i % 999)) for i in range(d.n)),
    "appending by interpolation": lambda d: append(d),
    "StringBuilder": lambda d: build(d),
    "Int.parse, parseRadix": lambda d: sum(int(it, 16) - int(it) for it in d.numerals),
    "Int.toHex, toDecimal, toStringRadix": lambda d: sum(len(f"{x:08x}{x:09}{x:b}") for x in d.numbers),
    "Int.floorDiv, floorMod, abs, min, max": lambda d: sum(max(min(abs(x // -7), 99), x % 9) for x in d.numbers),
    "Float.parse, format": lambda d: sum(len(f"{float(it) / 7:.3f}") for it in d.numerals),
    "Float.sqrt, exp, ln, log10, pow": lambda d: (
        sum(math.log10(math.exp(math.log(math.sqrt(x + 2))) ** 1.5) > 4 for x in d.numbers)
    ),
    "Float.sin, cos, round, toInt": lambda d: sum(round(math.cos(math.sin(x)) * 9) for x in d.numbers),
    "Scope.spawn, Task.await": lambda d: asyncio.run(spawn_all(d.n // 10)),
    "Shared.lock, Task.cancel": lambda d: asyncio.run(cancel_waiters(d.n // 100)),
    "json.parse": lambda d: len(json.loads(d.document)),
    "json.parse, of one long string": lambda d: len(json.loads(f'"{d.text}"')),
    "json.render": lambda d: len(json.dumps(d.tree, separators=(",", ":"), sort_keys=True)),
    "json.render, of one long string": lambda d: len(json.dumps(d.text)),
    "json.renderPretty": lambda d: len(json.dumps(d.tree, indent=2, sort_keys=True)),
    "html literals, html.join": lambda d: len("".join(f"<b>{html.escape(it)}</b>" for it in d.words)),
    "url.percentEncode": lambda d: len(urllib.parse.quote(d.accented, safe="")),
    "url.percentDecode": lambda d: len(urllib.parse.unquote(d.encoded)),
    "url.encodeQuery, parseForm": lambda d: (
        len(urllib.parse.parse_qs(urllib.parse.urlencode([("a", it) for it in d.words]))["a"])
    ),
    "web.Response.withHeaders": lambda d: (
        len({"content-type": ""} | {name.lower(): it for name, it in d.headers.items()})
    ),
    "datetime.formatIso, parseIso": lambda d: sum(round_trip(x) for x in d.numbers),
}


def tally(keys: list[T]) -> dict[T, int]:  # noqa: UP047, as this runs on Python 3.11 too
    counts: dict[T, int] = {}
    for key in keys:
        counts[key] = counts.get(key, 0) + 1
    return counts


def in_order(counts: dict[str, int]) -> int:
    keys = sorted(counts)
    return len(keys) + [counts[key] for key in keys][0]


def remove_all(d: Data) -> int:
    counts = tally(d.words)
    for word in d.words:
        counts.pop(word, None)
    return len(counts)


def push_and_pop(d: Data) -> int:
    stack, total = [], 0
    for x in d.numbers:
        stack.append(x)
    while stack:
        total += stack.pop()
    return total


def fill_and_set(d: Data) -> int:
    items = [0] * d.n
    for index in range(d.n):
        items[index] = index
    return len(items)


def remove_near_end(d: Data) -> int:
    items = d.numbers.copy()
    while len(items) > 8:
        del items[-8]
    return len(items)


def set_then_break(d: Data) -> int:
    items = d.numbers.copy()
    for index in range(d.n):
        for x in items:
            items[index] = x + 1
            break
    return items[-1]


def distinct(d: Data) -> int:
    seen = set()
    for x in d.numbers:
        if x % d.n not in seen:
            seen.add(x % d.n)
    return len(seen)


def drain(d: Data) -> int:
    left, last = d.numbers.copy(), 0
    heapq.heapify(left)
    while left:
        last = heapq.heappop(left)
    return last


def append(d: Data) -> int:
    text = ""
    for word in d.words:
        text += word
    return len(text)


def build(d: Data) -> int:
    out = io.StringIO()
    for word in d.words:
        out.write(word)
        out.write(word[:2])
        out.write(" ")
    return len(out.getvalue())


def round_trip(seconds: int) -> int:
    text = datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat(timespec="milliseconds")
    return int(datetime.datetime.fromisoformat(text).timestamp())


async def spawn_all(tasks: int) -> int:
    async def one() -> int:
        return 1

    return sum([await task for task in [asyncio.create_task(one()) for _ in range(tasks)]])


async def cancel_waiters(tasks: int) -> int:
    lock = asyncio.Lock()

    async def hold() -> None:
        async with lock:
            await asyncio.sleep(3600)

    waiting = [asyncio.create_task(hold()) for _ in range(tasks)]
    await asyncio.sleep(0)
    for task in reversed(waiting):
        task.cancel()
    return len(await asyncio.gather(*waiting, return_exceptions=True))


def main() -> None:
    data = Data(int(sys.argv[1]))
    for name, job in JOBS.items():
        times = []
        for _ in range(int(sys.argv[2])):
            start = time.perf_counter_ns()
            answer = job(data)
            times.append(time.perf_counter_ns() - start)
        print(min(times), int(answer), name)


main()
