#include "resolve/holders/containers.h"

#include "base/text.h"
#include "resolve/holders/go_library.h"
#include "resolve/pointee.h"

#include <strings.h>

#define MAX_BASE_DEPTH 4

/* The patterns are for a type's name without its template arguments. */

static const char *const libraries[] = {"std::*",  "__gnu_cxx::*", "__gnu_pbds::*", "boost::*",
                                        "absl::*", "Eigen::*",     "tbb::*",        "alloc::*",
                                        "core::*", "hashbrown::*", "indexmap::*",   "smallvec::*"};

static const char *const library_structs[] = {"std::*pair", "std::*tuple", "std::_Tuple_impl",
                                              "std::_Head_base"};

static const char *const library_wrappers[] = {
    "*_ptr",        "std::*array",     "std::*optional",  "std::*variant",
    "std::*atomic", "core::option::*", "core::result::*", "core::cell::*",
    "core::mem::*", "core::ptr::*",    "core::pin::*",    "core::sync::*",
    "alloc::rc::*", "alloc::sync::*",  "std::sync::*",    "std::*reference_wrapper"};

static const char *const views[] = {"&*", "\\*const *", "\\*mut *"};
static const char *const library_views[] = {"*iterator", "*::span",         "*_view",
                                            "*::Iter*",  "*::iter::*",      "*::initializer_list",
                                            "*Guard",    "core::cell::Ref", "core::cell::RefMut"};

/* Most of Rust's library types are iterators, guards and entries. */
static const char *const rust_libraries[] = {"alloc::*", "core::*", "hashbrown::*", "indexmap::*",
                                             "std::collections::*"};
static const char *const rust_containers[] = {"*Vec",          "*::VecDeque", "*String",
                                              "*Map",          "*Set",        "*::BinaryHeap",
                                              "*::LinkedList", "*::Box",      "*::RawTable"};

static const char *const maps[] = {"*map", "*Map"};

/* What a project's own vector or list calls the pointer to its storage, and those to its ends. */
static const char *const storage_names[] = {
    "array", "base",  "begin", "buf", "buffer", "data",  "elements", "elems", "first",
    "head",  "items", "mem",   "ptr", "root",   "start", "storage",  "values"};
static const char *const bound_names[] = {"end", "cap", "last", "finish", "tail"};

static const char *const link_names[] = {"next", "prev", "left",    "right",    "child",
                                         "kid",  "link", "forward", "backward", "sibling",
                                         "succ", "pred", "chain"};

static bool has_any(const char *name, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasestr(name, words[i]))
            return true;
    }
    return false;
}

/* Without the marks of a private member: m_data, _data, data_. */
static bool names_storage(const char *member)
{
    member += text_starts_with(member, "m_") ? 2 : strspn(member, "_");
    size_t length = strcspn(member, "_");
    for (size_t i = 0; i < COUNT_OF(storage_names); i++) {
        if (length == strlen(storage_names[i]) && !strncasecmp(member, storage_names[i], length))
            return !member[length + strspn(member + length, "_")];
    }
    return false;
}

struct pointer_census {
    unsigned storage, bounds, others;
};

static void count_pointers(struct dwarfvars *vars, const struct dwarfvars_type *type,
                           unsigned depth, struct pointer_census *census)
{
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; (member = dwarfvars_type_member(vars, type, i)); i++) {
        if (member->is_base_class && depth < MAX_BASE_DEPTH)
            count_pointers(vars, member->type, depth + 1, census);
        else if (member->type->kind != DWARFVARS_POINTER || !member->name)
            census->others += type_is_aggregate(member->type) && member->size >= POINTER_BYTES;
        else if (names_storage(member->name))
            census->storage++;
        else if (has_any(member->name, bound_names, COUNT_OF(bound_names)))
            census->bounds++;
        else
            census->others += strcmp(member->name, "_vptr") != 0;
    }
}

/* It has one block or chain, and no name for it that would tell more than its own. C has no way to
 * hide a member, so its programmers do write `list.head`. */
static bool is_own_container(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    if (type->kind != DWARFVARS_STRUCT || text_starts_with(type->plain->name, "struct "))
        return false;
    struct pointer_census census = {0};
    count_pointers(vars, type, 0, &census);
    return census.storage == 1 && !census.others &&
           (census.bounds || strchr(type->plain->name, '<'));
}

static char *template_name(const struct dwarfvars_type *type)
{
    return string_format("%.*s", (int)strcspn(type->plain->name, "<"), type->plain->name);
}

enum type_role type_role_of(struct dwarfvars *vars, const struct dwarfvars_type *type)
{
    if (!type_is_aggregate(type))
        return TYPE_IS_PLAIN;
    enum type_role in_go = go_type_role(vars, type);
    if (in_go)
        return in_go;
    OWNED_MEMORY char *name = template_name(type);
    if (MATCHES(name, views))
        return TYPE_IS_VIEW;
    if (!MATCHES(name, libraries))
        return is_own_container(vars, type) ? TYPE_IS_CONTAINER : TYPE_IS_PLAIN;
    if (MATCHES(name, library_structs))
        return TYPE_IS_PLAIN;
    if (MATCHES(name, library_views))
        return TYPE_IS_VIEW;
    if (MATCHES(name, library_wrappers))
        return TYPE_IS_WRAPPER;
    return MATCHES(name, rust_libraries) && !MATCHES(name, rust_containers) ? TYPE_IS_VIEW
                                                                            : TYPE_IS_CONTAINER;
}

const struct dwarfvars_type *container_element(struct dwarfvars *vars,
                                               const struct dwarfvars_type *container)
{
    /* Of Go's, only a slice declares what it holds. */
    enum type_role in_go = go_type_role(vars, container);
    if (in_go && in_go != TYPE_IS_VIEW)
        return NULL;
    OWNED_MEMORY char *name = template_name(container);
    const struct dwarfvars_type *argument =
        dwarfvars_type_argument(vars, container, MATCHES(name, maps));
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0; !argument && (member = dwarfvars_type_member(vars, container, i)); i++) {
        if (member->type->kind == DWARFVARS_POINTER)
            return dwarfvars_type_target(vars, member->type);
    }
    return argument;
}

bool member_is_link(const char *member)
{
    return has_any(member, link_names, COUNT_OF(link_names)) || strcmp(member, "l") == 0 ||
           strcmp(member, "r") == 0;
}

bool type_is_node_of(const struct dwarfvars_type *type, const struct dwarfvars_type *container)
{
    OWNED_MEMORY char *name = template_name(type);
    return strcasestr(name, "node") || text_starts_with(type->plain->name, container->name) ||
           (MATCHES(name, libraries) && (strstr(name, "::_") || strstr(name, "detail::")));
}
