/* Drains this process's own page faults. */
#include "perfdata/decode.h"
#include "record/drain.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#define FAULTS 20
#define PAGE 4096

static void fault_and_drain(struct evlist *evlist, struct drain *drain, char *page)
{
    evlist_start(evlist);
    for (int i = 0; i < FAULTS; i++) {
        madvise(page, PAGE, MADV_DONTNEED);
        *(volatile char *)page = 1;
    }
    evlist_stop(evlist);
    drain_pass(drain);
}

static unsigned pop_faults_at(struct queue *queue, const struct evlist *evlist, const char *page)
{
    OWNED(batch) *batch = queue_pop(queue);
    struct cursor in = cursor_over((struct span){batch->records.bytes, batch->records.size}, false);
    unsigned count = 0;
    while (in.left) {
        struct cursor ahead = in;
        struct span raw = cursor_span(&in, record_header_read(&ahead).size);
        struct record record;
        assert_true(record_decode(evlist->recording, raw, &record));
        if (record.kind != RECORD_SAMPLE)
            continue;
        assert_true(raw.size < record.sample.stack.size + 512);
        count += record.sample.access.address == (uintptr_t)page;
    }
    return count;
}

static void a_full_queue_drops_samples_and_counts_them(void **state)
{
    (void)state;
    struct record_options options = {
        .source = source_named("faults"), .stack_bytes = 32768, .ring_bytes = 2 << 20};
    SCOPED(plan) plan = {0};
    OWNED(evlist) *evlist = NULL;
    assert_null(plan_make(&options, NULL, &plan));
    OWNED(error) *refusal = evlist_open(&plan, &options.targets, getpid(), &evlist);
    if (refusal) {
        print_message("skipped: %s\n", refusal->message);
        skip();
    }
    OWNED(queue) *queue = queue_new();
    SCOPED(children) children = {0};
    OWNED(held_files) *held = held_files_new();
    OWNED(drain) *drain = drain_new(evlist, queue, &children, held, -1);
    const struct evsel *faults = evlist->recording->evsels.items[0];
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    /* Often enough to go round the ring. */
    for (int pass = 0; pass < 10; pass++) {
        fault_and_drain(evlist, drain, page);
        assert_int_equal(pop_faults_at(queue, evlist, page), FAULTS);
    }
    assert_int_equal(drain_dropped(drain, faults), 0);

    struct batch *backlog = NEW(struct batch);
    backlog->records.size = QUEUE_LIMIT_BYTES;
    queue_push(queue, backlog);
    fault_and_drain(evlist, drain, page);
    batch_free(queue_pop(queue));
    assert_int_equal(pop_faults_at(queue, evlist, page), 0);
    assert_true(drain_dropped(drain, faults) >= FAULTS);
    assert_int_equal(queue_bytes(queue), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_drops_samples_and_counts_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
