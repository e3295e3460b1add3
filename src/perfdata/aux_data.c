#include "perfdata/aux_data.h"

void aux_data_clear(struct aux_data *data)
{
    VEC_FOR(chunk, &data->chunks)
        free(chunk->bytes);
    vec_clear(&data->chunks);
    vec_clear(&data->info);
    vec_clear(&data->breaks);
    input_free(TAKE(data->file));
}

void aux_data_take_info(struct aux_data *data, struct cursor *in)
{
    /* A recording has one trace. */
    if (data->type)
        return;
    data->type = cursor_u32(in);
    cursor_u32(in);
    while (in->left >= 8)
        vec_push(&data->info, cursor_u64(in));
}

void aux_data_take_time_conversion(struct aux_data *data, struct cursor *in)
{
    struct time_conversion time = {0};
    time.shift = cursor_u64(in);
    time.multiplier = cursor_u64(in);
    time.zero = cursor_u64(in);
    if (in->left) {
        time.cycles = cursor_u64(in);
        uint64_t mask = cursor_u64(in);
        cursor_u8(in);
        time.mask = cursor_u8(in) ? mask : 0;
    }
    if (!in->overrun)
        data->time = time;
}

struct aux_chunk aux_chunk_decode(struct cursor *in)
{
    struct aux_chunk chunk = {0};
    chunk.size = cursor_u64(in);
    chunk.offset = cursor_u64(in);
    chunk.reference = cursor_u64(in);
    chunk.index = cursor_u32(in);
    chunk.tid = cursor_u32(in);
    chunk.cpu = cursor_u32(in);
    return chunk;
}

void aux_data_take_flags(struct aux_data *data, const struct record *record)
{
    const struct aux_record *aux = &record->aux;
    if (aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL))
        vec_push(&data->breaks, (struct aux_break){aux->offset + aux->size, record->tid, aux->cpu});
    data->collisions += (aux->flags & PERF_AUX_FLAG_COLLISION) != 0;
}

uint64_t time_from_ticks(const struct time_conversion *conversion, uint64_t ticks)
{
    unsigned shift = conversion->shift % 64;
    if (conversion->mask)
        ticks = conversion->cycles + ((ticks - conversion->cycles) & conversion->mask);
    uint64_t rest = ticks & ((UINT64_C(1) << shift) - 1);
    return conversion->zero + (ticks >> shift) * conversion->multiplier +
           (rest * conversion->multiplier >> shift);
}
