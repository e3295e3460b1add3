/* Steps from one entry to the next without decoding attributes.
 *
 * libdw looks each entry's abbreviation up under a lock, and then takes its attributes one by one.
 * Here the length of an abbreviation's entries is worked out once. */
#pragma once

#include "handle.h"

#define KNOWN_ATTRIBUTES 128
#define LISTED_TAGS 128

/** An attribute whose size varies, and the bytes of fixed size that follow it. */
struct varying_part {
    unsigned form;
    size_t then_fixed;
};

/** What all entries with one abbreviation code have in common. */
struct abbreviation {
    uint64_t code;
    size_t fixed; /* bytes before the first part that varies */
    VEC(struct varying_part) varying;
    int tag;
    uint8_t listed_tag; /* 0 for a vendor's */
    bool has_children;
    uint8_t sibling_size; /* of a DW_AT_sibling that ends the entry; else 0 */
    uint64_t attributes[KNOWN_ATTRIBUTES / 64];
    Dwarf_Abbrev *in_libdw;
};

/** As dwarf_hasattr(), for the attributes below KNOWN_ATTRIBUTES. */
static inline bool has_attribute(const struct abbreviation *abbreviation, unsigned attribute)
{
    return abbreviation->attributes[attribute / 64] >> attribute % 64 & 1;
}

/** What to do at the entries with one tag. */
enum {
    STEP_OVER,
    STEP_ENTER, /* go on to the children */
    STEP_VISIT, /* ask the visitor, which returns whether to do that */
};

typedef uint8_t tag_steps[LISTED_TAGS];
typedef bool skim_visitor(void *context, Dwarf_Die *die, const struct abbreviation *abbreviation);

/** Goes through what lies below the parent, in the file's order and up to the first broken entry.
 */
void dv_skim(struct dwarfvars *vars, Dwarf_Die *parent, const tag_steps steps, skim_visitor *visit,
             void *context);
