/* Follows a pointer to what a caller passed, or to what was stored in a slot of the frame. */
#include "base/number.h"
#include "flow/frame_slots.h"
#include "resolve/holders/search.h"

/* The size that is assumed for an object in the frame that DWARF does not describe. */
#define TEMPORARY_BYTES 256

/* Arguments */

/* A recursion that passes a part of what it got walks one structure, as a loop would. */
static const struct open_question *same_recursion(const struct search *search,
                                                  const struct activation *in)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        if (search->open[i].kind == OPEN_ARGUMENT && search->open[i].flow == flow_of(in) &&
            search->open[i].activation < in->index)
            return &search->open[i];
    }
    return NULL;
}

static struct holder_set through_tail_call(struct search *search, const struct activation *caller,
                                           const struct activation *callee, struct lead lead,
                                           uint32_t reg)
{
    struct activation between;
    if (!activate_callee(search->chain, caller, &between))
        return NO_HOLDER;
    struct holder_set merged = DEAD_END;
    for (uint32_t i = 0; i < flow_of(&between)->graph->instructions.count; i++) {
        const struct instruction *jump = instruction_of(&between, i);
        between.point.instruction = between.call = i;
        if ((jump->flow == FLOW_JUMP || jump->flow == FLOW_BRANCH) &&
            jump->target == instruction_of(callee, 0)->address)
            merge_way(&merged,
                      follow(search, &between, lead_from(lead, value_before(&between, i, reg), i)));
    }
    return merged.count ? merged : NO_HOLDER;
}

struct holder_set from_argument(struct search *search, const struct activation *in,
                                struct lead lead, uint32_t reg)
{
    const struct open_question *inner = in->caller ? NULL : same_recursion(search, in);
    /* Its arguments take turns. */
    if (inner && inner->key != reg)
        return NO_HOLDER;
    lead = inner ? *inner->lead : lead;
    struct activation caller;
    if (!activate_caller(search->chain, in, &caller) ||
        !open_question(search,
                       (struct open_question){flow_of(in), OPEN_ARGUMENT, reg, in->id, &lead}))
        return NO_HOLDER;
    uint32_t call = caller.call;
    if (!in->caller && !calls_directly(search->chain, &caller, in))
        return close_question(search, through_tail_call(search, &caller, in, lead, reg));
    return close_question(
        search, follow(search, &caller, lead_from(lead, value_before(&caller, call, reg), call)));
}

/* Slots of the frame */

static struct holder_set from_slot(struct search *search, const struct activation *in,
                                   struct slot_query query, const struct load_step *load);

struct holder_set from_stack_argument(struct search *search, const struct activation *in,
                                      int32_t offset, const struct load_step *load)
{
    struct activation caller;
    int32_t pushed = (int32_t)arch_call_push_bytes(flow_of(in)->graph->arch);
    if (offset < pushed || !activate_caller(search->chain, in, &caller) ||
        !calls_directly(search->chain, &caller, in))
        return NO_HOLDER;
    uint32_t call = caller.call;
    int32_t sp = flow_of(&caller)->frame.before[call].sp;
    if (sp == NO_OFFSET || offset >= REALIGNMENT_GAP)
        return NO_HOLDER;
    offset += sp - pushed;
    return from_slot(search, &caller, (struct slot_query){offset, offset, call, call}, load);
}

static struct holder_set from_store(struct search *search, const struct activation *in,
                                    struct stored_word word, const struct load_step *load)
{
    if (word.kind == WORD_ZERO)
        return DEAD_END;
    if (word.kind == WORD_VALUE)
        return follow(search, in,
                      (struct lead){{word.value, load->distance}, word.instruction, load->next});
    struct load_step copied = {
        .distance = load->distance, .next = load->next, in, word.instruction};
    return follow(search, in,
                  (struct lead){{word.value, {.offset = word.offset}}, word.instruction, &copied});
}

/* By what was stored there. */
static struct holder_set from_slot(struct search *search, const struct activation *in,
                                   struct slot_query query, const struct load_step *load)
{
    struct reaching_stores stores;
    if (!open_question(search, (struct open_question){flow_of(in), OPEN_SLOT, query.offset,
                                                      .activation = in->id}))
        return DEAD_END;
    if (!reaching_stores_find(flow_of(in), query, &stores))
        return close_question(search, NO_HOLDER);
    struct holder_set merged = DEAD_END;
    for (unsigned i = 0; i < stores.count && !has_failed(&merged); i++)
        merge_way(&merged, from_store(search, in, stores.all[i], load));
    if (stores.reaches_entry && query.offset >= 0)
        merge_way(&merged, from_stack_argument(search, in, query.offset, load));
    return close_question(search, stores.count || merged.count ? merged : NO_HOLDER);
}

/* Where a function stands while a load is made, by it or by what it calls. The address may have
 * been taken long before. */
static uint32_t instruction_during(const struct activation *in, const struct load_step *load)
{
    for (const struct activation *at = load->in; at; at = at->caller) {
        if (at->id == in->id)
            return at == load->in ? load->instruction : at->call;
    }
    return in->point.instruction;
}

struct holder_set from_frame(struct search *search, const struct activation *in, int32_t start,
                             struct lead lead)
{
    int64_t offset = wrapping_sum(lead.base.distance.offset, (uint64_t)start);
    if (!lead.loads)
        return DEAD_END;
    if (magnitude(offset) >= 2 * (uint64_t)REALIGNMENT_GAP)
        return NO_HOLDER;
    struct dwarfvars *vars = in->point.function->vars;
    uint64_t inside = TEMPORARY_BYTES;
    uint32_t when = instruction_during(in, lead.loads);
    const struct dwarfvars_variable *variable =
        variable_in_frame(search->namer, &in->point, (int32_t)offset, when, &inside);
    /* A way that the program never takes, as from a tree's header to the value of a node. */
    if (!lead.base.distance.scale_count && offset != start) {
        const struct dwarfvars_variable *base =
            variable_in_frame(search->namer, &in->point, start, when, &(uint64_t){0});
        if (base && base != variable)
            return DEAD_END;
    }
    struct holder_set named = NO_HOLDER, stored = NO_HOLDER;
    if (variable && !in->has_returned) {
        lead.base.distance.offset = (int64_t)inside;
        named = from_path(search, (struct holder_path){{vars, variable},
                                                       lead.base.distance,
                                                       lead.loads,
                                                       origin_of(variable, false)});
    }
    /* A struct's member may have been changed through a pointer since it was stored. */
    bool is_pointer = !variable || variable->type->kind == DWARFVARS_POINTER;
    bool is_copy = is_pointer || !(lead.loads->is_overwritten || named.all->is_in_container);
    int64_t object = offset - (int64_t)MIN(inside, (uint64_t)REALIGNMENT_GAP);
    if (is_copy && !lead.base.distance.scale_count && !lead.loads->is_stored &&
        !lead.loads->is_in_container)
        stored = from_slot(
            search, in,
            (struct slot_query){(int32_t)offset, (int32_t)object, when, in->point.instruction},
            lead.loads);
    /* What is stored in a pointer is its origin, however little is known of that. */
    if (stored.count && named.all->rank < RANK_OWNER)
        named.all->rank = RANK_ALIAS;
    return prefer_source(stored, named);
}
