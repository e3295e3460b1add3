#include "record/bursts/watch/suspects.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <sys/mman.h>

#define SLOT_BITS 10
#define MAX_THREADS 1024
#define MEMORY_NS (1.0 * NS_PER_SECOND)
#define LEAST_HEAT 3.5
/* A thread with no sample for so long, counting the time that samples take to arrive, has stopped.
 */
#define RECENT_NS (300 * NS_PER_MS)
/* For a line with two known threads and a write. */
#define LIKELY_WEIGHT 4
/* A line rests between watches, twice as long after each round of them that has found nothing. */
#define FIRST_REST_NS (25 * NS_PER_MS)
#define MOST_DOUBLINGS 5U
/* For one that was just confirmed, or that no other thread can write to. */
#define SETTLED_REST_NS (100 * NS_PER_MS)
/* The user's word, and one of the others in turn. */
#define LEAST_WORDS 2U

/** Equal in two processes if they share the line. */
struct line_key {
    uint64_t shared_file;
    uint64_t pid;      /* 0 in a shared file */
    uint64_t position; /* in that file, or else the address */
};

/** A thread that was sampled on the line, or seen to write to it. */
struct party {
    struct watched_thread thread; /* the tid is 0 if there is none */
    uint64_t last_seen;
    uint8_t last_word;
    uint8_t sampled, written; /* a bit for each word */
};

struct suspect {
    struct line_key key;
    double heat, watches; /* its samples and watches, the older counting for less */
    uint64_t faded_at;
    const struct evsel *evsel;
    struct party user, other; /* that of the last sample, and the likeliest besides */

    unsigned turns, searches; /* watches so far with a known partner, and for an unknown one */
    unsigned round;           /* the searches that cover every word in every thread */
    unsigned misses;          /* watches in a row that saw no contention */
    uint64_t rests_until;
};

struct running_thread {
    uint32_t key; /* its tid */
    uint32_t pid;
    uint64_t last_sample;
};

struct suspects {
    struct machine *machine;
    struct table threads;
    unsigned word_count; /* of a watch, as far as debug registers are free */
    struct line_key chosen;
    struct suspect slots[1U << SLOT_BITS];
};

struct suspects *suspects_new(struct machine *machine)
{
    struct suspects *suspects = NEW(struct suspects);
    suspects->machine = machine;
    suspects->threads = TABLE_OF(struct running_thread);
    suspects->word_count = MAX_BREAKPOINTS;
    return suspects;
}

void suspects_free(struct suspects *suspects)
{
    if (suspects)
        table_clear(&suspects->threads);
    free(suspects);
}

static struct suspect *slot_of(struct suspects *suspects, struct line_key key)
{
    uint64_t hash = key.position / CACHE_LINE_BYTES ^ key.pid << 32 ^ key.shared_file;
    return &suspects->slots[hash * HASH_MULTIPLIER >> (64 - SLOT_BITS)];
}

static bool is_line(const struct suspect *suspect, struct line_key key)
{
    return memcmp(&suspect->key, &key, sizeof key) == 0;
}

static bool is_recent(uint64_t time, uint64_t now)
{
    return now < time + RECENT_NS;
}

/* Threads that have ended are forgotten with the rest, and those that run soon come back. */
static void note_thread(struct suspects *suspects, const struct sample *sample)
{
    if (suspects->threads.count > MAX_THREADS)
        table_clear(&suspects->threads);
    struct running_thread *thread = table_insert(&suspects->threads, &sample->tid, NULL);
    *thread = (struct running_thread){sample->tid, sample->pid, sample->time};
}

/* The party becomes `other`, unless it is the user. */
static struct party *party_for(struct suspect *suspect, struct watched_thread thread)
{
    if (suspect->user.thread.tid == thread.tid)
        return &suspect->user;
    if (suspect->other.thread.tid != thread.tid)
        suspect->other = (struct party){.thread = thread};
    return &suspect->other;
}

static bool has_partner(const struct suspect *suspect, uint64_t now)
{
    return suspect->other.thread.tid && (double)now < (double)suspect->other.last_seen + MEMORY_NS;
}

/* Readers that come and go do not push out a known writer. */
static void change_user(struct suspect *suspect, struct watched_thread thread, uint64_t now)
{
    struct party last = suspect->user;
    bool is_other = suspect->other.thread.tid == thread.tid;
    suspect->user = is_other ? suspect->other : (struct party){.thread = thread};
    if (is_other || last.written || !suspect->other.written || !has_partner(suspect, now))
        suspect->other = last;
}

static void add_use(struct suspect *suspect, const struct sample *sample)
{
    uint64_t address = sample->access.address;
    struct party *user = &suspect->user;
    if (user->thread.tid != sample->tid)
        change_user(suspect,
                    (struct watched_thread){sample->pid, sample->tid, CACHE_LINE_OF(address)},
                    sample->time);
    user->last_seen = sample->time;
    user->last_word = (uint8_t)(address % CACHE_LINE_BYTES / WORD_BYTES);
    user->sampled |= 1U << user->last_word;
    if (sample->access.op & OP_STORE) {
        /* What was learned of a line while nobody wrote to it no longer holds. */
        if (!user->written && !suspect->other.written)
            suspect->rests_until = suspect->misses = 0;
        user->written |= 1U << user->last_word;
    }
    suspect->evsel = sample->evsel;
    suspect->heat++;
}

void suspects_add_sample(struct suspects *suspects, const struct thread *thread,
                         const struct sample *sample)
{
    const struct access *access = &sample->access;
    note_thread(suspects, sample);
    if (suspects->threads.count < 2 || sample->mode != MODE_USER ||
        access->method == ADDRESS_UNKNOWN || sample->registers.is_32_bit)
        return;
    const struct region *region = address_space_region(&thread->process->space, access->address);
    if (region && !region->shared_file && !(region->protection & PROT_WRITE))
        return;
    uint64_t line = CACHE_LINE_OF(access->address);
    struct line_key key = {0, sample->pid, line};
    if (region && region->shared_file)
        key =
            (struct line_key){region->shared_file, 0, line - region->origin + region->file_offset};
    struct suspect *suspect = slot_of(suspects, key);
    /* A frame is its thread's own, until another is sampled there. */
    if (access->is_in_frame && !is_line(suspect, key))
        return;
    double fading = exp(-(double)(sample->time - MIN(sample->time, suspect->faded_at)) / MEMORY_NS);
    suspect->heat *= fading;
    suspect->watches *= fading;
    suspect->faded_at = sample->time;
    /* Lines wear each other out of a slot, so the one with most samples keeps it. */
    if (!is_line(suspect, key) && --suspect->heat > 0)
        return;
    if (!is_line(suspect, key))
        *suspect = (struct suspect){key, .faded_at = sample->time};
    add_use(suspect, sample);
}

/* Where the thread can write to the line, or 0. */
static uint64_t address_for(struct suspects *suspects, const struct running_thread *thread,
                            struct line_key key)
{
    if (!key.shared_file)
        return thread->pid == key.pid ? key.position : 0;
    VEC_FOR(region,
            &machine_thread(suspects->machine, thread->pid, thread->key)->process->space.regions) {
        uint64_t address = key.position - region->file_offset + region->origin;
        if (region->shared_file == key.shared_file && region->protection & PROT_WRITE &&
            region->start <= address && address < region->end)
            return address;
    }
    return 0;
}

/* The running threads take turns. Returns how many could be the writer. */
static unsigned find_writer(struct suspects *suspects, const struct suspect *suspect, unsigned turn,
                            uint64_t now, struct watched_thread *out)
{
    OWNED_VEC VEC(struct watched_thread) all = {0};
    TABLE_FOR(struct running_thread, thread, &suspects->threads) {
        if (thread->key == suspect->user.thread.tid || !is_recent(thread->last_sample, now))
            continue;
        uint64_t line = address_for(suspects, thread, suspect->key);
        if (line)
            vec_push(&all, (struct watched_thread){thread->pid, thread->key, line});
    }
    if (all.count)
        *out = all.items[turn % all.count];
    return (unsigned)all.count;
}

static struct suspect *choose_suspect(struct suspects *suspects, uint64_t now)
{
    struct suspect *best = NULL;
    double best_claim = 0;
    for (struct suspect *suspect = suspects->slots;
         suspect < suspects->slots + COUNT_OF(suspects->slots); suspect++) {
        if (suspect->heat < LEAST_HEAT || now < suspect->rests_until ||
            !is_recent(suspect->user.last_seen, now))
            continue;
        bool is_likely =
            has_partner(suspect, now) && (suspect->user.written || suspect->other.written);
        double claim = suspect->heat * (is_likely ? LIKELY_WEIGHT : 1) / (suspect->watches + 1);
        if (claim > best_claim) {
            best = suspect;
            best_claim = claim;
        }
    }
    return best;
}

/* Adds from `words`, a bit for each, starting at the first and going round the line. */
static void add_words(struct watch_plan *plan, unsigned words, unsigned first, unsigned most)
{
    for (unsigned i = 0; i < LINE_WORDS && plan->word_count < most; i++) {
        unsigned word = (first + i) % LINE_WORDS;
        if (words >> word & 1 && !memchr(plan->words, (int)word, plan->word_count))
            plan->words[plan->word_count++] = (uint8_t)word;
    }
}

/* The user's own word is always watched in the writer, as that tells true sharing from false. */
static void plan_words(struct watch_plan *plan, const struct party *user,
                       const struct party *writer, unsigned turn, unsigned most)
{
    plan->user = user->thread;
    plan->writer = writer->thread;
    plan->words[plan->word_count++] = plan->used_word = user->last_word;
    add_words(plan, writer->written, turn * (most - 1), most);
    add_words(plan, writer->sampled, turn * (most - 1), most);
    add_words(plan, UINT_MAX, turn * (most - 1), most);
}

/* Every other watch is for the thread that is known to come to the line, if there is one. */
static bool plan_watch(struct suspects *suspects, struct suspect *suspect, uint64_t now,
                       struct watch_plan *plan)
{
    const struct party *user = &suspect->user, *other = &suspect->other;
    const struct address_space *space =
        &machine_thread(suspects->machine, user->thread.pid, user->thread.tid)->process->space;
    *plan = (struct watch_plan){address_space_arch(space), .evsel = suspect->evsel};
    unsigned most = suspects->word_count, turns_per_thread = (LINE_WORDS + most - 2) / (most - 1);
    struct party stranger = {0};
    unsigned writers =
        find_writer(suspects, suspect, suspect->searches / turns_per_thread, now, &stranger.thread);
    if (!writers || !plan->arch)
        return false;
    suspect->round = writers * turns_per_thread;
    if (!has_partner(suspect, now) || suspect->turns++ % 2)
        plan_words(plan, user, &stranger, suspect->searches++, most);
    else if (user->written && !other->written)
        plan_words(plan, other, user, suspect->turns / 2, most);
    else
        plan_words(plan, user, other, suspect->turns / 2, most);
    return true;
}

bool suspects_choose(struct suspects *suspects, uint64_t now, struct watch_plan *out)
{
    for (struct suspect *suspect;
         suspects->threads.count > 1 && (suspect = choose_suspect(suspects, now));) {
        suspects->chosen = suspect->key;
        if (plan_watch(suspects, suspect, now, out))
            return true;
        suspect->rests_until = now + SETTLED_REST_NS;
    }
    return false;
}

void suspects_add_watch(struct suspects *suspects, const struct watch_plan *plan,
                        const struct watch *watch, uint64_t now)
{
    if (watch->refusal == ENOSPC)
        suspects->word_count = MAX(suspects->word_count - 1, LEAST_WORDS);
    struct suspect *suspect = slot_of(suspects, suspects->chosen);
    if (!is_line(suspect, suspects->chosen))
        return;
    suspect->watches++;
    suspect->misses = watch->writes.count ? 0 : suspect->misses + 1;
    unsigned rounds = suspect->misses / MAX(suspect->round, 1U);
    suspect->rests_until =
        now +
        (watch->writes.count ? SETTLED_REST_NS : FIRST_REST_NS << MIN(rounds, MOST_DOUBLINGS));
    VEC_FOR(write, &watch->writes) {
        struct party *party = party_for(suspect, plan->writer);
        party->written |= 1U << write->word;
        party->last_seen = now;
    }
}
