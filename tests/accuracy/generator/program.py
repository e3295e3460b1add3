"""A program as it is being written, and the truth about its accesses."""

import random
from dataclasses import dataclass, field

COUNT = 512  # of the elements of every array; a power of two
NOINLINE = "__attribute__((noinline))"
INLINE = "static inline __attribute__((always_inline))"
INCLUDES = ["<alloca.h>", "<stdlib.h>", "<string.h>", "<sys/mman.h>", '"truth.h"']


@dataclass
class Access:
    """The true names of what one access of a hot loop touches. A view is a (type, member)."""

    views: list  # the object's type, then each type inside it that holds the place
    variable: str = None
    site: str = None  # the comment on each line of the calls that allocated the block
    storage: list = field(default_factory=list)  # views of the raw memory that holds the object
    array: str = None  # the variable or type whose index counts the places, if one does
    owners: list = field(default_factory=list)  # the variables that its scene keeps the block in


@dataclass
class Phase:
    kind: str
    accesses: list


class Program:
    def __init__(self, seed, is_cpp):
        self.random = random.Random(seed)
        self.is_cpp = is_cpp
        self.includes = INCLUDES + ["<new>"] * is_cpp
        self.header, self.main, self.other, self.calls, self.phases = [], [], [], [], []
        self.name_count = 0

    def name(self, stem):
        """No name is used twice, so none is right by chance."""
        self.name_count += 1
        return f"{stem}{self.name_count}"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def site(self):
        return f"/* {self.name('site')} */"

    def function(self, result, parameters, body, stem="walk", where=None):
        """Defines a function, inlined, out of line or in another unit, and gives its name."""
        name = self.name(stem)
        text = "\n".join([f"{result} {name}({parameters})", "{", *body, "}"])
        where = where or self.pick(INLINE, "static", f"static {NOINLINE}", NOINLINE, "other")
        if where == "other":
            self.header.append(f"{result} {name}({parameters});")
            self.other.append(f"{self.pick('', NOINLINE)} {text}")
        elif where == "header":
            self.header.append(f"{self.pick(INLINE, 'static inline')} {text}")
        else:
            self.main.append(f"{where} {text}")
        return name

    def files(self):
        extension = "cpp" if self.is_cpp else "c"
        start = '#include "types.h"'
        parts = {
            "types.h": [f"#include {name}" for name in self.includes] + self.header,
            f"main.{extension}": [start, *self.main, "int main(void)", "{", *self.calls, "}"],
            f"other.{extension}": [start, *self.other],
        }
        return {name: "\n".join(lines) + "\n" for name, lines in parts.items()}
