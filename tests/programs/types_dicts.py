"""Keeps an interpreter busy with dictionaries, for the number of rounds in argv[1]."""

import sys

words = [f"word{i}" for i in range(50_000)]
for _ in range(int(sys.argv[1])):
    counts = {}
    for i, word in enumerate(words):
        counts[word] = counts.get(word, 0) + i
    records = {i: {"name": word, "count": counts[word]} for i, word in enumerate(words)}
    total = sum(record["count"] for record in records.values())
    for word in words[::2]:
        del counts[word]
