#include "resolve/stack.h"

#include "base/table.h"
#include "base/word_list.h"
#include "resolve/tail_calls.h"
#include "sample/call_stack.h"

#include <xxhash.h>

/* So many calls can have been made between an access and the registers that go with it. */
#define MAX_SKID_FRAMES 4

/** The frames that one real frame adds: tail calls, then inlined calls, then itself. */
struct expansion {
    struct expansion_key {
        const struct code_names *code;
        struct code_place callee; /* the start of its function */
        uint64_t lookup_scope;
    } key;
    size_t first, count; /* in `expanded` */
};

struct known_user_frame {
    struct expansion_key key;
    struct user_frame frame;
};

struct stack_resolver {
    struct code_resolver *code;
    struct names *names;
    struct stack_options options;
    struct tail_finder *tail_calls;
    struct table expansions, user_frames;
    VEC(struct named_frame) expanded, stack;
};

struct stack_resolver *stack_resolver_new(struct code_resolver *code, struct names *names,
                                          const struct stack_options *options)
{
    struct stack_resolver *resolver = NEW(struct stack_resolver);
    *resolver = (struct stack_resolver){code,
                                        names,
                                        *options,
                                        tail_finder_new(),
                                        .expansions = TABLE_OF(struct expansion),
                                        .user_frames = TABLE_OF(struct known_user_frame)};
    return resolver;
}

void stack_resolver_free(struct stack_resolver *resolver)
{
    if (!resolver)
        return;
    tail_finder_free(resolver->tail_calls);
    table_clear(&resolver->expansions);
    table_clear(&resolver->user_frames);
    vec_clear(&resolver->expanded);
    vec_clear(&resolver->stack);
    free(resolver);
}

static void expand_code(struct stack_resolver *resolver, struct code_names *code, uint64_t marks)
{
    const struct dwarfvars_function *function = code_innermost_call(code);
    const char *srcline = code_srcline(code);
    for (; function && function->caller; function = function->caller) {
        if (!resolver->options.hides_inlined) {
            const char *name = inlined_name(resolver->names, function);
            vec_push(&resolver->expanded,
                     (struct named_frame){name, code->dso, name ? name : "(unnamed)", srcline,
                                          marks | FRAME_IS_INLINED});
        }
        srcline = line_of_call(resolver->names, function);
    }
    vec_push(&resolver->expanded,
             (struct named_frame){code->symbol, code->dso, code->label, srcline, marks});
}

static struct code_names *code_of_jump(struct stack_resolver *resolver,
                                       const struct tail_path *path, unsigned index,
                                       const struct code_names *caller)
{
    struct code_place place = path->jumps[index];
    struct code_names *jump = code_resolver_in_binary(resolver->code, place.binary, place.address);
    return index ? jump : code_resolver_called_by(resolver->code, jump, caller);
}

static void expand(struct stack_resolver *resolver, const struct address_space *space,
                   struct code_names *code, const struct code_names *callee)
{
    struct tail_path path = {0};
    if (callee)
        path = tail_path_between(resolver->tail_calls, space, code, callee);
    for (unsigned i = path.count; i-- > 0;) {
        struct code_names *jump = code_of_jump(resolver, &path, i, code);
        if (path.is_gap)
            vec_push(&resolver->expanded,
                     (struct named_frame){jump->symbol, jump->dso, jump->label,
                                          .marks = FRAME_IS_TAIL_CALL | FRAME_FOLLOWS_GAP});
        else
            expand_code(resolver, jump, FRAME_IS_TAIL_CALL);
    }
    expand_code(resolver, code, 0);
}

/* `callee` is the frame that this one called; NULL if it was interrupted instead. */
static struct expansion_key key_of(const struct address_space *space, const struct code_names *code,
                                   const struct code_names *callee)
{
    if (!callee)
        return (struct expansion_key){.code = code};
    return (struct expansion_key){
        code, {callee->binary, callee->function_start}, space->lookup_scope};
}

static void add_frame(struct stack_resolver *resolver, const struct address_space *space,
                      struct code_names *code, const struct code_names *callee)
{
    bool is_new = false;
    struct expansion_key key = key_of(space, code, callee);
    struct expansion *expansion = table_insert(&resolver->expansions, &key, &is_new);
    if (is_new) {
        expansion->first = resolver->expanded.count;
        expand(resolver, space, code, callee);
        expansion->count = resolver->expanded.count - expansion->first;
    }
    for (size_t i = 0; i < expansion->count; i++)
        vec_push(&resolver->stack, resolver->expanded.items[expansion->first + i]);
}

static void add_kernel_frames(struct stack_resolver *resolver, const struct address_space *space,
                              const struct sample *sample)
{
    struct span chain = callchain_split(sample).kernel;
    for (size_t i = 0; i < MAX(chain_length(chain), 1); i++) {
        uint64_t pc = i ? chain_at(chain, i) - 1 : sample->ip;
        add_frame(resolver, space,
                  code_resolver_find(resolver->code, space, MODE_KERNEL, pc, sample->time), NULL);
    }
    VEC_FOR(frame, &resolver->stack)
        frame->marks |= FRAME_IS_KERNEL;
}

static struct code_names *user_code(struct stack_resolver *resolver,
                                    const struct address_space *space, const struct sample *sample,
                                    uint64_t pc)
{
    return code_resolver_find(resolver->code, space, MODE_USER, pc, sample->time);
}

static struct code_names *code_of_access(struct stack_resolver *resolver,
                                         const struct address_space *space,
                                         const struct sample *sample)
{
    return code_resolver_in_frame(resolver->code, user_code(resolver, space, sample, sample->ip),
                                  space, &sample->calls, 0);
}

static struct code_names *code_of_frame(struct stack_resolver *resolver,
                                        const struct address_space *space,
                                        const struct sample *sample, size_t index)
{
    uint64_t pc = frame_lookup_pc(&sample->calls.frames[index]);
    return code_resolver_in_frame(resolver->code, user_code(resolver, space, sample, pc), space,
                                  &sample->calls, index);
}

/* Hardware samples the registers after the access, when its function may have called another or
 * returned. This is the number of frames that the accessing instruction stands for; 0 if none. */
static size_t frames_under_access(struct stack_resolver *resolver,
                                  const struct address_space *space, const struct sample *sample,
                                  const struct code_names *access)
{
    for (size_t i = 0; i < MIN(sample->calls.count, MAX_SKID_FRAMES); i++) {
        const struct code_names *code =
            user_code(resolver, space, sample, frame_lookup_pc(&sample->calls.frames[i]));
        if (code->dso == access->dso && code->function_start == access->function_start)
            return i + 1;
    }
    return 0;
}

/* The stack is then that of a function which ran a moment later. */
static bool first_call_leads_elsewhere(struct stack_resolver *resolver,
                                       const struct address_space *space,
                                       const struct sample *sample, const struct code_names *access)
{
    return sample_has_mixed_frame(sample) && sample->stack.size && sample->calls.count > 1 &&
           tail_path_between(resolver->tail_calls, space, code_of_frame(resolver, space, sample, 1),
                             access)
               .is_unexplained;
}

/* Without the binary, only its name shows that a frame is the first of an Android thread. */
static bool is_first_by_name(const struct code_names *code)
{
    return code && !code->binary && code->symbol &&
           name_is_among(code->symbol,
                         "_start,_start_main,__libc_init,__start_thread,__bionic_clone");
}

static uint64_t limit_for(const struct stack_resolver *resolver, const struct sample *sample)
{
    uint64_t recorded = sample->evsel->attr.sample_max_stack, read = resolver->options.max_frames;
    return MIN(recorded ? recorded : UINT64_MAX, read ? read : UINT64_MAX);
}

struct named_stack stack_of_sample(struct stack_resolver *resolver,
                                   const struct address_space *space, const struct sample *sample)
{
    enum stack_status status = sample->calls.status;
    if (status == STACK_ABSENT)
        return (struct named_stack){0};
    resolver->stack.count = 0;
    struct code_names *callee = NULL;
    size_t next = 0;
    if (sample->mode == MODE_KERNEL) {
        add_kernel_frames(resolver, space, sample);
    } else {
        callee = code_of_access(resolver, space, sample);
        add_frame(resolver, space, callee, NULL);
        next = frames_under_access(resolver, space, sample, callee);
        status = next ? status : STACK_UNRELIABLE;
        if (first_call_leads_elsewhere(resolver, space, sample, callee))
            return (struct named_stack){resolver->stack.items, resolver->stack.count,
                                        STACK_UNRELIABLE};
    }
    uint64_t limit = limit_for(resolver, sample);
    for (; next < sample->calls.count && resolver->stack.count <= limit; next++) {
        const struct frame *frame = &sample->calls.frames[next];
        struct code_names *code = code_of_frame(resolver, space, sample, next);
        add_frame(resolver, space, code, frame->is_interrupted ? NULL : callee);
        callee = code;
    }
    if (status == STACK_TRUNCATED && sample->evsel->has_adjusted_callchains &&
        is_first_by_name(callee))
        status = STACK_COMPLETE;
    if (resolver->stack.count > limit && status == STACK_COMPLETE)
        status = STACK_TRUNCATED;
    return (struct named_stack){resolver->stack.items, MIN(resolver->stack.count, limit), status};
}

static struct user_frame find_user_frame(struct stack_resolver *resolver,
                                         const struct address_space *space,
                                         const struct code_names *code,
                                         const struct code_names *callee)
{
    struct tail_path path = {0};
    if (callee)
        path = tail_path_between(resolver->tail_calls, space, code, callee);
    /* At a gap there is a function, but no line that is known to have run. */
    for (unsigned i = path.is_gap ? 0 : path.count; i-- > 0;) {
        const struct code_names *jump = code_of_jump(resolver, &path, i, code);
        struct user_frame frame = user_frame_at(resolver->names, jump, jump->address);
        if (frame.code)
            return frame;
    }
    return user_frame_at(resolver->names, code, code->address);
}

static struct user_frame user_frame_in(struct stack_resolver *resolver,
                                       const struct address_space *space,
                                       const struct code_names *code,
                                       const struct code_names *callee)
{
    bool is_new = false;
    struct expansion_key key = key_of(space, code, callee);
    struct known_user_frame *known = table_insert(&resolver->user_frames, &key, &is_new);
    if (is_new)
        known->frame = find_user_frame(resolver, space, code, callee);
    return known->frame;
}

struct user_frame stack_user_frame(struct stack_resolver *resolver,
                                   const struct address_space *space, const struct sample *sample)
{
    struct user_frame found = {0};
    const struct code_names *callee = NULL;
    size_t next = 0;
    if (sample->mode != MODE_KERNEL) {
        callee = code_of_access(resolver, space, sample);
        found = user_frame_in(resolver, space, callee, NULL);
        next = found.code ? 0 : frames_under_access(resolver, space, sample, callee);
        if (!next || first_call_leads_elsewhere(resolver, space, sample, callee))
            return found;
    }
    if (sample->calls.status == STACK_UNRELIABLE)
        return found;
    for (; next < sample->calls.count && !found.code; next++) {
        const struct code_names *code = code_of_frame(resolver, space, sample, next);
        found = user_frame_in(resolver, space, code,
                              sample->calls.frames[next].is_interrupted ? NULL : callee);
        callee = code;
    }
    return found;
}

/* JIT code changes with no new mapping. */
static uint64_t add_jit_names(struct stack_resolver *resolver, const struct address_space *space,
                              const struct sample *sample, uint64_t hash)
{
    for (size_t i = 0; i <= sample->calls.count; i++) {
        uint64_t pc = i ? frame_lookup_pc(&sample->calls.frames[i - 1]) : sample->ip;
        if (address_space_image(space, pc))
            continue;
        uintptr_t code = (uintptr_t)user_code(resolver, space, sample, pc);
        hash = XXH3_64bits_withSeed(&code, sizeof code, hash);
    }
    return hash;
}

uint64_t stack_fingerprint(struct stack_resolver *resolver, const struct address_space *space,
                           const struct sample *sample)
{
    enum {
        HEAD_WORDS = 6
    };
    uint64_t words[HEAD_WORDS + MAX_FRAMES];
    const uint64_t head[HEAD_WORDS] = {space->code_version, space->pid,   sample->evsel->index,
                                       sample->ip,          sample->mode, sample->calls.status};
    memcpy(words, head, sizeof head);
    size_t count = MIN(sample->calls.count, MAX_FRAMES);
    for (size_t i = 0; i < count; i++) {
        const struct frame *frame = &sample->calls.frames[i];
        words[HEAD_WORDS + i] = frame->pc << 1 | frame->is_interrupted;
    }
    uint64_t hash = XXH3_64bits(words, (HEAD_WORDS + count) * sizeof *words);
    if (sample->mode == MODE_KERNEL)
        hash = XXH3_64bits_withSeed(sample->callchain.bytes, sample->callchain.size, hash);
    return code_resolver_has_jit(resolver->code, space)
               ? add_jit_names(resolver, space, sample, hash)
               : hash;
}

struct named_stack stack_of_allocation(struct stack_resolver *resolver,
                                       const struct allocation *allocation)
{
    resolver->stack.count = 0;
    for (size_t i = 0; i < allocation->frame_count; i++) {
        const struct allocation_frame *frame = &allocation->frames[i];
        if (frame->function && frame->function->caller)
            continue;
        size_t first = resolver->stack.count;
        add_frame(resolver, NULL, frame->code, NULL);
        resolver->stack.items[first].marks |= frame->follows_gap ? FRAME_FOLLOWS_GAP : 0;
        for (size_t j = first; frame->is_tail_call && j < resolver->stack.count; j++)
            resolver->stack.items[j].marks |= FRAME_IS_TAIL_CALL;
    }
    return (struct named_stack){resolver->stack.items, resolver->stack.count, STACK_COMPLETE};
}
