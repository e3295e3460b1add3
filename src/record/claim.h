/* How recorders share the names of files. Each locks its recording for as long as it needs the
 * name, and none renames or replaces a file without having locked it. Nobody waits for a lock.
 *
 * A claim is made in two steps, so that a recorder which fails to start hinders no other, and one
 * which came and went between the steps is still noticed. */
#pragma once

#include <stdbool.h>

/** Starts as zeros. */
struct claim {
    char *path;
    int fd;        /* of the regular file that was at the path, or -1 */
    bool was_busy; /* another recorder had locked it */
};

/** Locks a file until the descriptor is closed; false if another has it locked. */
bool claim_lock(int fd);
/** Whether the path leads to the open file. */
bool path_leads_to(const char *path, int fd);
/** Fails with EEXIST rather than replace a file. */
bool rename_to_free_name(const char *from, const char *to);

/** Notes what is at the path. It does not follow a symbolic link. */
void claim_note(struct claim *claim, const char *path);
/** Locks what was noted. False if another recorder has used the path since, or did then. */
bool claim_take(struct claim *claim);
/** Says that the taken file has been renamed or removed. */
void claim_vacate(struct claim *claim);
/** Renames a file to the taken path. Fails with EEXIST if that was free and no longer is. */
bool claim_fill(const struct claim *claim, const char *from);
void claim_clear(struct claim *claim);
