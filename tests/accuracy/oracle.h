/* The truth about one instruction, from the state before it runs. Shares no code with src/arch. */
#pragma once

#include "base/cursor.h"

#include <sys/user.h>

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
    bool is_linkage;  /* call, ret, push, pop or leave */
    unsigned access_count;
    struct true_access accesses[2];
};

struct truth oracle_predict(struct span code, const struct user_regs_struct *registers);
