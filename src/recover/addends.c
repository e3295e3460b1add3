#include "recover/addends.h"

#include "base/number.h"

static bool is_sum(const struct node *node)
{
    return node->kind == VALUE_OPERATION &&
           (node->operation == OPERATION_ADD || node->operation == OPERATION_SUBTRACT);
}

/* The thread pointer and a call of __tls_get_addr mean something even where their values are not
 * known, so a sum is taken apart to reach them. */
static bool has_thread_addend(const struct node *nodes, uint8_t index)
{
    const struct node *node = &nodes[index];
    if (is_sum(node))
        return has_thread_addend(nodes, node->a) || has_thread_addend(nodes, node->b);
    return node->kind == VALUE_THREAD_POINTER || node->kind == VALUE_CALL;
}

static bool collect(struct addends *addends, uint8_t index, uint64_t factor)
{
    const struct node *nodes = addends->slice->nodes.items, *node = &nodes[index];
    const struct solution *solution = addends->solution;
    if (node->kind == VALUE_OPERATION) {
        bool is_known = solution_has(solution, index);
        bool has_known_parts = solution_has(solution, node->a) && solution_has(solution, node->b);
        uint64_t b = solution->values[node->b];
        if (is_sum(node) && (!is_known || has_known_parts || has_thread_addend(nodes, index)))
            return collect(addends, node->a, factor) &&
                   collect(addends, node->b, node->operation == OPERATION_ADD ? factor : -factor);
        if (!is_known && nodes[node->b].kind == VALUE_CONSTANT) {
            if (node->operation == OPERATION_MULTIPLY)
                return collect(addends, node->a, factor * b);
            if (node->operation == OPERATION_SHIFT_LEFT)
                return collect(addends, node->a, factor << (b & 63));
        }
    }
    for (size_t i = 0; i < addends->count; i++) {
        if (addends->items[i].node == index) {
            addends->items[i].factor = (int64_t)((uint64_t)addends->items[i].factor + factor);
            return true;
        }
    }
    if (addends->count == MAX_ADDENDS)
        return false;
    addends->items[addends->count++] = (struct addend){index, (int64_t)factor};
    return true;
}

bool addends_collect(struct addends *addends, const struct slice *slice,
                     const struct solution *solution)
{
    *addends = (struct addends){.slice = slice, .solution = solution};
    return collect(addends, slice->address_node, 1);
}

static bool is_narrow(const struct node *node)
{
    return node->kind == VALUE_ZERO_EXTENDED || node->kind == VALUE_SIGN_EXTENDED ||
           (node->kind == VALUE_LOAD && node->width < 8);
}

bool addends_find_base(const struct addends *addends, const struct arch *arch,
                       const struct address_space *space, struct indexed_place *place)
{
    uint64_t start = 0, displacement = 0, stride = 0;
    bool is_static = false, may_hide_pointer = false;
    for (const struct addend *addend = addends->items; addend < addends->items + addends->count;
         addend++) {
        const struct node *node = &addends->slice->nodes.items[addend->node];
        uint64_t value = addends->solution->values[addend->node];
        uint64_t pointer = arch_untagged(arch, value);
        if (!solution_has(addends->solution, addend->node)) {
            if (addend->factor <= 0)
                return false;
            stride = common_divisor(stride, (uint64_t)addend->factor);
            may_hide_pointer |= addend->factor == 1 && !is_narrow(node);
        } else if (addend->factor == 1 && pointer >= LOWEST_ADDRESS &&
                   (address_space_image(space, pointer) || address_space_region(space, pointer))) {
            if (start)
                return false;
            start = pointer;
            is_static = node->kind == VALUE_IN_IMAGE;
        } else {
            displacement += (uint64_t)addend->factor * value;
        }
    }
    /* A small number that happens to be mapped may be the index, and the lost addend the pointer.
     */
    if (!start || !stride || (may_hide_pointer && !is_static && start <= UINT32_MAX))
        return false;
    /* An anchor may be in any object of its section, and the displacement leads to the array. */
    if (arch->has_anchors && address_space_image(space, start)) {
        start += displacement;
        displacement = 0;
    }
    *place = (struct indexed_place){start, (int64_t)displacement, stride};
    return true;
}
