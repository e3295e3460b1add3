/* What is at an offset of a type. */
#include "types.h"

/** Types that one question may visit. Unions branch, so depth alone is no bound. */
#define VISIT_BUDGET 20000
#define MAX_ALTERNATIVES 32

/** How well an access suits what it lands on, from worst to best. */
enum fit {
    FIT_OUTSIDE,
    FIT_PADDING,
    FIT_VIRTUAL_BASE, /* or padding: DWARF does not say which */
    FIT_DISCRIMINANT, /* a variant that has data there keeps the discriminant in a niche of it */
    FIT_OVERRUNS,
    FIT_INSIDE,
    FIT_EXACT,
};

struct query {
    struct dwarfvars *vars;
    unsigned width;
    int budget;
};

struct position {
    const struct dwarfvars_type *type;
    uint64_t offset;
    bool is_last; /* nothing follows it in the object, so a trailing array may run on */
    int depth;
};

struct choice {
    const struct dwarfvars_member *members[MAX_ALTERNATIVES];
    size_t count;
    bool has_more;
    enum fit fit;
};

struct text {
    char *bytes;
    size_t length;
};

struct writer {
    struct text member, path;
    const char *separator; /* before the next name, */
};

static enum fit fit_of(struct query *query, struct position at);

static bool runs_on(struct position at)
{
    return at.type->kind == DWARFVARS_ARRAY && at.is_last &&
           (at.type->count == 0 || (at.type->count == 1 && at.depth > 0));
}

/* False if the element's size is not known. */
static bool enter_element(struct position *at, uint64_t *index)
{
    const struct dwarfvars_type *element = plain_of(at->type)->target;
    if (!element->size)
        return false;
    *index = at->offset / element->size;
    *at = (struct position){element, at->offset % element->size, false, at->depth + 1};
    return true;
}

static bool ends_object(struct position at, const struct dwarfvars_member *member)
{
    const struct layout *layout = plain_of(at.type)->layout;
    bool is_union = at.type->kind == DWARFVARS_UNION;
    /* In a union, in Rust or in Fortran, an array of one is just that. */
    if (!at.is_last || member->bit_size ||
        (member->type->count == 1 && (is_union || layout->is_rust || at.type->is_fortran)))
        return false;
    return is_union || member == &layout->members.items[layout->members.count - 1];
}

static struct position enter_member(struct position at, const struct dwarfvars_member *member)
{
    return (struct position){member->type, at.offset - member->offset, ends_object(at, member),
                             at.depth + 1};
}

/* Any bit-field in the bytes that were accessed may be the one that was meant. */
static bool touches(const struct query *query, uint64_t offset,
                    const struct dwarfvars_member *member)
{
    if (offset >= member->offset)
        return offset - member->offset < member->size;
    return member->bit_size && member->offset - offset < query->width;
}

static enum fit member_fit(struct query *query, struct position at,
                           const struct dwarfvars_member *member)
{
    if (member->bit_size)
        return at.type->kind == DWARFVARS_UNION || query->width <= member->type->size ? FIT_EXACT
                                                                                      : FIT_INSIDE;
    if (member->name == dv_discriminant_name)
        return FIT_DISCRIMINANT;
    if (member->size && !member->type->size) /* perhaps an empty base that shares its place */
        return FIT_OVERRUNS;
    struct position inside = enter_member(at, member);
    enum fit fit = fit_of(query, inside);
    /* clang loads a short as an int where the upper bits do not matter. */
    bool may_be_widened = at.type->kind == DWARFVARS_UNION && query->width == sizeof(int32_t);
    if (fit == FIT_OVERRUNS && (may_be_widened || inside.offset + query->width <= member->size))
        return FIT_INSIDE;
    return fit;
}

static void start_choice(struct choice *choice, enum fit fit)
{
    choice->fit = fit;
    choice->count = 0;
    choice->has_more = false;
}

static void consider(struct choice *choice, const struct dwarfvars_member *member, enum fit fit)
{
    if (fit > choice->fit)
        start_choice(choice, fit);
    if (fit < choice->fit || fit == FIT_OUTSIDE)
        return;
    if (choice->count < MAX_ALTERNATIVES)
        choice->members[choice->count++] = member;
    else
        choice->has_more = true;
}

/* Its own or a base's: either lies behind the members of the most derived class. */
static bool has_virtual_base(struct query *query, const struct dwarfvars_type *type, int depth)
{
    const struct layout *layout = dv_layout(query->vars, type);
    VEC_FOR(member, &layout->members) {
        if (member->is_base_class && is_record(member->type) && depth < MAX_DEPTH &&
            --query->budget > 0 && has_virtual_base(query, member->type, depth + 1))
            return true;
    }
    return layout->has_virtual_base;
}

/* The members that suit the access best. Empty if it lands in a hole of this very type. */
static void choose(struct query *query, struct position at, struct choice *choice)
{
    const struct layout *layout = dv_layout(query->vars, at.type);
    bool is_in_plain_member = false;
    start_choice(choice, FIT_OUTSIDE);
    VEC_FOR(member, &layout->members) {
        if (member->offset > at.offset &&
            (is_in_plain_member || member->offset - at.offset >= query->width))
            break;
        if (touches(query, at.offset, member))
            consider(choice, member, member_fit(query, at, member));
        else if (at.offset >= member->offset && ends_object(at, member))
            consider(choice, member, fit_of(query, enter_member(at, member)));
        else
            continue;
        is_in_plain_member |= !member->bit_size && choice->fit > FIT_PADDING;
    }
    if (at.offset >= at.type->size || choice->fit > FIT_VIRTUAL_BASE)
        return;
    bool is_virtual = has_virtual_base(query, at.type, at.depth);
    choice->fit = MAX(choice->fit, is_virtual ? FIT_VIRTUAL_BASE : FIT_PADDING);
    if (choice->count > 1 || is_virtual || (choice->count && choice->members[0]->is_variant))
        choice->count = 0;
}

static struct position unwrapped(struct query *query, struct position at)
{
    const struct dwarfvars_type *content =
        is_record(at.type) ? dv_layout(query->vars, at.type)->content : NULL;
    return content ? (struct position){content, at.offset, false, at.depth + 1} : at;
}

static bool has_members(struct position at)
{
    return is_record(at.type) && !plain_of(at.type)->is_incomplete;
}

static enum fit fit_of(struct query *query, struct position at)
{
    at = unwrapped(query, at);
    bool is_inside = at.offset < at.type->size;
    if (--query->budget < 0 || at.depth > MAX_DEPTH)
        return is_inside ? FIT_INSIDE : FIT_OUTSIDE;
    if (has_members(at)) {
        struct choice choice;
        choose(query, at, &choice);
        return choice.fit;
    }
    if (!is_inside && !runs_on(at))
        return FIT_OUTSIDE;
    uint64_t index = 0;
    if (at.type->kind == DWARFVARS_ARRAY)
        return enter_element(&at, &index) ? fit_of(query, at) : FIT_INSIDE;
    if (at.offset == 0 && query->width == at.type->size)
        return FIT_EXACT;
    return query->width <= at.type->size - at.offset ? FIT_INSIDE : FIT_OVERRUNS;
}

/* What has no room ends in "...". */
static void append(struct text *text, const char *part)
{
    size_t length = strlen(part), room = DWARFVARS_PATH_BYTES - sizeof "...";
    if (text->length > room)
        return;
    if (length > room - text->length) {
        memcpy(text->bytes + text->length, "...", sizeof "...");
        text->length = DWARFVARS_PATH_BYTES;
        return;
    }
    memcpy(text->bytes + text->length, part, length + 1);
    text->length += length;
}

static void write_name(struct writer *writer, const char *name)
{
    const char *separator = writer->separator;
    if (writer->member.length)
        append(&writer->member, separator);
    append(&writer->member, name);
    append(&writer->path, separator);
    append(&writer->path, name);
}

static void write_number(struct text *path, uint64_t number, bool is_signed)
{
    char digits[sizeof "18446744073709551615"];
    char *start = digits + sizeof digits;
    bool is_negative = is_signed && number > INT64_MAX;
    number = is_negative ? -number : number;
    *--start = '\0';
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    if (is_negative)
        *--start = '-';
    append(path, start);
}

/* Enters the arrays that one pair of brackets stands for, if every index is certain. */
static bool write_indices(struct text *path, struct position *at)
{
    struct position inside = *at;
    uint64_t indices[MAX_DEPTH];
    size_t rank = plain_of(at->type)->rank;
    bool is_fortran = at->type->is_fortran;
    for (size_t i = rank; i--;) {
        const struct type *array = plain_of(inside.type);
        if (!array->has_lower || !enter_element(&inside, &indices[i]))
            return false;
        indices[i] += array->lower;
    }
    append(path, is_fortran ? "(" : "[");
    for (size_t i = 0; i < rank; i++) {
        if (i)
            append(path, ",");
        write_number(path, indices[i], is_fortran);
    }
    append(path, is_fortran ? ")" : "]");
    *at = inside;
    return true;
}

/* A base class adds no step, unless it is all that is known. */
static bool is_named(struct query *query, struct position at, const struct dwarfvars_member *member)
{
    if (member->is_base_class)
        return plain_of(member->type)->is_incomplete;
    return member->name && !dv_layout(query->vars, at.type)->is_transparent;
}

static void write_alternatives(struct query *query, struct writer *writer, struct position at,
                               const struct choice *choice)
{
    for (size_t i = 0; i < choice->count; i++) {
        const struct dwarfvars_member *member = choice->members[i];
        struct position inside = enter_member(at, member);
        if (is_named(query, at, member)) {
            write_name(writer, member->name);
            writer->separator = "|";
        } else if (has_members(inside) && inside.depth < MAX_DEPTH && --query->budget > 0) {
            struct choice inner;
            choose(query, inside, &inner);
            write_alternatives(query, writer, inside, &inner);
        }
    }
    if (choice->has_more)
        write_name(writer, "...");
}

/* Takes one step inward. False when the path is complete; `at` is then its leaf. */
static bool descend(struct query *query, struct writer *writer, struct position *at)
{
    *at = unwrapped(query, *at);
    const char *subscripts = at->type->subscripts;
    if (at->type->kind == DWARFVARS_ARRAY && write_indices(&writer->path, at)) {
        append(&writer->member, subscripts);
        return true;
    }
    if (!has_members(*at))
        return false;
    writer->separator = at->type->is_fortran ? "%" : ".";
    struct choice choice;
    choose(query, *at, &choice);
    if (choice.count == 0) {
        write_name(writer, choice.fit == FIT_VIRTUAL_BASE ? "(virtual base)" : "(padding)");
        *at = choice.fit == FIT_VIRTUAL_BASE ? *at : (struct position){0};
        return false;
    }
    if (choice.count > 1) {
        write_alternatives(query, writer, *at, &choice);
        return false;
    }
    const struct dwarfvars_member *member = choice.members[0];
    if (is_named(query, *at, member))
        write_name(writer, member->name);
    *at = enter_member(*at, member);
    if (member->bit_size)
        at->offset = 0;
    return true;
}

/* An array has no indices to give if its start or an inner length is known only at run time. */
static void enter_outer_arrays(struct writer *writer, struct position *at)
{
    while (at->type->kind == DWARFVARS_ARRAY) {
        if (write_indices(&writer->path, at))
            continue;
        for (; at->type->kind == DWARFVARS_ARRAY; at->type = plain_of(at->type)->target)
            append(&writer->path, at->type->subscripts);
        at->offset = at->type->size ? at->offset % at->type->size : 0;
        at->is_last = false;
    }
}

bool dwarfvars_type_at(struct dwarfvars *vars, const struct dwarfvars_type *type, uint64_t offset,
                       unsigned width, struct dwarfvars_place *place)
{
    struct query query = {vars, width, VISIT_BUDGET};
    struct position at = {type, offset, true, 0};
    if (offset >= type->size && fit_of(&query, at) == FIT_OUTSIDE)
        return false;
    struct writer writer = {.member = {place->member, 0}, .path = {place->path, 0}};
    place->member[0] = place->path[0] = '\0';
    enter_outer_arrays(&writer, &at);
    place->element = at.type;
    place->offset = at.offset;
    while (at.depth < MAX_DEPTH && descend(&query, &writer, &at))
        continue;
    place->leaf = at.type;
    place->leaf_offset = at.offset;
    return true;
}
