#include "resolve/types/type_names.h"

#include <inttypes.h>

/* A struct that holds a large array has more places than are worth keeping. */
#define MAX_PLACES_KEPT 65536

struct place_key {
    const struct dwarfvars_type *type;
    int64_t offset;
    uint64_t width;
};

struct named_place {
    struct place_key key;
    struct type_names names;
};

struct type_namer type_namer_make(struct names *names)
{
    return (struct type_namer){.names = names, .places = TABLE_OF(struct named_place)};
}

void type_namer_clear(struct type_namer *namer)
{
    table_clear(&namer->places);
    buffer_clear(&namer->path);
}

static struct type_names *names_of(struct type_namer *namer, const struct pointee *at,
                                   unsigned width)
{
    if (namer->places.count == MAX_PLACES_KEPT)
        table_clear(&namer->places);
    struct place_key key = {at->type, at->offset, width};
    bool is_new = false;
    struct named_place *known = table_insert(&namer->places, &key, &is_new);
    if (is_new) {
        struct dwarfvars_place place;
        known->names.type = names_intern(namer->names, type_display_name(at->type));
        if (dwarfvars_type_at(at->vars, at->type, (uint64_t)at->offset, width, &place) &&
            place.member[0])
            known->names.member = names_intern(namer->names, place.member);
    }
    return &known->names;
}

struct type_names type_namer_find(struct type_namer *namer, const struct pointee *at,
                                  unsigned width)
{
    return *names_of(namer, at, width);
}

const char *type_namer_offset(struct type_namer *namer, const struct pointee *at, unsigned width)
{
    struct type_names *names = names_of(namer, at, width);
    if (!names->type_offset) {
        SCOPED(buffer) text = {0};
        buffer_printf(&text, "%s +0x%" PRIx64, names->type, (uint64_t)at->offset);
        if (names->member)
            buffer_printf(&text, names->member[0] == '(' ? " %s" : " (%s)", names->member);
        names->type_offset = names_intern(namer->names, buffer_text(&text));
    }
    return names->type_offset;
}

const char *type_namer_line(struct type_namer *namer, const struct pointee *at, unsigned width)
{
    if (at->stride && at->type->size > CACHE_LINE_BYTES)
        return NULL;
    return names_format(namer->names, "%s: cache-line %" PRIu64, names_of(namer, at, width)->type,
                        (uint64_t)at->offset / CACHE_LINE_BYTES);
}

/* Where an index was lost, every index is left out. */
static void append_steps(struct buffer *out, struct pointee at, unsigned width)
{
    struct dwarfvars_place place;
    if (!dwarfvars_type_at(at.vars, at.type, (uint64_t)at.offset, width, &place))
        return;
    if (!at.stride)
        buffer_puts(out, place.path);
    else if (place.member[0])
        buffer_printf(out, "%s%s", type_member_separator(at.type), place.member);
}

static void append_variable_path(struct buffer *out, const struct typing_input *input,
                                 const struct data_type *type)
{
    const struct data_names *data = input->data;
    struct pointee at = type->at;
    const struct dwarfvars_type *whole = type->declaration.variable->type;
    buffer_puts(out, data->variable);
    if (data->has_offset) {
        at.type = whole;
        at.offset = (int64_t)data->offset;
    } else {
        for (; whole && whole->kind == DWARFVARS_ARRAY;
             whole = dwarfvars_type_target(at.vars, whole))
            buffer_puts(out, whole->subscripts);
        at.stride = data->stride;
    }
    append_steps(out, at, type->width);
}

/* Shows the element's index, if the heap block is plainly an array of the type. The rank and
 * bounds of a Fortran array are not in a recording. */
static void append_block_index(struct buffer *out, const struct typing_input *input,
                               const struct data_type *type)
{
    const struct pointee *at = &type->at;
    if (!input->data->allocation || !input->data->has_offset || !at->is_array ||
        at->type->is_fortran)
        return;
    uint64_t size = at->type->size, bytes = input->sample->block.size - type->header_bytes;
    uint64_t start = input->data->offset - type->header_bytes - (uint64_t)at->offset;
    if (!at->stride && start < bytes && bytes > size && bytes % size == 0 && start % size == 0)
        buffer_printf(out, "[%" PRIu64 "]", start / size);
}

const char *type_namer_path(struct type_namer *namer, const struct typing_input *input,
                            const struct data_type *type)
{
    struct buffer *out = &namer->path;
    out->size = 0;
    if (type->method == TYPE_VARIABLE) {
        append_variable_path(out, input, type);
    } else {
        buffer_puts(out, type_display_name(type->at.type));
        append_block_index(out, input, type);
        append_steps(out, type->at, type->width);
    }
    return buffer_text(out);
}
