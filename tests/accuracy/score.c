#include "score.h"

#include "arch/arch.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_TLS_MODULES 16

struct fault {
    struct fault_key {
        struct binary *binary;
        uint64_t address, measure;
    } key;
    uint64_t count;
};

struct guess {
    uint64_t key, address;
};

struct trial {
    struct score *score;
    const struct tracee *tracee;
    const struct address_space *space;
};

struct score score_new(void)
{
    return (struct score){.faults = TABLE_OF(struct fault), .guesses = TABLE_OF(struct guess)};
}

void score_clear(struct score *score)
{
    table_clear(&score->faults);
    table_clear(&score->guesses);
}

void score_skip(struct score *score)
{
    table_clear(&score->guesses);
}

static void count(const struct trial *trial, enum measure measure, uint64_t ip, bool is_good)
{
    trial->score->ratios[measure].all++;
    trial->score->ratios[measure].good += is_good;
    const struct image *image = is_good ? NULL : address_space_image(trial->space, ip);
    if (image) {
        struct fault_key key = {image->binary, ip - image->bias, measure};
        ((struct fault *)table_insert(&trial->score->faults, &key, NULL))->count++;
    }
}

void history_advance(struct history *history, struct truth next)
{
    memmove(history->earlier + 1, history->earlier, sizeof history->earlier - sizeof next);
    history->earlier[0] = history->before_last;
    history->before_last = history->last;
    history->last = history->next;
    history->next = next;
}

/* The access that the sample speaks of; NULL if it blames an instruction that did not just run. */
static const struct true_access *claimed_access(const struct history *history,
                                                const struct sample *sample)
{
    const struct truth *truth = NULL;
    if (sample->ip == history->next.ip && history->next.is_repeated)
        truth = &history->next;
    else if (sample->ip == history->last.ip)
        truth = &history->last;
    else if (sample->ip == history->before_last.ip && (history->last.is_branch || history->skid))
        truth = &history->before_last;
    for (unsigned i = 0; !truth && i < MIN(2 * history->skid, HISTORY_DEPTH); i++)
        truth = sample->ip == history->earlier[i].ip ? &history->earlier[i] : NULL;
    const struct true_access *found = NULL;
    for (unsigned i = 0; truth && i < truth->access_count; i++) {
        const struct true_access *access = &truth->accesses[i];
        unsigned op = (access->is_load ? OP_LOAD : 0) | (access->is_store ? OP_STORE : 0);
        if (op == sample->access.op && access->width == sample->access.width &&
            (!found || access->address == sample->access.address))
            found = access;
    }
    return found;
}

static const void *object_at(const struct address_space *space, uint64_t address)
{
    const struct image *image = address_space_image(space, address);
    if (!image)
        return address_space_region(space, address);
    return symbol_list_find(&binary_symbols(image->binary)->objects, address - image->bias);
}

static bool is_right_base(const struct trial *trial, const struct indexed_place *base,
                          uint64_t address)
{
    int64_t distance = (int64_t)(address - base->start) - base->displacement;
    return distance % (int64_t)base->stride == 0 &&
           object_at(trial->space, base->start) == object_at(trial->space, address);
}

/* By glibc's own table of the thread's blocks, in which the program is module 1. */
static bool is_right_thread_local(const struct trial *trial, const struct tls_place *place,
                                  uint64_t address)
{
    uint64_t pointer = trial->tracee->thread_pointer;
    const struct image *owner = address_space_image(trial->space, place->module);
    if (!owner)
        return !place->is_exact || address == pointer + place->offset;
    uint64_t blocks[MAX_TLS_MODULES][2] = {0};
    tracee_read(trial->tracee, tracee_tls_table(trial->tracee), blocks, sizeof blocks);
    for (unsigned module = 1; module < MAX_TLS_MODULES; module++) {
        uint64_t offset = address - blocks[module][0];
        if (offset < owner->binary->tls_size && (!owner->is_main || module == 1) &&
            (place->is_exact ? offset == place->offset : offset >= place->offset))
            return true;
    }
    return false;
}

static void settle_guess(const struct trial *trial, const struct truth *last)
{
    struct guess *guess = table_find(&trial->score->guesses, &last->ip);
    if (!guess || !guess->address)
        return;
    count(trial, MEASURE_INFERRED, last->ip, guess->address == last->accesses[0].address);
    guess->address = 0;
}

static void judge_claims(const struct trial *trial, const struct history *history,
                         const struct sample *sample)
{
    const struct access *access = &sample->access;
    const struct true_access *truth = claimed_access(history, sample);
    bool is_right = truth && truth->is_known && truth->address == access->address;
    if (access->method == ADDRESS_COMPUTED)
        count(trial, MEASURE_COMPUTED, sample->ip, is_right);
    else if (access->method == ADDRESS_INFERRED && (is_right || !truth))
        count(trial, MEASURE_INFERRED, sample->ip, is_right);
    else if (access->method == ADDRESS_INFERRED)
        ((struct guess *)table_insert(&trial->score->guesses, &sample->ip, NULL))->address =
            access->address;
    if (access->has_base_only && (!truth || truth->is_known))
        count(trial, MEASURE_BASE, sample->ip,
              truth && is_right_base(trial, &access->base, truth->address));
    if (access->is_tls && access->method != ADDRESS_INFERRED)
        count(trial, MEASURE_TLS, sample->ip,
              truth && is_right_thread_local(trial, &access->tls, truth->address));
}

void score_sample(struct score *score, const struct tracee *tracee,
                  const struct address_space *space, const struct history *history,
                  const struct sample *sample)
{
    const struct trial trial = {score, tracee, space};
    const struct truth *last = &history->last;
    const struct access *access = &sample->access;
    /* A long string instruction stops once for each element, and would outweigh all else. */
    if (last->is_repeated && history->before_last.ip == last->ip && history->next.ip == last->ip)
        return;
    settle_guess(&trial, last);
    judge_claims(&trial, history, sample);
    if (!last->access_count)
        return;
    bool is_covered = sample->ip == last->ip && (access->method != ADDRESS_UNKNOWN ||
                                                 (access->is_tls && access->tls.is_exact));
    count(&trial, MEASURE_FULL_COVERAGE, last->ip, is_covered);
    if (!last->is_linkage)
        count(&trial, MEASURE_COVERAGE, last->ip, is_covered);
}

double score_percent(const struct score *score, enum measure measure)
{
    const struct ratio *ratio = &score->ratios[measure];
    return ratio->all ? 100.0 * (double)ratio->good / (double)ratio->all : 0;
}

static int by_falling_count(const void *left, const void *right)
{
    const struct fault *a = left, *b = right;
    return COMPARE(b->count, a->count);
}

static void print_fault(const struct fault *fault)
{
    SCOPED(buffer) text = {0};
    const struct fault_key *key = &fault->key;
    key->binary->arch->disassemble(binary_bytes_at(key->binary, key->address), key->address, &text);
    printf("    %8" PRIu64 "  %s+0x%" PRIx64 "  %.*s\n", fault->count, key->binary->name,
           key->address, (int)text.size, (const char *)text.bytes);
}

void score_print(struct score *score, unsigned listed_faults)
{
    static const char *const titles[MEASURE_COUNT] = {
        [MEASURE_COMPUTED] = "computed, right",
        [MEASURE_INFERRED] = "inferred, right",
        [MEASURE_BASE] = "base only, right",
        [MEASURE_TLS] = "thread-local offset, right",
        [MEASURE_COVERAGE] = "covered, without call/ret/push/pop",
        [MEASURE_FULL_COVERAGE] = "covered, with call/ret/push/pop",
    };
    size_t fault_count = score->faults.count;
    OWNED_MEMORY struct fault *faults =
        duplicate(score->faults.entries, fault_count * sizeof *faults);
    array_sort(faults, fault_count, sizeof *faults, by_falling_count);
    for (unsigned measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct ratio *ratio = &score->ratios[measure];
        if (!ratio->all)
            continue;
        printf("%-36s %8.3f%%  %" PRIu64 " of %" PRIu64 "\n", titles[measure],
               score_percent(score, measure), ratio->good, ratio->all);
        for (size_t i = 0, listed = 0; i < fault_count && listed < listed_faults; i++) {
            if (faults[i].key.measure == measure && measure != MEASURE_FULL_COVERAGE) {
                print_fault(&faults[i]);
                listed++;
            }
        }
    }
}
