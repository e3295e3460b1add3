#include "resolve/other_stacks.h"

#include "base/table.h"
#include "sample/call_stack.h"

/** A sighting, and what it last gave. */
struct candidate {
    const struct frame_sighting *sighting;
    uint64_t start, size;
    struct local local; /* of those bytes; with no name if they are no variable's */
};

struct candidates {
    struct page_key {
        uint64_t pid, page, is_blocked;
    } key;
    VEC(uint32_t) indexes;
};

struct other_stacks {
    struct locals *locals;
    VEC(struct candidate) all;
    struct table pages;
};

struct question {
    struct other_stacks *stacks;
    const struct address_space *space;
    const struct sample *sample;
    uint64_t address;
};

struct other_stacks *other_stacks_new(struct locals *locals,
                                      const struct frame_sightings *sightings)
{
    struct other_stacks *stacks = NEW(struct other_stacks);
    *stacks = (struct other_stacks){locals, .pages = TABLE_OF(struct candidates)};
    VEC_FOR(sighting, &sightings->all)
        vec_push(&stacks->all, (struct candidate){.sighting = sighting});
    return stacks;
}

void other_stacks_free(struct other_stacks *stacks)
{
    if (!stacks)
        return;
    TABLE_FOR(struct candidates, page, &stacks->pages)
        vec_clear(&page->indexes);
    table_clear(&stacks->pages);
    vec_clear(&stacks->all);
    free(stacks);
}

uint64_t frame_parallel_region(const struct address_space *space, const struct frame *frame)
{
    static const char *const marks[] = {"._omp_fn.", ".omp_outlined", "..omp_par"};
    const struct image *code = address_space_image(space, frame_lookup_pc(frame));
    const struct symbol *symbol =
        code ? binary_function_symbol(code->binary, frame_lookup_pc(frame) - code->bias) : NULL;
    const char *dot = symbol ? strchr(symbol->raw_name, '.') : NULL;
    for (size_t i = 0; dot && i < COUNT_OF(marks); i++) {
        if (strstr(dot, marks[i]))
            return symbol->start + code->bias;
    }
    return 0;
}

/* Those whose frames overlap the address's page, by their first time. Valid until the next call. */
static const struct candidates *candidates_of(const struct question *question, bool is_blocked)
{
    struct other_stacks *stacks = question->stacks;
    struct page_key key = {question->sample->pid, LEAST_PAGE_DOWN(question->address), is_blocked};
    bool is_new = false;
    struct candidates *page = table_insert(&stacks->pages, &key, &is_new);
    for (uint32_t i = 0; is_new && i < stacks->all.count; i++) {
        const struct frame_sighting *seen = stacks->all.items[i].sighting;
        if (seen->pid == key.pid && seen->is_blocked == is_blocked &&
            LEAST_PAGE_DOWN(seen->frame.sp) <= key.page && key.page < seen->frame.cfa)
            vec_push(&page->indexes, i);
    }
    return page;
}

static bool holds(const struct question *question, const struct frame_sighting *sighting)
{
    return sighting->frame.sp <= question->address && question->address < sighting->frame.cfa &&
           sighting->tid != question->sample->tid;
}

static const struct candidate *named(const struct question *question, struct candidate *candidate)
{
    if (question->address - candidate->start < candidate->size)
        return candidate;
    struct local *local = &candidate->local;
    if (locals_find_in_frame(question->stacks->locals, question->space, &candidate->sighting->frame,
                             question->address, local))
        *local = (struct local){0};
    const struct dwarfvars_variable *variable = local->declaration.variable;
    const struct dwarfvars_piece *piece =
        variable ? dwarfvars_piece_of(local->declaration.vars, variable, 0) : NULL;
    candidate->start = question->address - local->offset;
    candidate->size = local->offset + 1;
    /* A variable in pieces is not all in one place. */
    if (piece && piece->size == variable->type->size)
        candidate->size = MAX(candidate->size, piece->size);
    return candidate;
}

/* The last that holds the address and starts by the sample's time. */
static const struct candidate *latest(const struct question *question,
                                      const struct candidates *page, uint64_t region,
                                      bool needs_name)
{
    struct candidate *all = question->stacks->all.items;
    size_t low = 0, high = page->indexes.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all[page->indexes.items[middle]].sighting->first_ns <= question->sample->time)
            low = middle + 1;
        else
            high = middle;
    }
    while (low--) {
        struct candidate *candidate = &all[page->indexes.items[low]];
        if (candidate->sighting->region == region && holds(question, candidate->sighting) &&
            (named(question, candidate)->local.name || !needs_name))
            return candidate;
    }
    return NULL;
}

static bool is_same_variable(const struct candidate *a, const struct candidate *b)
{
    return a->local.distinct_name == b->local.distinct_name && a->start == b->start &&
           a->sighting->watch == b->sighting->watch;
}

/* Outside a variable's scope, its frame has nothing there. */
static bool is_same_frame(const struct question *question, const struct frame *a,
                          const struct frame *b)
{
    return a->cfa == b->cfa && pcs_are_in_one_function(question->space, a->pc, b->pc);
}

/* The variable that was seen at the address both before and after the sample, if nothing else was
 * seen there from its first time to its last. One that takes turns with another could have been
 * replaced between any two sightings. */
static const struct candidate *sole_variable(const struct question *question, uint64_t region)
{
    const struct candidates *page = candidates_of(question, false);
    const struct candidate *found = latest(question, page, region, true);
    if (!found)
        return NULL;
    struct candidate *all = question->stacks->all.items;
    uint64_t first = UINT64_MAX, last = 0;
    VEC_FOR(index, &page->indexes) {
        const struct frame_sighting *seen = all[*index].sighting;
        if (seen->region == region && holds(question, seen) &&
            is_same_variable(named(question, &all[*index]), found)) {
            first = MIN(first, seen->first_ns);
            last = MAX(last, seen->last_ns);
        }
    }
    if (last < question->sample->time)
        return NULL;
    VEC_FOR(index, &page->indexes) {
        const struct candidate *other = &all[*index];
        const struct frame_sighting *seen = other->sighting;
        if (seen->region != region || !holds(question, seen) || seen->last_ns < first ||
            seen->first_ns > last)
            continue;
        if (other->local.name ? !is_same_variable(other, found)
                              : !is_same_frame(question, &seen->frame, &found->sighting->frame))
            return NULL;
    }
    return found;
}

static uint64_t outermost_region(const struct question *question)
{
    const struct call_stack *calls = &question->sample->calls;
    uint64_t region = 0;
    for (uint32_t i = calls->count; i-- > 0 && !region;)
        region = frame_parallel_region(question->space, &calls->frames[i]);
    return region;
}

static const struct candidate *find(const struct question *question)
{
    const struct candidate *found = latest(question, candidates_of(question, true), 0, false);
    if (found && question->sample->time <= found->sighting->last_ns)
        return found;
    uint64_t region = outermost_region(question);
    found = region ? sole_variable(question, region) : NULL;
    return found ? found : sole_variable(question, 0);
}

bool other_stacks_find(struct other_stacks *stacks, const struct address_space *space,
                       const struct sample *sample, uint64_t address, struct local *local)
{
    const struct candidate *found =
        stacks->all.count ? find(&(struct question){stacks, space, sample, address}) : NULL;
    if (!found || !found->local.name)
        return false;
    *local = found->local;
    local->offset = address - found->start;
    return true;
}
