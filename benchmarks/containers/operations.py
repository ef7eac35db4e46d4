"""The twin of operations.mty."""

import bisect
import collections
import dataclasses
import functools
import heapq
import json
import sys
import time

OPERATIONS = []
timed = OPERATIONS.append


def scattered(n):
    return n * 48271 % 1_000_003


def numbers(size):
    return [scattered(n) for n in range(size)]


def prose(size):
    return "the quick brown fox jumps over a lazy dog again\n" * (size // 10)


@timed
def vec_push_pop(size):
    stack, total = numbers(size), 0
    while stack:
        total += stack.pop()
    return total


@timed
def vec_index(size):
    sums = numbers(size)
    for at in range(1, len(sums)):
        sums[at] = (sums[at - 1] + sums[at]) % 1009
    return sums[-1]


@timed
def vec_sort_search(size):
    ordered, found = sorted(numbers(size)), 0
    for n in range(size // 4):
        wanted = scattered(n * 7)
        at = bisect.bisect_left(ordered, wanted)
        if at < len(ordered) and ordered[at] == wanted:
            found += 1
    return found


@timed
def vec_sort_by(size):
    ordered = sorted(numbers(size), key=functools.cmp_to_key(lambda a, b: b % 1000 - a % 1000))
    return ordered[0] + ordered[size // 2]


@timed
def vec_edit(size):
    every = numbers(size)
    every.extend(every.copy())
    every.reverse()
    every = [n for n in every if n % 3 != 0]
    return len(every) + sum(every) + max(every)


@timed
def map_integers(size):
    table, total = {}, 0
    for n in range(size):
        table[scattered(n) * 4096] = n
    for n in range(size):
        if (value := table.get(n * 4096)) is not None:
            total += value
    for key, value in table.items():
        total += key % 7 + value
    return total


@timed
def map_words(size):
    counts = {}
    for n in range(size):
        word = f"word{scattered(n) % (size // 8)}"
        counts[word] = counts.get(word, 0) + 1
    return len(counts)


@timed
def map_churn(size):
    recent, total = {}, 0
    for n in range(size):
        recent[n] = n
        if (old := recent.pop(n - 1000, None)) is not None:
            total += old
    return total


@timed
def map_groups(size):
    groups = {}
    for n in range(size):
        groups.setdefault(scattered(n) % 500, []).append(n)
    return len(groups[0])


@timed
def set_pairs(size):
    seen, repeats = set(), 0
    for n in range(size):
        cell = (scattered(n) % 300, n % (size // 300))
        if cell in seen:
            repeats += 1
        else:
            seen.add(cell)
    return repeats


@timed
def set_algebra(size):
    some, others = set(numbers(size // 2)), set(range(size // 2))
    return len(some | others) + len(some & others) * 2 + len(some - others)


@timed
def string_build(size):
    text = ""
    for _ in range(size):
        text += "item"
        if len(text) % 3 == 0:
            text += ","
    return len(text)


@timed
def string_pop(size):
    letters, spaces = list(prose(size // 4)), 0
    while letters:
        if letters.pop() == " ":
            spaces += 1
    return spaces


@timed
def str_chars(size):
    letters = 0
    for letter in prose(size).replace("a", "ä"):
        if letter.isalpha():
            letters += 1
    return letters


@timed
def str_split_join(size):
    total = 0
    for line in prose(size * 4).splitlines():
        total += len("--".join(line.split(" ")))
    return total


@timed
def str_search(size):
    text = prose(size * 10)
    changed = text.replace("lazy", "sleepy").upper()
    return len(changed) + text.count("again") + max(text.find("cat"), 0)


@timed
def str_numbers(size):
    total = 0
    for n in range(size):
        total += int(str(scattered(n)))
    return total


@timed
def bytes_build_decode(size):
    built, total = bytearray(), 0
    for n in range(size):
        built.append(n % 26 + 97)
    for byte in built:
        total += byte
    return total + len(built.decode())


@dataclasses.dataclass
class Link:
    value: int
    next: "Link | None"


@timed
def box_list(size):
    head, total = None, 0
    for value in range(size):
        head = Link(value, head)
    while head:
        total += head.value
        head = head.next
    return total


@timed
def deque_queue(size):
    queue, total = collections.deque(), 0
    for n in range(size):
        queue.append(n)
        if n % 4 != 0:
            total += queue.popleft()
    return total


@timed
def heap_queue(size):
    heap, total = [], 0
    for n in range(size // 2):
        heapq.heappush(heap, -scattered(n))
    while heap:
        total = (total * 3 - heapq.heappop(heap)) % 1_000_003
    return total


@timed
def json_round_trip(size):
    row = r'{"id":12345,"name":"a \"name\"","ok":true,"scores":[1.5,2.25,null]}'
    text = "[" + (row + ",") * (size // 20) + row + "]"
    return len(json.dumps(json.loads(text), separators=(",", ":"), sort_keys=True))


for operation in OPERATIONS:
    started = time.process_time_ns()
    checksum = operation(int(sys.argv[1]))
    print(operation.__name__, checksum, (time.process_time_ns() - started) // 1000)
