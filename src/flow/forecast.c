#include "flow/forecast.h"

/* Of machine code. What it decodes to is over a hundred times as large. */
#define BATCH_BYTES 8192

struct batch {
    struct binary *binary;
    struct far_jumps far_jumps; /* borrowed */
    VEC(struct function_code *) functions;
};

struct forecast {
    struct code_cache *cache;
    VEC(uint64_t) ips;
    size_t considered;  /* of the ips */
    uint64_t coming_ip; /* the first that `coming` is for */
    struct batch coming, ready;
    struct job decoding;
};

struct forecast *forecast_new(struct code_cache *cache)
{
    struct forecast *forecast = NEW(struct forecast);
    forecast->cache = cache;
    return forecast;
}

void forecast_free(struct forecast *forecast)
{
    if (!forecast)
        return;
    job_clear(&forecast->decoding);
    VEC_FOR(function, &forecast->coming.functions)
        (*function)->maker = NULL;
    vec_clear(&forecast->coming.functions);
    vec_clear(&forecast->ready.functions);
    vec_clear(&forecast->ips);
    free(forecast);
}

void forecast_set(struct forecast *forecast, const uint64_t *ips, size_t count)
{
    forecast->ips.count = forecast->considered = forecast->coming_ip = 0;
    for (size_t i = 0; i < count; i++)
        vec_push(&forecast->ips, ips[i]);
}

static struct error *decode_batch(void *context)
{
    const struct batch *batch = context;
    VEC_FOR(function, &batch->functions) {
        flow_graph_build(&(*function)->graph, arch_of_binary(batch->binary), batch->binary,
                         (*function)->bounds, &batch->far_jumps);
        function_code_dataflow(*function);
    }
    return NULL;
}

/* The samples have passed the ready batch, so what they have not needed of it can go. */
static void change_batches(struct forecast *forecast)
{
    error_free(job_wait(&forecast->decoding));
    struct batch passed = forecast->ready;
    VEC_FOR(function, &passed.functions) {
        if (!(*function)->was_asked_for)
            function_code_drop(*function);
    }
    VEC_FOR(function, &forecast->coming.functions)
        (*function)->maker = NULL;
    forecast->ready = forecast->coming;
    forecast->coming = passed;
    forecast->coming.functions.count = 0;
}

static void fill_batch(struct forecast *forecast, struct binary *binary, uint64_t bias)
{
    struct batch *batch = &forecast->coming;
    for (uint64_t bytes = 0; bytes < BATCH_BYTES && forecast->considered < forecast->ips.count;
         forecast->considered++) {
        uint64_t address = forecast->ips.items[forecast->considered] - bias;
        if (address >= binary->extent.end)
            return;
        struct function_code *function =
            code_cache_reserve(forecast->cache, binary, address, &forecast->decoding);
        if (function) {
            vec_push(&batch->functions, function);
            bytes += function->bounds.end - function->bounds.start;
        }
    }
}

void forecast_reach(struct forecast *forecast, struct code_place place, uint64_t ip)
{
    if (ip < forecast->coming_ip)
        return;
    forecast->considered = MAX(forecast->considered, vec_count_up_to(&forecast->ips, ip));
    if (forecast->considered == forecast->ips.count)
        return;
    change_batches(forecast);
    forecast->coming_ip = forecast->ips.items[forecast->considered];
    fill_batch(forecast, place.binary, ip - place.address);
    if (!forecast->coming.functions.count)
        return;
    binary_share_code(place.binary);
    forecast->coming.binary = place.binary;
    forecast->coming.far_jumps = *code_cache_far_jumps(forecast->cache, place.binary);
    job_start(&forecast->decoding, decode_batch, &forecast->coming);
}
