/* list  = item {"," item}
 * item  = event | [name] "{" event {"," event} "}" [":" modifiers]
 * event = (name [":" name] | "mem:" address ["/" length] [":" rwx])
 *         ["/" terms "/"] [[":"] modifiers]
 * terms = [name ["=" value] {"," name ["=" value]}] */
#include "record/events/syntax.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define NAME_CHARACTERS LETTERS DIGITS "_-.*?[]"
#define MODIFIERS "ukhpPGHIDe"
#define SPACES " \t\n"

struct parser {
    const char *text;
    size_t at;
};

static const struct {
    const char *name;
    size_t offset;
    uint64_t most;
} numeric_settings[] = {
    {"period", offsetof(struct event_settings, period), INT64_MAX},
    {"freq", offsetof(struct event_settings, frequency_hz), INT64_MAX},
    {"stack-size", offsetof(struct event_settings, stack_bytes), MAX_STACK_DUMP_BYTES},
    {"max-stack", offsetof(struct event_settings, max_stack), MAX_STACK_FRAMES},
};

struct error *event_error(const char *text, size_t position, const char *format, ...)
{
    SCOPED(buffer) cause = {0};
    BUFFER_PRINT_ARGUMENTS(&cause, format);
    return error_usage("event '%s', position %zu: %s", text, position + 1, buffer_text(&cause));
}

struct error *event_typo(const char *text, size_t position, const struct spelling *spelling,
                         const char *what)
{
    if (!spelling->nearest)
        return event_error(text, position, "'%s' is not %s", spelling->typed, what);
    return event_error(text, position, "'%s' is not %s; did you mean '%s'?", spelling->typed, what,
                       spelling->nearest);
}

struct error *event_bad_modifier(const char *text, size_t position)
{
    position += strspn(text + position, MODIFIERS);
    return event_error(text, position,
                       "'%.1s' is not a modifier; those are u, k, h, p, P, G, H, I, D and e",
                       text + position);
}

void event_settings_offer(struct spelling *spelling)
{
    for (size_t i = 0; i < COUNT_OF(numeric_settings); i++)
        spelling_offer(spelling, numeric_settings[i].name);
    spelling_offer(spelling, "call-graph");
    spelling_offer(spelling, "name");
}

static const char *rest(const struct parser *in)
{
    return in->text + in->at;
}

static bool accept(struct parser *in, char wanted)
{
    size_t spaces = strspn(rest(in), SPACES);
    if (rest(in)[spaces] != wanted)
        return false;
    in->at += spaces + (wanted != 0);
    return true;
}

static char *take(struct parser *in, size_t length)
{
    char *word = memcpy(allocate(length + 1, 1), rest(in), length);
    in->at += length;
    return word;
}

static struct error *expected(const struct parser *in, const char *what)
{
    if (!*rest(in))
        return event_error(in->text, in->at, "expected %s at the end", what);
    return event_error(in->text, in->at, "expected %s before '%s'", what, rest(in));
}

static struct error *parse_name(struct parser *in, const char *what, char **name, size_t *position)
{
    in->at += strspn(rest(in), SPACES);
    *position = in->at;
    *name = take(in, strspn(rest(in), NAME_CHARACTERS));
    return **name ? NULL : expected(in, what);
}

static struct error *parse_number(struct parser *in, const char *what, uint64_t most,
                                  uint64_t *number)
{
    OWNED_MEMORY char *word = NULL;
    size_t position = 0;
    TRY(parse_name(in, "a number", &word, &position));
    if (!text_to_number(word, number))
        return event_error(in->text, position, "%s takes a decimal or 0x number, not '%s'", what,
                           word);
    if (*number > most)
        return event_error(in->text, position, "%s takes at most %" PRIu64, what, most);
    return NULL;
}

static struct error *parse_call_graph(struct parser *in, struct event_settings *settings)
{
    static const struct {
        const char *name;
        enum call_graph mode;
    } modes[] = {{"dwarf", CALL_GRAPH_DWARF},
                 {"fp", CALL_GRAPH_FRAME_POINTER},
                 {"lbr", CALL_GRAPH_LBR},
                 {"none", CALL_GRAPH_NONE},
                 {"no", CALL_GRAPH_NONE}};
    OWNED_MEMORY char *word = NULL;
    size_t position = 0;
    TRY(parse_name(in, "dwarf, fp, lbr or none", &word, &position));
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (strcasecmp(word, modes[i].name) != 0)
            continue;
        settings->has_call_graph = true;
        settings->call_graph = modes[i].mode;
        bool has_size = *rest(in) == ',' && isdigit((unsigned char)rest(in)[1]);
        if (modes[i].mode != CALL_GRAPH_DWARF || !has_size)
            return NULL;
        in->at++;
        return parse_number(in, "dwarf,SIZE", MAX_STACK_DUMP_BYTES, &settings->stack_bytes);
    }
    return event_error(in->text, position, "call-graph takes dwarf, fp, lbr or none, not '%s'",
                       word);
}

static struct error *parse_label(struct parser *in, struct event_spec *spec)
{
    bool is_quoted = accept(in, '\'');
    free(spec->label);
    spec->label = take(in, strcspn(rest(in), is_quoted ? "'" : ",/"));
    spec->has_own_label = true;
    if (!*spec->label)
        return expected(in, "a name");
    return is_quoted && !accept(in, '\'') ? expected(in, "a closing quote") : NULL;
}

static struct error *parse_term(struct parser *in, struct event_spec *spec)
{
    OWNED_MEMORY char *name = NULL;
    struct event_term term = {.value = 1};
    TRY(parse_name(in, "a term", &name, &term.position));
    term.has_value = accept(in, '=');
    if (strcasecmp(name, "call-graph") == 0)
        return term.has_value ? parse_call_graph(in, &spec->settings) : expected(in, "'='");
    if (strcasecmp(name, "name") == 0)
        return term.has_value ? parse_label(in, spec) : expected(in, "'='");
    for (size_t i = 0; i < COUNT_OF(numeric_settings); i++) {
        uint64_t *setting = (uint64_t *)((char *)&spec->settings + numeric_settings[i].offset);
        if (strcasecmp(name, numeric_settings[i].name) == 0)
            return term.has_value ? parse_number(in, name, numeric_settings[i].most, setting)
                                  : expected(in, "'='");
    }
    if (term.has_value)
        TRY(parse_number(in, name, UINT64_MAX, &term.value));
    term.name = TAKE(name);
    vec_push(&spec->terms, term);
    return NULL;
}

static struct error *parse_terms(struct parser *in, struct event_spec *spec)
{
    if (accept(in, '/'))
        return NULL;
    do
        TRY(parse_term(in, spec));
    while (accept(in, ','));
    return accept(in, '/') ? NULL : expected(in, "',' or '/'");
}

static struct error *parse_modifiers(struct parser *in, struct event_modifiers *modifiers)
{
    size_t length = strspn(rest(in), NAME_CHARACTERS);
    if (strspn(rest(in), MODIFIERS) < length)
        return event_bad_modifier(in->text, in->at);
    for (; length; length--, in->at++) {
        char letter = *rest(in);
        modifiers->user |= letter == 'u';
        modifiers->kernel |= letter == 'k';
        modifiers->hypervisor |= letter == 'h';
        modifiers->guest |= letter == 'G';
        modifiers->host |= letter == 'H';
        modifiers->not_idle |= letter == 'I';
        modifiers->pinned |= letter == 'D';
        modifiers->exclusive |= letter == 'e';
        modifiers->highest_precision |= letter == 'P';
        modifiers->precision += letter == 'p';
        if (modifiers->precision > HIGHEST_PRECISION)
            return event_error(in->text, in->at, "the highest precision is ppp");
    }
    return NULL;
}

/* Whether a colon comes next, and then a word that is not all modifiers. */
static bool has_detail(const struct parser *in)
{
    const char *word = rest(in) + 1;
    return *rest(in) == ':' && strspn(word, MODIFIERS) < strspn(word, NAME_CHARACTERS);
}

static struct error *parse_accesses(struct parser *in, unsigned *accesses)
{
    size_t start = in->at;
    for (; isalpha((unsigned char)*rest(in)); in->at++) {
        int letter = tolower((unsigned char)*rest(in));
        if (!strchr("rwx", letter))
            return event_error(in->text, in->at, "'%c' is not an access; those are r, w and x",
                               *rest(in));
        *accesses |= letter == 'r'   ? HW_BREAKPOINT_R
                     : letter == 'w' ? HW_BREAKPOINT_W
                                     : HW_BREAKPOINT_X;
    }
    if (*accesses & HW_BREAKPOINT_X && *accesses != HW_BREAKPOINT_X)
        return event_error(in->text, start, "x cannot be combined with r or w");
    return NULL;
}

static struct error *parse_watchpoint(struct parser *in, struct watchpoint *watchpoint)
{
    TRY(parse_number(in, "mem:", UINT64_MAX, &watchpoint->address));
    if (*rest(in) == '/' && isdigit((unsigned char)rest(in)[1])) {
        size_t position = ++in->at;
        TRY(parse_number(in, "the length", UINT64_MAX, &watchpoint->length));
        if (__builtin_popcountll(watchpoint->length) != 1)
            return event_error(in->text, position, "a watchpoint covers 1, 2, 4 or 8 bytes");
    }
    if (has_detail(in) && accept(in, ':'))
        TRY(parse_accesses(in, &watchpoint->accesses));
    if (!watchpoint->accesses)
        watchpoint->accesses = HW_BREAKPOINT_RW;
    return NULL;
}

static struct error *parse_event(struct parser *in, struct event_specs *specs, bool joins_group)
{
    vec_push(&specs->all, (struct event_spec){.joins_group = joins_group});
    struct event_spec *spec = vec_last(&specs->all);
    TRY(parse_name(in, "an event", &spec->name, &spec->position));
    if (strcasecmp(spec->name, "mem") == 0 && accept(in, ':'))
        TRY(parse_watchpoint(in, &spec->watchpoint));
    else if (has_detail(in) && accept(in, ':'))
        spec->detail = take(in, strspn(rest(in), NAME_CHARACTERS));
    spec->has_slashes = accept(in, '/');
    if (spec->has_slashes)
        TRY(parse_terms(in, spec));
    if (accept(in, ':') || spec->has_slashes)
        TRY(parse_modifiers(in, &spec->modifiers));
    if (spec->settings.period && spec->settings.frequency_hz)
        return event_error(in->text, spec->position,
                           "period and freq both set the rate; give one of them");
    if (!spec->label)
        spec->label = take(&(struct parser){in->text, spec->position}, in->at - spec->position);
    return NULL;
}

static struct error *parse_item(struct parser *in, struct event_specs *specs)
{
    struct parser ahead = *in;
    ahead.at += strspn(rest(&ahead), SPACES);
    ahead.at += strspn(rest(&ahead), NAME_CHARACTERS);
    if (!accept(&ahead, '{'))
        return parse_event(in, specs, false);
    *in = ahead;
    size_t first = specs->all.count;
    do
        TRY(parse_event(in, specs, specs->all.count > first));
    while (accept(in, ','));
    if (!accept(in, '}'))
        return expected(in, "',' or '}'");
    if (!accept(in, ':'))
        return NULL;
    for (size_t i = first, start = in->at; i < specs->all.count; i++) {
        in->at = start;
        TRY(parse_modifiers(in, &specs->all.items[i].modifiers));
    }
    return NULL;
}

struct error *event_specs_parse(const char *text, struct event_specs *specs)
{
    struct parser in = {text, 0};
    do
        TRY(parse_item(&in, specs));
    while (accept(&in, ','));
    return accept(&in, 0) ? NULL : expected(&in, "','");
}

void event_specs_clear(struct event_specs *specs)
{
    VEC_FOR(spec, &specs->all) {
        free(spec->label);
        free(spec->name);
        free(spec->detail);
        VEC_FOR(term, &spec->terms)
            free(term->name);
        vec_clear(&spec->terms);
    }
    vec_clear(&specs->all);
}
