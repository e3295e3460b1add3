/* Debug entries: their attributes, their relatives and their qualified names. */
#pragma once

#include "skim.h"
#include "units.h"

#define FOR_CHILDREN(child, parent)                                                                \
    for (Dwarf_Die child, *more_##child = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL;    \
         more_##child; more_##child = dwarf_siblingof(&(child), &(child)) == 0 ? &(child) : NULL)

typedef VEC(Dwarf_Die) die_list;

/** The list that the map has for the key; a new one if it had none. */
die_list *dv_entries_under(struct dwarfvars *vars, struct map *map, uint64_t key);

/** Unlike an offset, this is unique across split units and dwz files. */
static inline uint64_t die_key(const Dwarf_Die *die)
{
    return (uintptr_t)die->addr;
}

/** Keeps a recursive walk going forward: broken sibling links could lead it through the same
 *  entries again and again. */
static inline bool advance(uint64_t *last, const Dwarf_Die *die)
{
    if (die_key(die) <= *last)
        return false;
    *last = die_key(die);
    return true;
}

static inline bool is_record_tag(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/** The entry's own attribute, if that is a constant. */
uint64_t dv_number(Dwarf_Die *die, unsigned attribute, uint64_t otherwise);
bool dv_flag(Dwarf_Die *die, unsigned attribute);
/** Follows the entry's own reference. `target` may be `die`, and stays as it is on failure. */
bool dv_follow(struct dwarfvars *vars, Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);
/** Moves to the entry that this one is an instance or the definition of. */
bool dv_step_to_origin(struct dwarfvars *vars, Dwarf_Die *die);
/** The end of those steps, which stands in the scope that the source code declares it in. */
Dwarf_Die dv_declaration(struct dwarfvars *vars, Dwarf_Die *die);
/** The entry's type, or its origin's; false for void. `type` may be `die`. */
bool dv_type_entry(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Die *type);
/** False at the top of a unit. `parent` may be `die`. */
bool dv_parent(struct dwarfvars *vars, Dwarf_Die *die, Dwarf_Die *parent);

const char *dv_linkage_name(Dwarf_Die *die);
/** With its namespaces and classes; NULL if it has no name. */
const char *dv_qualified_name(struct dwarfvars *vars, Dwarf_Die *die);

#define RECORD_STEPS(step)                                                                         \
    [DW_TAG_structure_type] = (step), [DW_TAG_class_type] = (step), [DW_TAG_union_type] = (step)

struct walk;
/** Returns whether to visit the entry's children. */
typedef bool walk_visitor(struct walk *walk, Dwarf_Die *die,
                          const struct abbreviation *abbreviation);

struct walk {
    struct dwarfvars *vars;
    const uint8_t *steps; /* tag_steps */
    walk_visitor *visit;
    void *context;
    bool follows_imports;
    bool is_for_c; /* dv_walk_file() then passes over the units of other languages */
    struct map imported;
    int depth; /* of imports */
};

void dv_walk_unit(struct walk *walk, struct unit *unit);
/** Every unit once, imported ones included. */
void dv_walk_file(struct walk *walk);
