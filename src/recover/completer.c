#include "recover/completer.h"

#include "recover/recover.h"
#include "recover/thread_local.h"
#include "sample/heap_protocol.h"
#include "source/classify.h"
#include "source/source.h"
#include "unwind/unwind.h"

/* Threads take turns, and the stack of each is like its own last one. */
#define RECENT_STACKS 16

struct completer {
    struct point_cache *points;
    struct unwinder *unwinder;
    struct unpacked_stack recorded[RECENT_STACKS]; /* by tid */
    uint64_t block_callers[HEAP_MAX_CALLERS];
    int skid;
    bool is_live;
};

struct completer *completer_new(bool is_live)
{
    struct completer *completer = NEW(struct completer);
    *completer = (struct completer){.points = point_cache_new(), .is_live = is_live};
    completer->unwinder = unwinder_new(point_cache_code(completer->points));
    return completer;
}

void completer_free(struct completer *completer)
{
    if (!completer)
        return;
    unwinder_free(completer->unwinder);
    point_cache_free(completer->points);
    for (size_t i = 0; i < RECENT_STACKS; i++)
        unpacked_stack_clear(&completer->recorded[i]);
    free(completer);
}

struct code_cache *completer_code(struct completer *completer)
{
    return point_cache_code(completer->points);
}

void completer_set_skid(struct completer *completer, int skid)
{
    completer->skid = skid;
}

static void complete_given_address(struct completer *completer, const struct evsel *evsel,
                                   struct thread *thread, struct sample *sample)
{
    struct point_cache *points = completer->points;
    sample->registers.state = evsel->registers;
    enum ip_meaning ip = sample->is_ip_exact ? IP_AT_ACCESS : evsel->ip;
    if (ip == IP_AFTER_ACCESS) {
        recover_from_skid(points, thread, sample, evsel->is_watchpoint ? evsel->attr.bp_len : 1);
    } else if (ip != IP_UNRELATED) {
        recover_at_exact_ip(points, thread, sample);
        if (evsel->registers == REGISTERS_AFTER)
            recover_registers_pc(points, thread, sample);
    }
}

static void complete_access(struct completer *completer, struct thread *thread,
                            struct sample *sample)
{
    struct access *access = &sample->access;
    thread_local_probe(thread, sample, completer->is_live);
    /* A count that is read in a leader's sample has the leader's ip and registers. */
    const struct evsel *evsel = sample->evsel->leader ? sample->evsel->leader : sample->evsel;
    if (access->method == ADDRESS_EXACT)
        complete_given_address(completer, evsel, thread, sample);
    else if (evsel->source->sees_only_code && !evsel->has_code_addresses)
        recover_from_code(completer->points, thread, sample);
    else if (evsel->ip == IP_INTERRUPTED && sample->registers.valid)
        recover_interrupted(completer->points, thread, sample, completer->skid);
    if (access->method != ADDRESS_UNKNOWN && !(access->is_tls && access->tls.module))
        thread_local_from_address(thread, access);
}

void completer_run(struct completer *completer, struct thread *thread, struct sample *sample)
{
    if (sample->is_complete) {
        call_stack_unpack(&sample->calls, &completer->recorded[sample->tid % RECENT_STACKS]);
        block_callers_unpack(&sample->block, completer->block_callers, HEAP_MAX_CALLERS);
        return;
    }
    const struct arch *arch = address_space_arch(&thread->process->space);
    if (arch)
        sample->access.address = arch_untagged(arch, sample->access.address);
    if (sample->mode == MODE_USER)
        complete_access(completer, thread, sample);
    unwinder_run(completer->unwinder, &thread->process->space, sample);
    sample->is_complete = true;
}

bool completer_run_watched_write(struct completer *completer, struct thread *thread,
                                 struct sample *sample)
{
    struct access *access = &sample->access;
    access->op = OP_STORE;
    bool is_before = watchpoints_trap_before_access(sample->evsel);
    sample->registers.state = is_before ? REGISTERS_BEFORE : REGISTERS_AFTER;
    struct access solved = (is_before ? recover_before_access : recover_from_skid)(
        completer->points, thread, sample, WORD_BYTES);
    if (solved.method != ADDRESS_COMPUTED)
        return false;
    access->method = ADDRESS_EXACT;
    access->address = solved.address;
    thread_local_from_address(thread, access);
    unwinder_run(completer->unwinder, &thread->process->space, sample);
    sample->is_complete = true;
    return true;
}

void completer_prefetch(struct completer *completer, struct code_place place)
{
    point_cache_prefetch(completer->points, place);
}
