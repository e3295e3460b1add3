/* The truth about one instruction, from the state before it runs. Shares no code with src/arch. */
#pragma once

#include "tracee.h"

struct true_access {
    uint64_t address;
    unsigned width;
    bool is_load, is_store;
    bool is_known; /* not with a vector index */
};

struct truth {
    uint64_t ip;
    bool is_branch;   /* a conditional one */
    bool is_repeated; /* a string instruction */
    bool is_system_call;
    bool is_linkage; /* call, ret, push, pop or leave; or a preserved register's save or restore */
    unsigned access_count;
    struct true_access accesses[2];
};

/** Of the instruction at its pc. */
struct truth oracle_predict(const struct tracee *tracee);
