/* Tells the types whose members a programmer does not name. */
#pragma once

#include <dwarfvars.h>

enum type_role {
    TYPE_IS_PLAIN,     /* its members are named */
    TYPE_IS_WRAPPER,   /* it stands for what it holds or points to: an optional, a smart pointer */
    TYPE_IS_CONTAINER, /* it owns a buffer or nodes */
    TYPE_IS_VIEW,      /* it points into another's: a slice, a span, an iterator */
};

enum type_role type_role_of(struct dwarfvars *vars, const struct dwarfvars_type *type);
/** What indexing a container or view gives, which for a map is the value; or NULL. */
const struct dwarfvars_type *container_element(struct dwarfvars *vars,
                                               const struct dwarfvars_type *container);
/** Whether a member that points to its own struct's type is named like the link of a list or tree.
 */
bool member_is_link(const char *member);
/** Whether a struct may be one that the container keeps its elements or links in. */
bool type_is_node_of(const struct dwarfvars_type *type, const struct dwarfvars_type *container);
