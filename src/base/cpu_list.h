/* Lists of CPUs, as the kernel writes them. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

struct cpu_list {
    VEC(unsigned) numbers;
};

void cpu_list_clear(struct cpu_list *cpus);
/** Appends a list such as "0-3,8"; false if the text is not one. */
bool cpu_list_parse(const char *text, struct cpu_list *cpus);
