#include "record/scrub/accessed_object.h"

#include "sample/estimate.h"

/* Compilers keep pointers that are offset by a little, even to outside the object. */
#define NEAR_BYTES UINT64_C(512)

static struct range extent_at(const struct address_space *space, const struct heap_block *block,
                              uint64_t address)
{
    if (block->id)
        return (struct range){block->start, block->start + block->size};
    const struct image *image = address_space_image(space, address);
    const struct symbol *symbol =
        image ? symbol_list_find(&binary_symbols(image->binary)->objects, address - image->bias)
              : NULL;
    if (symbol)
        return (struct range){symbol->start + image->bias,
                              symbol->start + symbol->size + image->bias};
    if (image)
        return (struct range){image->start, image->end};
    const struct region *region = address_space_region(space, address);
    return region ? (struct range){region->start, region->end} : (struct range){0};
}

static bool is_within(struct range range, uint64_t value)
{
    return range.start < range.end && range.start <= value && value <= range.end;
}

/* With an index, the registers must show that the access has left both as they were. */
static uint64_t base_of(const struct sample *sample, const struct instruction *instruction)
{
    const struct registers *registers = &sample->registers;
    if (!instruction || !instruction->access_count || sample->access.method == ADDRESS_UNKNOWN)
        return 0;
    const struct address_form *form = &instruction->accesses[0].at;
    uint64_t base = sample->access.address - (uint64_t)form->displacement;
    if (form->index == NO_REGISTER)
        return base;
    if (!registers_have(registers, form->base) || !registers_have(registers, form->index))
        return 0;
    base -= registers->values[form->index] * form->scale;
    return base == registers->values[form->base] ? base : 0;
}

struct accessed_object accessed_object_of(const struct address_space *space,
                                          const struct sample *sample,
                                          const struct instruction *instruction)
{
    uint64_t address = sample_scope_address(sample);
    const struct frame *innermost = sample->calls.frames;
    struct range frame = {0};
    if (sample->calls.count && innermost->sp)
        frame = (struct range){innermost->sp, innermost->cfa};
    struct accessed_object object = {extent_at(space, &sample->block, address),
                                     is_within(frame, address) ? frame : (struct range){0}, address,
                                     .base = base_of(sample, instruction)};
    if (instruction && object.base && points_to_object(&object, object.base))
        object.index_register = REGISTER_BIT(instruction->accesses[0].at.index);
    return object;
}

static bool is_near(const struct accessed_object *object, uint64_t value, uint64_t distance)
{
    return value - object->address + distance <= 2 * distance;
}

bool points_to_object(const struct accessed_object *object, uint64_t value)
{
    if (is_within(object->frame, value))
        return true;
    if (value > UINT32_MAX)
        return is_within(object->extent, value) || is_near(object, value, NEAR_BYTES);
    /* Ordinary numbers are as small as this, so only those stay that the address all but gives
     * away. An odd one would point to bytes, which name nothing. */
    return is_within(object->extent, value) &&
           (value == object->base || value == object->extent.start ||
            (value % 2 == 0 && is_near(object, value, CACHE_LINE_BYTES)));
}
