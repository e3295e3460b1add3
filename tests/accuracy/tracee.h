/* A program under ptrace. Only its first thread is followed. */
#pragma once

#include "process/machine.h"
#include "sample/sample.h"

#include <sys/types.h>
#include <sys/user.h>

struct tracee {
    pid_t pid; /* 0 once it has ended */
    int pending_signal;
    bool has_failed;                   /* it ended other than with status 0 */
    struct user_regs_struct registers; /* at the latest stop, as are these */
    uint64_t pc, sp, thread_pointer;
};

/** Leaves it stopped at its first instruction. Its standard output is discarded. */
struct error *tracee_start(struct tracee *tracee, char **command) MUST_CHECK;
/** Ends the program if it still runs. */
void tracee_clear(struct tracee *tracee);

/** False if more than one instruction's effect came between: a signal, or the program's end. */
bool tracee_step(struct tracee *tracee);
void tracee_run_for(struct tracee *tracee, unsigned microseconds);
struct error *tracee_run_to(struct tracee *tracee, uint64_t address) MUST_CHECK;

struct registers tracee_sampled_registers(const struct tracee *tracee);
/** The address of glibc's table of the thread's TLS blocks. */
uint64_t tracee_tls_table(const struct tracee *tracee);
/** As much of the memory at the address as can be read. */
struct span tracee_read(const struct tracee *tracee, uint64_t address, void *into, size_t size);
/** Replaces what the machine knows of the program's memory with what /proc says. */
void tracee_announce(const struct tracee *tracee, struct machine *machine);
