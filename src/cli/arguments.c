#include "cli/arguments.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

void argument_refuse(const struct argp_state *state, const char *format, ...)
{
    SCOPED(buffer) message = {0};
    SCOPED(buffer) printable = {0};
    BUFFER_PRINT_ARGUMENTS(&message, format);
    text_append_printable(&printable, buffer_text(&message));
    argp_failure(state, argp_err_exit_status, 0, "%s", buffer_text(&printable));
}

uint64_t argument_number(const struct argp_state *state, const char *option, const char *text,
                         uint64_t least, uint64_t most)
{
    uint64_t number = 0;
    if (!text_to_number(text, &number) || number < least)
        argument_refuse(state, "%s takes a whole number of at least %" PRIu64 ", not '%s'", option,
                        least, text);
    if (number > most)
        argument_refuse(state, "%s takes at most %" PRIu64 ", not %s", option, most, text);
    return number;
}

double argument_decimal(const struct argp_state *state, const char *option, const char *text)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || *end || !isfinite(number) || number < 0)
        argument_refuse(state, "%s takes a number such as 2.5, not '%s'", option, text);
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
