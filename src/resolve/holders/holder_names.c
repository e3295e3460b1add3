#include "resolve/holders/holder_names.h"

#include "base/text.h"
#include "resolve/holders/go_library.h"
#include "resolve/types/type_flow.h"

#include <string.h>

#define MAX_NESTING 32
#define MAX_TEXT_BYTES 160
/* Unions multiply the ways to one place. */
#define MAX_TYPES_VISITED 256
/* A longer expression says less than a nearer variable does. */
#define MAX_POINTERS_NAMED 3

struct known_role {
    const struct dwarfvars_type *key;
    enum type_role role;
    const struct dwarfvars_type *element;
};

struct known_path {
    XXH128_hash_t key;
    struct holder holder;
};

struct notation {
    const char *member, *member_of_pointer, *element;
};

/** An expression that is being written. */
struct expression {
    char text[MAX_TEXT_BYTES];
    size_t length; /* beyond the room if the text was too long */
    const char *member;
    unsigned pointers;
    bool has_index;
    bool is_pointer; /* what follows is in its target */
    /* The container or wrapper whose own members and nodes are being passed over, and the type at
     * which naming resumes. */
    struct known_role hidden;
};

struct writer {
    struct holder_namer *namer;
    struct dwarfvars *vars;
    struct notation notation;
    const struct load_step *load; /* whose pointer is being looked for */
    struct expression at;
    unsigned types_visited;
};

struct holder_namer holder_namer_make(struct names *names)
{
    return (struct holder_namer){names,
                                 TABLE_OF(struct known_role),
                                 TABLE_OF(struct known_function),
                                 TABLE_OF(struct known_variable),
                                 TABLE_OF(struct known_value),
                                 TABLE_OF(struct known_path)};
}

void holder_namer_clear(struct holder_namer *namer)
{
    table_clear(&namer->roles);
    table_clear(&namer->functions);
    table_clear(&namer->variables);
    table_clear(&namer->values);
    table_clear(&namer->paths);
}

static struct known_role role_of(struct holder_namer *namer, struct dwarfvars *vars,
                                 const struct dwarfvars_type *type)
{
    bool is_new = false;
    struct known_role *known = table_insert(&namer->roles, &type->plain, &is_new);
    if (is_new) {
        known->role = type_role_of(vars, type);
        known->element = known->role ? container_element(vars, type) : NULL;
    }
    return *known;
}

bool holder_type_is_container(struct holder_namer *namer, struct dwarfvars *vars,
                              const struct dwarfvars_type *type)
{
    return role_of(namer, vars, type).role == TYPE_IS_CONTAINER;
}

bool holder_type_owns(struct holder_namer *namer, struct dwarfvars *vars,
                      const struct dwarfvars_type *type)
{
    enum type_role role = role_of(namer, vars, type).role;
    return role == TYPE_IS_CONTAINER || role == TYPE_IS_WRAPPER;
}

static enum dwarfvars_family family_of(struct declaration root)
{
    return dwarfvars_language_family(dwarfvars_variable_language(root.vars, root.variable));
}

static struct notation notation_of(struct declaration root)
{
    switch (family_of(root)) {
    case DWARFVARS_FAMILY_RUST:
    case DWARFVARS_FAMILY_GO:
        return (struct notation){".", ".", "[]"};
    case DWARFVARS_FAMILY_FORTRAN:
        return (struct notation){"%", "%", "(:)"};
    default:
        return (struct notation){".", "->", "[]"};
    }
}

static bool is_go(struct declaration root)
{
    return family_of(root) == DWARFVARS_FAMILY_GO;
}

static void append(struct writer *writer, const char *text)
{
    struct expression *at = &writer->at;
    size_t length = strlen(text);
    if (at->length + length < sizeof at->text)
        memcpy(at->text + at->length, text, length + 1);
    at->length += length;
}

/* `array` is NULL where no array is declared. */
static void write_element(struct writer *writer, const struct dwarfvars_type *array)
{
    if (!writer->at.hidden.role)
        append(writer, array && array->subscripts ? array->subscripts : writer->notation.element);
    writer->at.is_pointer = false;
}

static void write_member(struct writer *writer, const struct dwarfvars_member *member)
{
    /* No Fortran name starts so: gfortran makes `_data` for a polymorphic variable. */
    if (writer->at.hidden.role || member->is_base_class || !member->name ||
        (member->type->is_fortran && *member->name == '_'))
        return;
    const struct notation *notation = &writer->notation;
    append(writer, writer->at.is_pointer ? notation->member_of_pointer : notation->member);
    append(writer, member->name);
    writer->at.member = member->name;
    writer->at.is_pointer = false;
}

static bool is_same_type(struct dwarfvars *vars, const struct dwarfvars_type *a,
                         const struct dwarfvars_type *b)
{
    return b && pointee_has_same_type(&(struct pointee){.vars = vars, .type = a},
                                      &(struct pointee){.vars = vars, .type = b});
}

/* Starts or ends the passing over of a library's members. */
static void enter_type(struct writer *writer, const struct dwarfvars_type *type)
{
    struct expression *at = &writer->at;
    if (at->hidden.role && is_same_type(writer->vars, type, at->hidden.element)) {
        bool is_element = at->hidden.role != TYPE_IS_WRAPPER;
        at->hidden.role = TYPE_IS_PLAIN;
        if (is_element)
            write_element(writer, NULL);
    }
    /* A Rust enum leaves its type arguments to its variants. */
    bool is_open = !at->hidden.role || (at->hidden.role == TYPE_IS_WRAPPER && !at->hidden.element);
    if (is_open && type_is_aggregate(type))
        at->hidden = role_of(writer->namer, writer->vars, type);
}

static const struct dwarfvars_type *find_pointer(struct writer *writer,
                                                 const struct dwarfvars_type *type, uint64_t offset,
                                                 unsigned depth);

static const struct dwarfvars_type *find_in_members(struct writer *writer,
                                                    const struct dwarfvars_type *type,
                                                    uint64_t offset, unsigned depth)
{
    const struct dwarfvars_type *content = dwarfvars_type_content(writer->vars, type);
    if (content)
        return find_pointer(writer, content, offset, depth);
    const struct dwarfvars_type *found = NULL;
    struct expression before = writer->at;
    const struct dwarfvars_member *member = NULL;
    for (size_t i = 0;
         (member = dwarfvars_type_member(writer->vars, type, i)) && member->offset <= offset; i++) {
        bool is_open = member->type->kind == DWARFVARS_ARRAY && member->type->count <= 1;
        if (offset - member->offset >= member->size && !is_open)
            continue;
        struct expression first = writer->at;
        writer->at = before;
        write_member(writer, member);
        const struct dwarfvars_type *pointer =
            find_pointer(writer, member->type, offset - member->offset, depth);
        /* Of a union's pointers any may be meant, so only the union is named. */
        if (pointer && found && !before.hidden.role) {
            writer->at = before;
            writer->at.hidden = (struct known_role){.role = TYPE_IS_VIEW};
            return before.is_pointer ? NULL : found;
        }
        if (found || !pointer)
            writer->at = first;
        found = found ? found : pointer;
    }
    return found;
}

/* Writes the way to the pointer at an offset of the type, and gives its type; or NULL. */
static const struct dwarfvars_type *find_pointer(struct writer *writer,
                                                 const struct dwarfvars_type *type, uint64_t offset,
                                                 unsigned depth)
{
    if (!type || depth == MAX_NESTING || writer->types_visited++ >= MAX_TYPES_VISITED)
        return NULL;
    enter_type(writer, type);
    const struct load_step *load = writer->load;
    if (load->is_in_container && !offset && is_same_type(writer->vars, type, load->place.type))
        return type;
    if (type->kind == DWARFVARS_POINTER)
        return offset ? NULL : type;
    if (type_is_aggregate(type))
        return find_in_members(writer, type, offset, depth + 1);
    const struct dwarfvars_type *element =
        type->kind == DWARFVARS_ARRAY ? dwarfvars_type_target(writer->vars, type) : NULL;
    if (!element || !element->size)
        return NULL;
    write_element(writer, type);
    return find_pointer(writer, element, offset % element->size, depth + 1);
}

static bool is_reference(const struct dwarfvars_type *pointer)
{
    return text_ends_with(pointer->plain->name, "&");
}

/* The declared target, or the type that the code has cast it to if that starts with it, as a
 * derived class does. A library's nodes are cast freely. */
static struct pointee target_of(const struct writer *writer, struct pointee declared,
                                const struct load_step *load)
{
    struct pointee place = pointee_moved(declared, &load->distance);
    const struct pointee *seen = &load->next->place;
    if (!seen->type || !type_is_aggregate(seen->type) ||
        (place.type && pointee_encloses(&place, seen)))
        return place;
    if (writer->at.hidden.role)
        return *seen;
    bool is_derived = declared.type && type_is_aggregate(declared.type) &&
                      seen->offset == load->distance.offset && pointee_has_part(seen, &declared);
    return is_derived ? *seen : NO_POINTEE;
}

/* A smart pointer's target is of a derived class. */
static void enter_derived_element(struct writer *writer, const struct pointee *place)
{
    struct expression *at = &writer->at;
    struct pointee element =
        pointee_in_object(writer->vars, at->hidden.role ? at->hidden.element : NULL, 0);
    if (at->hidden.role == TYPE_IS_WRAPPER && element.type && type_is_aggregate(element.type) &&
        !role_of(writer->namer, place->vars, place->type).role && pointee_has_part(place, &element))
        at->hidden.role = TYPE_IS_PLAIN;
}

/* Goes from the pointer that `load` reads to the one that the next load does. */
static const struct dwarfvars_type *follow_pointer(struct writer *writer,
                                                   const struct dwarfvars_type *pointer,
                                                   const struct load_step *load)
{
    struct expression *at = &writer->at;
    struct pointee declared = pointee_of_pointer(writer->vars, pointer);
    /* Rust's vectors point to bytes. */
    if (at->hidden.role && at->hidden.element && declared.type && type_is_generic(declared.type) &&
        text_starts_with(at->hidden.key->name, "alloc::"))
        declared = pointee_in_object(writer->vars, at->hidden.element, 0);
    declared.is_array |= at->hidden.role && at->hidden.role != TYPE_IS_WRAPPER && declared.type &&
                         is_same_type(writer->vars, declared.type, at->hidden.element);
    struct pointee place = target_of(writer, declared, load);
    if (!place.type)
        return NULL;
    writer->vars = place.vars;
    writer->load = load->next;
    enter_derived_element(writer, &place);
    at->has_index |= place.is_array;
    bool is_indexed = place.is_array || place.type->kind == DWARFVARS_POINTER;
    at->pointers += !at->hidden.role && type_is_aggregate(place.type);
    if (!at->hidden.role && !is_reference(pointer) && is_indexed)
        write_element(writer,
                      pointer->is_fortran ? dwarfvars_type_target(writer->vars, pointer) : NULL);
    else
        at->is_pointer = !is_reference(pointer);
    return find_pointer(writer, place.type, (uint64_t)place.offset, 0);
}

static const struct dwarfvars_type *start_at_root(struct writer *writer,
                                                  const struct holder_path *path)
{
    const struct dwarfvars_type *type = path->root.variable->type;
    struct pointee place =
        pointee_moved(pointee_in_variable(writer->vars, type, 0), &path->distance);
    append(writer,
           is_go(path->root) ? go_variable_name(path->root.variable) : path->root.variable->name);
    return place.type ? find_pointer(writer, type, (uint64_t)place.offset, 0) : NULL;
}

/* The nodes of a list or a tree are all named by what points to the first. */
static bool is_link(const struct writer *writer, const struct dwarfvars_type *from,
                    const struct dwarfvars_type *to)
{
    struct pointee node = pointee_of_pointer(writer->vars, from),
                   next = pointee_of_pointer(writer->vars, to);
    return node.type && next.type && type_is_aggregate(node.type) &&
           pointee_has_same_type(&node, &next) && writer->at.member &&
           member_is_link(writer->at.member);
}

/* Whether a load that no declared type explains may be from a node of the container. Otherwise it
 * is from an element, and leads to a block that the container does not hold itself. */
static bool stays_inside(const struct known_role *hidden, const struct load_step *load)
{
    const struct pointee *place = &load->place;
    if (hidden->role != TYPE_IS_CONTAINER)
        return false;
    if (!place->type || !type_is_aggregate(place->type))
        return true;
    return type_is_node_of(place->type, hidden->key);
}

/* What it pointed to has been taken from it. */
static bool is_cursor(const struct writer *writer, const struct load_step *load)
{
    return load->is_advanced && !writer->at.hidden.role;
}

static bool is_pointer_array(struct declaration variable)
{
    struct pointee element = pointee_in_object(variable.vars, variable.variable->type, 0);
    return element.is_array && element.type->kind == DWARFVARS_POINTER;
}

bool variable_is_self(const struct dwarfvars_variable *variable)
{
    return variable->name &&
           (strcmp(variable->name, "this") == 0 || strcmp(variable->name, "self") == 0);
}

static enum holder_rank rank_of(const struct holder_path *path, const struct holder *holder,
                                bool has_index)
{
    bool is_bare = strcmp(holder->text, path->root.variable->name) == 0;
    if (path->origin == RANK_ALIAS)
        return holder->member || has_index ? RANK_MEMBER_OF_ALIAS : RANK_ALIAS;
    if (path->origin == RANK_PASSING && !holder->member)
        return is_bare ? RANK_PASSING : RANK_MEMBER_OF_ALIAS;
    if (path->origin == RANK_PASSING)
        return RANK_LOCAL;
    return is_bare ? path->origin : RANK_OWNER;
}

/* Of an alias. A routine for any bytes has no name for these, and a pointer to a struct that the
 * code reads in front of stands for something else. */
static bool says_nothing(const struct holder_path *path)
{
    struct pointee target = pointee_of_pointer(path->root.vars, path->root.variable->type);
    const struct distance *distance = &path->loads->distance;
    return target.type &&
           (type_is_generic(target.type) ||
            (type_is_aggregate(target.type) && !distance->scale_count && distance->offset < 0));
}

bool holder_may_be_block(const struct dwarfvars_variable *variable)
{
    const struct dwarfvars_type *type = variable->type;
    return variable->function && type->is_fortran && type->kind == DWARFVARS_ARRAY &&
           (!type->size || variable->is_parameter);
}

/* Writes the way from the pointer that `load` reads to the last one. False if there is none. */
static bool write_loads(struct writer *writer, const struct dwarfvars_type *pointer,
                        const struct load_step *load)
{
    for (; pointer && load->next && !is_cursor(writer, load); load = load->next) {
        struct expression before = writer->at;
        const struct dwarfvars_type *node = pointer;
        pointer = follow_pointer(writer, node, load);
        if (!pointer && before.hidden.role) {
            writer->at = before;
            while (load->next && stays_inside(&before.hidden, load->next))
                load = load->next;
            return !load->next;
        }
        bool stays_hidden = before.hidden.role && writer->at.length == before.length &&
                            writer->at.hidden.role && writer->at.hidden.key == before.hidden.key;
        if (stays_hidden && !stays_inside(&before.hidden, load->next))
            return false;
        if (pointer && is_link(writer, node, pointer))
            writer->at = before;
        if (writer->at.pointers > MAX_POINTERS_NAMED)
            return false;
    }
    return pointer && !is_cursor(writer, load);
}

static struct holder write_path(struct holder_namer *namer, const struct holder_path *path)
{
    const struct dwarfvars_variable *root = path->root.variable;
    if (!root || !root->name || (!path->loads && !holder_may_be_block(root)))
        return (struct holder){0};
    if (!path->loads)
        return (struct holder){names_intern(namer->names, root->name),
                               names_intern(namer->names, root->function->name),
                               .rank = root->is_parameter ? RANK_ALIAS : RANK_OWNER,
                               .is_in_container = !root->is_parameter};
    struct writer writer = {namer, path->root.vars, notation_of(path->root), .load = path->loads};
    if (!write_loads(&writer, start_at_root(&writer, path), path->loads) ||
        writer.at.length >= MAX_TEXT_BYTES || (!writer.at.member && variable_is_self(root)))
        return (struct holder){0};
    /* Go's programmers think of a slice of pointers as holding the objects. */
    while (is_go(path->root) && text_ends_with(writer.at.text, "[]"))
        writer.at.text[writer.at.length -= strlen("[]")] = 0;
    bool is_local_object = root->function && !root->is_parameter &&
                           root->type->kind != DWARFVARS_POINTER && !is_pointer_array(path->root) &&
                           role_of(namer, path->root.vars, root->type).role != TYPE_IS_VIEW;
    bool is_owned =
        writer.at.hidden.role == TYPE_IS_CONTAINER || writer.at.hidden.role == TYPE_IS_WRAPPER;
    struct holder holder = {
        names_intern(namer->names, writer.at.text),
        root->function ? names_intern(namer->names, root->function->name) : NULL,
        names_intern(namer->names, writer.at.member),
        .line = root->line,
        .is_in_container =
            is_local_object && (is_owned || holder_type_owns(namer, path->root.vars, root->type)),
    };
    holder.is_element = !writer.at.hidden.role && text_ends_with(holder.text, "[]");
    holder.is_in_local_struct = is_local_object && !holder.is_in_container && !path->loads->next;
    struct holder_path ranked = *path;
    ranked.origin = is_local_object ? RANK_OWNER : path->origin;
    holder.rank = rank_of(&ranked, &holder, writer.at.has_index);
    return holder.rank == RANK_ALIAS && says_nothing(path) ? (struct holder){0} : holder;
}

/* Searches that start in different callers come by the same paths. */
struct holder holder_of_path(struct holder_namer *namer, const struct holder_path *path)
{
    XXH128_hash_t hash = holder_path_hash(path);
    bool is_new = false;
    struct known_path *known = table_insert(&namer->paths, &hash, &is_new);
    if (is_new)
        known->holder = write_path(namer, path);
    return known->holder;
}

struct holder holder_of_container(struct holder_namer *namer, struct declaration local)
{
    const struct dwarfvars_variable *variable = local.variable;
    if (!holder_type_is_container(namer, local.vars, variable->type))
        return (struct holder){0};
    return (struct holder){names_intern(namer->names, variable->name),
                           names_intern(namer->names, variable->function->name), .rank = RANK_OWNER,
                           .is_in_container = true};
}
