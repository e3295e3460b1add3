#include "cli/arguments.h"

#include "analyze/filter/quantity.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#define LONGEST_NS 1e18L

void argument_refuse(const struct argp_state *state, const char *format, ...)
{
    SCOPED(buffer) message = {0};
    SCOPED(buffer) printable = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    text_append_printable(&printable, buffer_text(&message));
    argp_failure(state, argp_err_exit_status, 0, "%s", buffer_text(&printable));
}

static uint64_t whole_number(const struct argp_state *state, const char *option, const char *text,
                             enum dimension dimension, uint64_t bare_factor, uint64_t least,
                             uint64_t most)
{
    static const char *const kinds[] = {
        [DIMENSION_COUNT] = "a whole number, such as 20 or 2.5k",
        [DIMENSION_BYTES] = "a whole number, or a size such as 512K or 8MiB",
        [DIMENSION_FREQUENCY] = "a whole number of samples a second, such as 4000 or 2.5k, or max"};
    struct quantity number;
    const char *rest = quantity_read_in(dimension, text, bare_factor, &number);
    if (!rest || *rest || fmodl(number.value, number.has_unit ? 1 : bare_factor) != 0)
        argument_refuse(state, "%s takes %s, not '%s'", option, kinds[dimension], text);
    if (number.value < least)
        argument_refuse(state, "%s takes at least %" PRIu64 ", not %s", option, least, text);
    if (number.value > most)
        argument_refuse(state, "%s takes at most %" PRIu64 "%s, not %s", option, most,
                        dimension == DIMENSION_BYTES ? " bytes" : "", text);
    return (uint64_t)number.value;
}

uint64_t argument_number(const struct argp_state *state, const char *option, const char *text,
                         uint64_t least, uint64_t most)
{
    return whole_number(state, option, text, DIMENSION_COUNT, 1, least, most);
}

uint64_t argument_frequency(const struct argp_state *state, const char *option, const char *text)
{
    return whole_number(state, option, text, DIMENSION_FREQUENCY, 1, 1, INT64_MAX);
}

uint64_t argument_size(const struct argp_state *state, const char *option, const char *text,
                       uint64_t bare_bytes, uint64_t least, uint64_t most)
{
    return whole_number(state, option, text, DIMENSION_BYTES, bare_bytes, least, most);
}

uint64_t argument_time(const struct argp_state *state, const char *option, const char *text,
                       uint64_t bare_ns)
{
    long double ns = 0;
    const char *rest = text;
    do {
        struct quantity part;
        bool is_first = rest == text;
        rest = quantity_read_in(DIMENSION_TIME, rest, bare_ns, &part);
        if (!rest || signbit(part.value) || (!part.has_unit && (!is_first || *rest))) {
            argument_refuse(state, "%s takes one time such as 2.5s, 500ms or 1m30s, not '%s'",
                            option, text);
            return 0;
        }
        ns += part.value;
    } while (*rest);
    return (uint64_t)MIN(ns, LONGEST_NS);
}

double argument_percent(const struct argp_state *state, const char *option, const char *text)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end[*end == '%'] || !isfinite(number) || number < 0)
        argument_refuse(state, "%s takes a percentage such as 2.5 or 2.5%%, not '%s'", option,
                        text);
    return number;
}

enum access_op argument_operations(const struct argp_state *state, const char *text)
{
    static const struct {
        const char *name;
        enum access_op op;
    } choices[] = {{"load", OP_LOAD},
                   {"store", OP_STORE},
                   {"load,store", OP_MODIFY},
                   {"store,load", OP_MODIFY}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        if (strcasecmp(text, choices[i].name) == 0)
            return choices[i].op;
    }
    argument_refuse(state, "-t takes load or store, not '%s'", text);
    return OP_UNKNOWN;
}
