#include "resolve/holders/search.h"

#include "base/number.h"
#include "base/text.h"

uint32_t value_before(const struct activation *in, uint32_t instruction, uint32_t location)
{
    OWNED_MEMORY uint32_t *state = dataflow_state(flow_of(in), instruction, false);
    return state[location];
}

struct lead lead_from(struct lead lead, uint32_t value, uint32_t use)
{
    lead.base.value = value;
    lead.use = use;
    return lead;
}

struct distance distance_plus(struct distance distance, int64_t offset)
{
    distance.offset = wrapping_sum(distance.offset, (uint64_t)offset);
    return distance;
}

bool open_question(struct search *search, struct open_question question)
{
    for (unsigned i = 0; i < search->open_count; i++) {
        const struct open_question *open = &search->open[i];
        if (open->flow == question.flow && open->kind == question.kind &&
            open->key == question.key && open->activation == question.activation)
            return false;
    }
    if (search->open_count == MAX_SEARCH_DEPTH)
        return false;
    search->open[search->open_count++] = question;
    return true;
}

struct holder_set close_question(struct search *search, struct holder_set answer)
{
    search->open_count--;
    return answer;
}

void merge_way(struct holder_set *merged, struct holder_set way)
{
    if (way.is_dead_end || (!merged->count && !merged->is_dead_end))
        return;
    merged->is_dead_end = false;
    merged->take_turns |= way.take_turns;
    struct holder *known = merged->all, *other = way.all;
    bool is_same_member = merged->count == 1 && way.count == 1 && known->member &&
                          known->member == other->member && known->function != other->function &&
                          MIN(known->rank, other->rank) == RANK_MEMBER_OF_ALIAS;
    /* One way was followed further out than the other. The nearer name covers both. */
    if (is_same_member) {
        bool is_nearer = other->rank != known->rank ? other->rank < known->rank
                                                    : strlen(other->text) < strlen(known->text);
        *known = is_nearer ? *other : *known;
    } else if (!way.count || !holder_set_add(merged, &way)) {
        *merged = NO_HOLDER;
    }
}

bool has_failed(const struct holder_set *merged)
{
    return !merged->count && !merged->is_dead_end;
}

struct holder_set from_path(struct search *search, struct holder_path path)
{
    return path.loads || holder_may_be_block(path.root.variable)
               ? holder_set_of(holder_of_path(search->namer, &path))
               : DEAD_END;
}

enum holder_rank origin_of(const struct dwarfvars_variable *variable, bool is_freed)
{
    if (variable->is_parameter)
        return RANK_ALIAS;
    const char *function = variable->function->name ? variable->function->name : "";
    bool is_main = strcmp(function, "main") == 0 || text_ends_with(function, "::main") ||
                   strcmp(function, "main.main") == 0;
    return is_freed || is_main ? RANK_LOCAL : RANK_PASSING;
}

static struct holder_set from_seed(struct search *search, const struct activation *in,
                                   const struct seed *seed, struct lead lead,
                                   const struct value_uses *uses)
{
    struct holder_path path = {{in->point.function->vars, seed->held.variable},
                               distance_plus(lead.base.distance, seed->pointee.offset),
                               lead.loads,
                               uses ? origin_of(seed->held.variable, uses->is_freed) : RANK_ALIAS};
    struct load_step load = {.distance = path.distance, .next = lead.loads};
    if (!seed->held.is_address) {
        path.distance = (struct distance){.offset = (int64_t)seed->held.offset};
        path.loads = &load;
    }
    return from_path(search, path);
}

struct holder_set from_variables(struct search *search, const struct activation *in,
                                 struct lead lead, const struct value_uses *uses)
{
    if (in->has_returned)
        return NO_HOLDER;
    const struct seed *seeds[MAX_VARIABLES_TRIED];
    size_t count =
        variables_with_value(search->namer, &in->point, lead.base.value, lead.use, seeds);
    for (size_t i = 0; i < count; i++) {
        struct holder_set set = from_seed(search, in, seeds[i], lead, uses);
        if (set.count)
            return set;
    }
    return NO_HOLDER;
}

struct holder_set prefer_source(struct holder_set source, struct holder_set variable)
{
    if (!variable.count)
        return source;
    if (source.count > 1 && holder_set_has(&source, variable.all->text)) {
        source.take_turns = true;
        return source;
    }
    if (source.count == 1 && holder_borrows(source.all, variable.all))
        return variable;
    bool is_borrowed = source.count && holder_borrows(variable.all, source.all);
    bool is_better =
        variable.all->is_in_container || holder_set_rank(&variable) > holder_set_rank(&source);
    return is_better && !is_borrowed ? variable : source;
}
