#include "auxtrace/pt/path.h"

/* The CPU remembers far fewer. */
#define MAX_RETURNS ((size_t)1 << 16)

struct path {
    struct traced_code *code;
    struct intel_pt_reader *reader;
    const struct trace_clock *reader_clock;
    enum path_detail detail;

    /* What has been read, and not yet matched with code. An indirect branch's target may come
     * after the outcomes of later branches. */
    uint64_t outcomes;
    unsigned outcome_count;
    struct flow_packet packet;
    bool has_packet, is_cut;
    struct trace_clock clock;
    uint32_t timed_updates; /* of the clock, at the last step that was on time */

    uint64_t ip;                    /* of the next instruction; 0 if that is not known */
    const struct code_block *block; /* if its last instruction is the next; else NULL */
    uint64_t interrupted;           /* where an interrupt came whose target is the next packet */
    bool is_in_guest;
    bool is_in_gap;
    bool left_by_branch; /* to code that an address filter leaves out */

    VEC(uint64_t) returns; /* of the calls that are open, the innermost last */
    uint64_t far_return;   /* of a system call or interrupt, if no code has been found since */

    /* A loop of direct branches would never use a packet. */
    uint64_t free_branches, loop_mark;
};

struct path *path_new(struct traced_code *code, const struct trace_clock_settings *settings,
                      enum path_detail detail)
{
    struct path *path = NEW(struct path);
    *path = (struct path){code, intel_pt_reader_new(settings), .detail = detail};
    path->reader_clock = intel_pt_reader_clock(path->reader);
    return path;
}

void path_free(struct path *path)
{
    if (!path)
        return;
    intel_pt_reader_free(path->reader);
    vec_clear(&path->returns);
    free(path);
}

void path_feed(struct path *path, const struct aux_piece *piece)
{
    path->is_cut = !piece->is_continued;
    intel_pt_reader_feed(path->reader, piece->bytes, piece->is_continued, piece->reference);
}

static bool read_packet(struct path *path)
{
    if (path->has_packet)
        return true;
    if (!intel_pt_reader_next(path->reader, &path->packet))
        return false;
    path->has_packet = true;
    path->clock = path->packet.clock;
    return true;
}

static void use_packet(struct path *path, struct path_step *step)
{
    path->has_packet = false;
    path->free_branches = 0;
    step->clock = path->clock = *path->reader_clock;
    path->is_in_guest = step->is_in_guest = path->packet.is_in_guest;
    path->timed_updates = path->clock.updates;
    step->is_on_time = true;
}

static void start_gap(struct path *path, enum gap gap, struct path_step *step)
{
    step->gap = gap;
    step->clock = path->clock;
    step->from = path->ip;
    path->ip = path->interrupted = path->outcome_count = 0;
    path->block = NULL;
    path->is_in_gap = true;
    if (gap != GAP_CODE && gap != GAP_GUEST)
        path->returns.count = path->far_return = 0;
}

/* Closes the calls up to the one that returns to the address; false if none does. */
static bool return_to(struct path *path, uint64_t address)
{
    for (size_t i = path->returns.count; i-- > 0;) {
        if (path->returns.items[i] == address) {
            path->returns.count = i;
            return true;
        }
    }
    return false;
}

/* The open calls are still known if the gap was a call, and has just returned. */
static void end_gap(struct path *path, struct path_step *step)
{
    if (path->ip != path->far_return && !return_to(path, path->ip))
        path->returns.count = 0;
    path->is_in_gap = false;
    step->follows_gap = true;
}

static void begin(struct path *path, struct path_step *step)
{
    step->begins = path->packet.kind != PACKET_SYNC || path->is_in_gap;
    step->to = path->ip = path->packet.ip;
    if (path->left_by_branch && !path->is_in_gap)
        return_to(path, path->ip);
    path->left_by_branch = false;
    path->block = NULL;
}

static void go_to_target(struct path *path, struct path_step *step)
{
    step->to = path->packet.ip;
    step->ends = path->packet.kind == PACKET_DISABLE;
    path->ip = step->ends ? 0 : step->to;
    path->left_by_branch = step->ends && step->transfer < TRANSFER_FAR_CALL;
    use_packet(path, step);
}

static bool has_target(const struct flow_packet *packet)
{
    return packet->kind == PACKET_TARGET || packet->kind == PACKET_DISABLE;
}

static bool has_position(const struct flow_packet *packet)
{
    return packet->ip && (packet->kind == PACKET_INTERRUPT || packet->kind == PACKET_POSITION ||
                          packet->kind == PACKET_SYNC);
}

static void take_interrupt(struct path *path, struct path_step *step)
{
    step->transfer = TRANSFER_INTERRUPT;
    step->from = step->after = path->far_return = path->interrupted;
    path->interrupted = 0;
    go_to_target(path, step);
}

/* Uses the packet, unless code must be followed to find its place. */
static bool step_without_code(struct path *path, struct path_step *step)
{
    const struct flow_packet *packet = &path->packet;
    if (packet->kind == PACKET_OVERFLOW || packet->kind == PACKET_DAMAGE) {
        start_gap(path, packet->kind == PACKET_OVERFLOW ? GAP_OVERFLOW : GAP_DAMAGE, step);
    } else if (path->interrupted && has_target(packet)) {
        take_interrupt(path, step);
        return true;
    } else if (packet->kind == PACKET_ENABLE || !path->ip) {
        path->outcome_count = path->interrupted = 0;
        if (packet->ip && packet->kind != PACKET_DISABLE && packet->kind != PACKET_INTERRUPT)
            begin(path, step);
        step->ends = packet->kind == PACKET_DISABLE;
    } else if (has_position(packet) && packet->ip == path->ip && !path->is_in_gap) {
        path->interrupted = packet->kind == PACKET_INTERRUPT ? path->ip : 0;
    } else if (packet->kind != PACKET_SYNC || packet->ip) {
        return false;
    }
    use_packet(path, step);
    return true;
}

static bool take_outcome(struct path *path, struct path_step *step)
{
    path->free_branches = 0;
    path->timed_updates = path->clock.updates;
    step->is_on_time = true;
    return path->outcomes >> --path->outcome_count & 1;
}

/* Brent's method: the mark moves on at each power of two. */
static bool is_endless(struct path *path, uint64_t after)
{
    if (path->free_branches++ && after == path->loop_mark)
        return true;
    if (!(path->free_branches & (path->free_branches - 1)))
        path->loop_mark = after;
    return false;
}

static bool leaves_filter(const struct path *path, uint64_t target)
{
    return !path->outcome_count && path->packet.kind == PACKET_DISABLE && path->packet.ip == target;
}

static void open_call(struct path *path, uint64_t after)
{
    if (path->returns.count == MAX_RETURNS)
        vec_remove(&path->returns, 0, MAX_RETURNS / 2);
    vec_push(&path->returns, after);
}

/* Sets where the step's last instruction went. */
static enum gap follow_transfer(struct path *path, const struct code_block *block,
                                struct path_step *step)
{
    uint64_t direct = step->after + (uint64_t)(int64_t)block->distance;
    step->transfer = block->transfer;
    step->to = direct;
    if (block->transfer <= TRANSFER_CALL && block->transfer && leaves_filter(path, direct)) {
        go_to_target(path, step);
        return GAP_NONE;
    }
    switch (block->transfer) {
    case TRANSFER_NONE:
        break;
    case TRANSFER_JUMP:
    case TRANSFER_CALL:
        if (is_endless(path, step->after))
            return GAP_MISMATCH;
        break;
    case TRANSFER_CONDITIONAL:
        if (!path->outcome_count)
            return GAP_MISMATCH;
        if (!take_outcome(path, step)) {
            step->transfer = TRANSFER_NONE;
            step->to = step->after;
        }
        break;
    default:
        if (block->transfer == TRANSFER_RETURN && path->outcome_count) {
            if (!take_outcome(path, step))
                return GAP_MISMATCH;
            if (!path->returns.count)
                return GAP_RETURN;
            step->to = *vec_last(&path->returns);
            break;
        }
        if (!has_target(&path->packet))
            return GAP_MISMATCH;
        go_to_target(path, step);
        return GAP_NONE;
    }
    path->ip = step->to;
    return GAP_NONE;
}

static void follow_calls(struct path *path, const struct path_step *step)
{
    /* A call of the next instruction only fetches the pc. */
    if (step->transfer == TRANSFER_INDIRECT_CALL ||
        (step->transfer == TRANSFER_CALL && step->to != step->after))
        open_call(path, step->after);
    else if (step->transfer == TRANSFER_RETURN && path->returns.count)
        path->returns.count--;
    path->far_return = step->transfer == TRANSFER_FAR_CALL ? step->after : 0;
}

/* How many of the block's instructions come before the packet's position; false if it is not at one
 * of them. */
static bool find_position(const struct path *path, const struct code_block *block, uint32_t *count)
{
    if (path->outcome_count || !has_position(&path->packet))
        return false;
    for (*count = 0; *count < block->count; ++*count) {
        if (path->ip + block->offsets[*count] == path->packet.ip)
            return true;
    }
    return false;
}

/* A timing packet tells when the first branch after it ran. The code before that ran earlier. */
static bool branch_has_own_time(const struct path *path, const struct code_block *block)
{
    bool has_packet = block->transfer == TRANSFER_CONDITIONAL || block->transfer >= TRANSFER_RETURN;
    return (has_packet && path->clock.updates != path->timed_updates) ||
           block->transfer == TRANSFER_FAR_RETURN;
}

/* False if the block's target needs a packet that has not come yet. */
static bool step_through_block(struct path *path, const struct code_block *block,
                               struct path_step *step)
{
    bool is_last_only = path->block;
    uint32_t last = block->count - 1;
    bool needs_target = block->transfer > TRANSFER_RETURN ||
                        (block->transfer == TRANSFER_RETURN && !path->outcome_count);
    if (needs_target && !read_packet(path))
        return false;
    step->clock = path->clock;
    if (path->is_in_gap)
        end_gap(path, step);
    step->offsets = block->offsets + (is_last_only ? last : 0);
    step->start = path->ip - *step->offsets;
    if (!is_last_only && find_position(path, block, &step->count)) {
        path->far_return = 0;
        path->ip = path->packet.ip;
        return true;
    }
    path->ip = step->start + block->offsets[last];
    if (last && !is_last_only && branch_has_own_time(path, block)) {
        path->block = block;
        step->count = last;
        return true;
    }
    path->block = NULL;
    step->count = is_last_only ? 1 : block->count;
    step->from = path->ip;
    step->after = code_block_end(block, step->start);
    enum gap gap = follow_transfer(path, block, step);
    if (gap) {
        step->count--;
        step->transfer = TRANSFER_NONE;
        start_gap(path, gap, step);
    } else {
        follow_calls(path, step);
    }
    return true;
}

/* Reads until it has outcomes or another packet; false if it needs more bytes. */
static bool read_ahead(struct path *path)
{
    while (!path->outcome_count) {
        if (!read_packet(path))
            return false;
        if (path->packet.kind != PACKET_OUTCOMES)
            break;
        path->has_packet = false;
        path->interrupted = 0;
        path->outcomes = path->packet.outcomes;
        path->outcome_count = path->ip ? path->packet.count : 0;
    }
    return true;
}

static bool step_whole(struct path *path, const struct address_space *space, struct path_step *step)
{
    if (!read_ahead(path))
        return false;
    if (!path->outcome_count && step_without_code(path, step))
        return true;
    const struct code_block *block = path->block;
    if (!block && !path->is_in_guest)
        block = traced_code_block(path->code, space, path->ip);
    if (block)
        return step_through_block(path, block, step);
    start_gap(path, path->is_in_guest ? GAP_GUEST : GAP_CODE, step);
    return true;
}

static bool step_to_address(struct path *path, struct path_step *step)
{
    static const uint16_t no_offset = 0;
    const struct flow_packet *packet = &path->packet;
    do {
        path->has_packet = false;
        if (!read_packet(path))
            return false;
    } while (packet->kind == PACKET_OUTCOMES);
    use_packet(path, step);
    if (packet->kind == PACKET_OVERFLOW || packet->kind == PACKET_DAMAGE)
        start_gap(path, packet->kind == PACKET_OVERFLOW ? GAP_OVERFLOW : GAP_DAMAGE, step);
    step->follows_gap = packet->ip;
    step->offsets = &no_offset;
    step->start = packet->ip;
    step->count = packet->ip && packet->kind != PACKET_DISABLE &&
                  (path->detail == PATH_ADDRESSES || packet->kind == PACKET_SYNC);
    return true;
}

/* Goes on from a block whose branch needs at most an outcome; false if it is no such block. */
static bool skim_block(struct path *path, const struct code_block *block, bool passes_calls)
{
    uint64_t after = code_block_end(block, path->ip);
    uint64_t target = after + (uint64_t)(int64_t)block->distance;
    bool is_taken = path->outcomes >> (path->outcome_count - 1) & 1;
    if (block->transfer == TRANSFER_CONDITIONAL) {
        target = is_taken ? target : after;
    } else if (block->transfer == TRANSFER_RETURN && passes_calls && is_taken &&
               path->returns.count) {
        target = vec_pop(&path->returns);
    } else if ((block->transfer == TRANSFER_JUMP ||
                (block->transfer == TRANSFER_CALL && passes_calls)) &&
               target != after && !is_endless(path, after)) {
        if (block->transfer == TRANSFER_CALL)
            open_call(path, after);
        path->ip = target;
        return true;
    } else {
        return false;
    }
    path->outcome_count--;
    path->free_branches = 0;
    path->ip = target;
    return true;
}

uint32_t path_skim(struct path *path, const struct address_space *space, uint32_t most,
                   bool passes_calls)
{
    if (!path->ip || path->block || path->is_in_gap || path->is_in_guest || path->is_cut)
        return 0;
    uint32_t count = 0;
    while (read_ahead(path) && path->outcome_count && path->clock.updates == path->timed_updates) {
        const struct code_block *block = traced_code_block(path->code, space, path->ip);
        if (!block || block->count > most - count || !skim_block(path, block, passes_calls))
            break;
        count += block->count;
        path->far_return = 0;
    }
    return count;
}

bool path_next(struct path *path, const struct address_space *space, struct path_step *out)
{
    *out = (struct path_step){0};
    if (path->is_cut) {
        path->is_cut = path->has_packet = false;
        /* The stream's first bytes cut nothing. */
        if (path->ip || path->returns.count) {
            start_gap(path, GAP_CUT, out);
            return true;
        }
    }
    return path->detail == PATH_WHOLE ? step_whole(path, space, out) : step_to_address(path, out);
}
