/* Reads one process's JIT map as it grows, as `tail -F` would, and bounds the time of each line.
 * What an earlier process left under the same name is passed over. */
#pragma once

#include "base/notes.h"
#include "sample/jit_map.h"

/** How far a file has been read. */
struct file_mark {
    uint64_t size;
    uint64_t hash; /* of the bytes before that, to tell a file that was written anew */
};

/** What the maps of other processes held when they were last seen. */
struct old_maps {
    struct table by_inode;
};

struct map_tail {
    struct process_id process;
    /* Private. */
    char *name;
    int directory, fd;
    uint64_t started; /* since the epoch */
    bool is_own, is_refused, is_buffered, is_dump;
    struct file_mark mark;
    uint64_t seen_size, seen_changed;
    uint64_t first_line;                /* a hash */
    uint64_t polled_ns, grown_after_ns; /* the last poll, and the one before the last growth */
};

/** With the maps that are in /tmp now. */
struct old_maps old_maps_find(void);
void old_maps_clear(struct old_maps *old);

/** Looks where the process sees /tmp, under the pid that it sees. */
struct map_tail map_tail_open(struct process_id process);
/** Adds to the map what was written since the last call. */
void map_tail_poll(struct map_tail *tail, struct old_maps *old, struct jit_map *map);
/** Polls a last time, and notes what the map lacks. */
void map_tail_finish(struct map_tail *tail, struct old_maps *old, struct jit_map *map,
                     struct notes *notes);
void map_tail_clear(struct map_tail *tail);
