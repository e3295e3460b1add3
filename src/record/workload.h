/* The command that is recorded, and the signals that are passed on to it.
 *
 * It is forked before the recorder changes anything about its own process, so it runs with the
 * signal mask, dispositions, limits and descriptors that memprof was given. */
#pragma once

#include "base/error.h"
#include "base/notes.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

struct workload {
    pid_t pid;
    int signal_fd; /* readable when workload_follow() has something to do */
    bool has_ended;
    int exit_status;      /* once it has ended: its own, or 128 + the signal */
    unsigned stop_count;  /* signals so far that asked for an end, such as Ctrl-C */
    int last_stop_signal; /* the latest of them */

    /* Private. */
    const char *name;
    int gate; /* the child waits on this, and answers if exec fails */
    sigset_t original_mask;
    int fatal_signal; /* 0 if it exited, or workload_terminate() ended it */
    bool has_dumped_core, was_terminated, ignores_interrupts;
};

/** Forks a child that waits before its exec, and takes over this process's signals. Call it while
 *  there is one thread. Borrows the command. With no command, only signals are followed, and the
 *  workload counts as one that has ended well. */
struct error *workload_fork(char **command, struct workload **out) MUST_CHECK;
/** A child that was never started ends; one that was runs on. */
void workload_free(struct workload *workload);
DEFINE_OWNED(workload)

/** Lets the child exec, and waits until it has. */
struct error *workload_start(struct workload *workload) MUST_CHECK;
/** Passes on signals that were sent to memprof alone, and notices the end. Never waits. */
void workload_follow(struct workload *workload);
/** Sends SIGTERM. To die of that counts as success. */
void workload_terminate(struct workload *workload);
/** Notes the signal that it died of, if any. Whoever pressed Ctrl-C needs no warning of it. */
void workload_note_death(const struct workload *workload, struct notes *notes);
/** Waits for the end, or until another signal asks to stop. Returns the status to exit with. */
int workload_wait(struct workload *workload);
