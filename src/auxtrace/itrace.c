#include "auxtrace/itrace.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define LETTERS "iybcrxwpoIedfmMtagGlLsqATZ"
#define DEFAULT_PERIOD_NS 100000
#define DEFAULT_STACK_DEPTH 16
#define MAX_STACK_DEPTH 1024

static uint64_t bit_of(char letter)
{
    return UINT64_C(1) << (letter - 'A');
}

bool itrace_has(const struct itrace *itrace, char letter)
{
    return itrace->given & bit_of(letter);
}

static void skip_separators(const char **text)
{
    *text += strspn(*text, " ,");
}

/* False if there is none. One that is too large is left where it stands. */
static bool take_number(const char **text, uint64_t *number)
{
    skip_separators(text);
    if (!isdigit((unsigned char)**text))
        return false;
    char *end = NULL;
    errno = 0;
    uint64_t value = strtoull(*text, &end, 10);
    if (errno)
        return false;
    *number = value;
    *text = end;
    return true;
}

static bool take_unit(const char **text, struct itrace *itrace)
{
    static const struct {
        const char *name;
        enum itrace_unit unit;
        uint64_t factor;
    } units[] = {{"i", ITRACE_INSTRUCTIONS, 1},
                 {"t", ITRACE_TICKS, 1},
                 {"ms", ITRACE_NANOSECONDS, 1000000},
                 {"us", ITRACE_NANOSECONDS, 1000},
                 {"ns", ITRACE_NANOSECONDS, 1}};
    skip_separators(text);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (text_starts_with(*text, units[i].name)) {
            *text += strlen(units[i].name);
            itrace->unit = units[i].unit;
            return !__builtin_mul_overflow(itrace->period, units[i].factor, &itrace->period);
        }
    }
    return !**text;
}

/* Such as +o or -l, which choose what perf logs. */
static void skip_flags(const char **text)
{
    while ((**text == '+' || **text == '-') && islower((unsigned char)(*text)[1]))
        *text += 2;
}

/* What follows the letter. Returns what that should have been, or NULL if it is well. */
static const char *take_argument(char letter, const char **text, struct itrace *itrace)
{
    uint64_t number = 0;
    switch (letter) {
    case 'i':
    case 'y':
        if (take_number(text, &itrace->period) && !take_unit(text, itrace))
            return "a period in i (instructions), t (ticks), ms, us or ns, as in i100us";
        return NULL;
    case 'g':
    case 'G':
        if (!take_number(text, &number))
            return NULL;
        itrace->stack_depth = (unsigned)number;
        return number && number <= MAX_STACK_DEPTH ? NULL : "a depth from 1 to 1024";
    case 'l':
    case 'L':
        take_number(text, &number);
        return NULL;
    case 's':
        return take_number(text, &itrace->skipped) ? NULL : "a number of samples to skip";
    case 'e':
    case 'd':
        skip_flags(text);
        return NULL;
    default:
        itrace->quickness += letter == 'q';
        return NULL;
    }
}

struct error *itrace_parse(struct itrace *itrace, const char *letters)
{
    *itrace = (struct itrace){letters, .lists_samples = itrace->lists_samples,
                              .period = DEFAULT_PERIOD_NS, .stack_depth = DEFAULT_STACK_DEPTH};
    const char *text = letters;
    for (skip_separators(&text); *text; skip_separators(&text)) {
        char letter = *text;
        if (!strchr(LETTERS, letter))
            return error_usage("--itrace takes perf's letters, as in i100us, i1000ig or M, and "
                               "cannot read '%s'",
                               text);
        text++;
        itrace->given |= bit_of(letter);
        const char *wanted = take_argument(letter, &text, itrace);
        if (wanted)
            return error_usage("in --itrace=%s, %c takes %s", letters, letter, wanted);
    }
    return NULL;
}
