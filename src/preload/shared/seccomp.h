/* Tells whether a process is under more seccomp filters than the recorder, which has tried the
 * shim's system calls under its own. */
#pragma once

/** A number that grows with each filter of the calling process, or before Linux 5.9 with the
 *  first; negative if /proc does not say. It makes only calls that a loader has made. */
long seccomp_depth(void);
