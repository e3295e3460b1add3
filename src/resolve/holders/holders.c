#include "resolve/holders/holders.h"

#include "resolve/holders/holder_flow.h"
#include "resolve/holders/holder_votes.h"
#include "resolve/types/result_uses.h"
#include "sample/call_stack.h"

/** A node of a tree of call stacks, which goes only as deep as the answers depend on them. */
struct known_access {
    struct access_key {
        uint64_t inner; /* one more than the index of the frame before; at the root, the op */
        uint64_t pc;    /* 0 where the stack ends; at the root, the address of the code's names */
        uint64_t code_version; /* 0 at the root */
    } key;
    uint32_t answer; /* one more than its index; 0 if it depends on the next frame */
};

struct known_allocation {
    const struct allocation *key;
    struct holder_set set;
};

struct known_choice {
    const char *key[MAX_HOLDERS];
    const char *text;
};

struct holders {
    struct names *names;
    struct code_resolver *code;
    struct typed_functions *functions;
    struct holder_namer namer;
    struct holder_votes votes;
    struct table accesses, allocations, choices, uses;
    VEC(struct holder_set) answers;
};

struct holders *holders_new(struct names *names, struct code_resolver *code,
                            struct typed_functions *functions)
{
    struct holders *holders = NEW(struct holders);
    *holders = (struct holders){names,
                                code,
                                functions,
                                holder_namer_make(names),
                                holder_votes_make(),
                                TABLE_OF(struct known_access),
                                TABLE_OF(struct known_allocation),
                                TABLE_OF(struct known_choice),
                                .uses = value_uses_cache_make()};
    return holders;
}

void holders_free(struct holders *holders)
{
    if (!holders)
        return;
    holder_namer_clear(&holders->namer);
    holder_votes_clear(&holders->votes);
    table_clear(&holders->accesses);
    vec_clear(&holders->answers);
    table_clear(&holders->allocations);
    table_clear(&holders->choices);
    value_uses_cache_clear(&holders->uses);
    free(holders);
}

/** Goes outward through a sample's callers. */
struct caller_cursor {
    const struct call_stack *calls;
    uint32_t frames[MAX_CHAIN_FRAMES]; /* those taken so far, after the innermost */
    uint32_t count, next;
};

static struct caller_cursor callers_of(const struct typing_input *input)
{
    const struct sample *sample = input->sample;
    const struct call_stack *calls = &sample->calls;
    struct caller_cursor cursor = {calls, .count = 1, .next = calls->count};
    if (calls->count < 2)
        return cursor;
    /* Registers from a later moment may be those of another function. */
    const struct code_names *first =
        calls->frames[0].pc == sample->ip
            ? input->code
            : code_resolver_find(input->callers, input->space, MODE_USER,
                                 frame_lookup_pc(calls->frames), sample->time);
    if (first->binary == input->code->binary &&
        first->function_start == input->code->function_start)
        cursor.next = 1;
    return cursor;
}

/* Gives its return address, or 0 at the end. A recursion has endless stacks, so each call counts
 * only once. */
static uint64_t take_caller(struct caller_cursor *cursor)
{
    const struct frame *frames = cursor->calls->frames;
    for (; cursor->next < cursor->calls->count && cursor->count < MAX_CHAIN_FRAMES &&
           !frames[cursor->next].is_interrupted;
         cursor->next++) {
        bool is_repeat = false;
        for (uint32_t i = 1; i < cursor->count; i++)
            is_repeat |= frames[cursor->frames[i]].pc == frames[cursor->next].pc;
        if (!is_repeat) {
            cursor->frames[cursor->count++] = cursor->next;
            return frames[cursor->next++].pc;
        }
    }
    return 0;
}

static struct call_chain chain_of_sample(struct holders *holders, const struct typing_input *input)
{
    struct call_chain chain = {
        {input->code}, 1, holders->functions, .resolver = holders->code, .uses = &holders->uses};
    struct caller_cursor cursor = callers_of(input);
    for (uint64_t pc = 0; (pc = take_caller(&cursor));) {
        struct code_names *code = code_resolver_find(input->callers, input->space, MODE_USER,
                                                     pc - 1, input->sample->time);
        chain.codes[chain.count++] = code_resolver_in_frame(input->callers, code, input->space,
                                                            cursor.calls, cursor.next - 1);
    }
    return chain;
}

static struct holder_set by_access(struct holders *holders, const struct typing_input *input)
{
    const struct sample *sample = input->sample;
    /* Without a width, the instruction was not seen to make this access. */
    if (!sample->access.width || sample->mode != MODE_USER || !input->code->binary)
        return NO_HOLDER;
    struct access_key key = {sample->access.op, (uintptr_t)input->code, 0};
    struct caller_cursor cursor = {0};
    struct call_chain chain;
    chain.used = 0;
    struct holder_set found = NO_HOLDER;
    for (size_t depth = 1;; depth++) {
        bool is_new = false;
        struct known_access *known = table_insert(&holders->accesses, &key, &is_new);
        if (is_new && !chain.used) {
            chain = chain_of_sample(holders, input);
            found = holder_flow_of_access(&holders->namer, &chain, sample->access.op);
            typed_functions_trim(holders->functions);
        }
        if (is_new && (depth >= chain.used || !key.pc)) {
            vec_push(&holders->answers, found);
            known->answer = (uint32_t)holders->answers.count;
        }
        if (known->answer)
            return holders->answers.items[known->answer - 1];
        if (depth == 1)
            cursor = callers_of(input);
        key = (struct access_key){table_index(&holders->accesses, known) + 1U, take_caller(&cursor),
                                  input->space->code_version | 1};
    }
}

/* Valid until the next call. */
static const struct holder_set *by_allocation(struct holders *holders,
                                              const struct allocation *allocation)
{
    bool is_new = false;
    struct known_allocation *known = table_insert(&holders->allocations, &allocation, &is_new);
    if (!is_new)
        return &known->set;
    struct call_chain chain = {
        .functions = holders->functions, .resolver = holders->code, .uses = &holders->uses};
    for (size_t i = 0; i < allocation->frame_count && chain.count < MAX_CHAIN_FRAMES; i++) {
        const struct allocation_frame *frame = &allocation->frames[i];
        if (!frame->is_tail_call && !(frame->function && frame->function->caller))
            chain.codes[chain.count++] = frame->code;
    }
    known->set = holder_flow_of_result(&holders->namer, &chain);
    typed_functions_trim(holders->functions);
    return &known->set;
}

bool holders_has_block(const struct typing_input *input)
{
    return input->data->allocation != NULL;
}

void holders_vote(struct holders *holders, const struct typing_input *input)
{
    /* A guessed address may be in another block. */
    if (!holders_has_block(input) || input->sample->access.method == ADDRESS_INFERRED)
        return;
    struct holder_set set = by_access(holders, input);
    holder_votes_add(&holders->votes, &(struct holder_evidence){
                                          input->sample->block.id, input->data->allocation, &set,
                                          by_allocation(holders, input->data->allocation)});
}

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static const char *text_of(struct holders *holders, const struct holder_set *set)
{
    if (set->count < 2)
        return set->count ? set->all[0].text : NULL;
    const char *texts[MAX_HOLDERS] = {0};
    for (unsigned i = 0; i < set->count; i++)
        texts[i] = set->all[i].text;
    struct known_choice *known = table_insert(&holders->choices, texts, NULL);
    if (!known->text) {
        array_sort(texts, set->count, sizeof *texts, by_text);
        SCOPED(buffer) text = {0};
        for (unsigned i = 0; i < set->count; i++)
            buffer_printf(&text, "%s%s", i ? "|" : "", texts[i]);
        known->text = names_intern(holders->names, buffer_text(&text));
    }
    return known->text;
}

static bool may_be_on_heap(const struct typing_input *input)
{
    enum data_kind kind = input->data->kind;
    const struct access *access = &input->sample->access;
    return access->status == ACCESS_MADE && !input->data->is_kernel &&
           (kind == KIND_HEAP || kind == KIND_MAPPED ||
            (kind == KIND_UNKNOWN && !access->is_in_frame));
}

const char *holders_find(struct holders *holders, const struct typing_input *input)
{
    if (!may_be_on_heap(input))
        return NULL;
    const struct allocation *allocation = input->data->allocation;
    uint64_t block = input->sample->block.id;
    struct holder_set set = NO_HOLDER;
    if (!allocation || holder_votes_leave_doubt(&holders->votes, block, allocation))
        set = by_access(holders, input);
    if (allocation)
        set = holder_votes_decide(
            &holders->votes,
            &(struct holder_evidence){block, allocation, &set, by_allocation(holders, allocation)});
    return text_of(holders, &set);
}
