/* For the HTML page: the struct types found in each data object, with the cost of each member
 * counted for that object alone. */
#pragma once

#include "analyze/layout/layout.h"

struct object_layout {
    struct object_layout_key {
        uint64_t object;
        const struct known_type *type;
    } key;
    struct layout layout; /* with no users or advice: those are matters of the whole type */
};

struct object_layouts {
    struct known_types types;
    struct table all;
    VEC(uint64_t) objects; /* of `all`, once it is sorted */
};

/** Borrowed; costliest first. layout_make_rows() is left to whoever shows one. */
struct layouts_of_object {
    struct object_layout *all;
    size_t count;
};

/** Borrows the names. */
struct object_layouts object_layouts_make(struct names *names);
void object_layouts_clear(struct object_layouts *layouts);

void object_layouts_add(struct object_layouts *layouts, uint32_t object,
                        struct resolved_sample *resolved);
void object_layouts_end_recording(struct object_layouts *layouts,
                                  const struct ended_recording *recording);
/** Call it after the last recording, and before object_layouts_of(). */
void object_layouts_finish(struct object_layouts *layouts);
struct layouts_of_object object_layouts_of(const struct object_layouts *layouts, uint64_t object);
