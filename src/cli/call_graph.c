#include "cli/call_graph.h"

#include "base/text.h"
#include "base/word_list.h"
#include "cli/arguments.h"
#include "perfdata/header.h"

/* The first four are perf's words for what is done anyway. */
#define KEYWORDS "graph,percent,address,srcline,none,caller,callee,function"

static const struct {
    const char *words, *reason;
} refusals[] = {
    {"flat,folded", "callers are shown as a tree; `memprof export --format folded` lists stacks"},
    {"fractal", "a branch's share is always of the whole event, as with graph"},
    {"period,count", "the tree shows percentages; with --json each stack has its samples and cost"},
    {"branch", "branch stacks are not shown"},
    {"dwarf,fp,lbr", "that is for `memprof record`; here -g needs no value"},
};

static const char *reason_against(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (name_is_among(word, refusals[i].words))
            return refusals[i].reason;
    }
    return NULL;
}

static bool is_number(const char *word)
{
    return strpbrk(word, "0123456789") && !word[strspn(word, "0123456789.%")];
}

static bool starts_list(const char *text)
{
    OWNED_MEMORY char *word = string_format("%.*s", (int)strcspn(text, ","), text);
    return name_is_among(word, KEYWORDS) || reason_against(word) || is_number(word);
}

void call_graph_mend_words(struct invocation *invocation)
{
    for (int i = 1; i < invocation->argc; i++) {
        const char *word = invocation->argv[i];
        if (text_starts_with(word, "-g") && word[2] && starts_list(word + 2))
            invocation->argv[i] =
                (char *)names_format(invocation->words, "--call-graph=%s", word + 2);
    }
}

static void parse_list(const char *list, const struct argp_state *state,
                       struct caller_options *options)
{
    SCOPED(word_list) words = {0};
    word_list_split(&words, list);
    bool has_number = false;
    VEC_FOR(item, &words.all) {
        const char *word = *item;
        if (reason_against(word))
            argument_refuse(state, "-g %s has no counterpart: %s", word, reason_against(word));
        if (is_number(word) && has_number)
            argument_refuse(state, "-g takes one number, the percentage that a branch needs; "
                                   "--max-stack N limits the depth");
        if (is_number(word)) {
            options->threshold = argument_percent(state, "-g", word);
            options->has_threshold = has_number = true;
        } else if (!name_is_among(word, KEYWORDS)) {
            argument_refuse(state,
                            "-g takes graph, none, a percentage, caller, callee, function or "
                            "address, with commas between them, not '%s'",
                            word);
        }
        options->is_shown &= !name_is_among(word, "none");
        if (name_is_among(word, "caller,callee"))
            options->starts_outermost = name_is_among(word, "caller");
        if (name_is_among(word, "function,address,srcline"))
            options->merges_lines = name_is_among(word, "function");
    }
}

void call_graph_parse(int key, const char *value, struct argp_state *state,
                      struct caller_options *options)
{
    options->is_shown = true;
    options->starts_outermost |= key == 'G';
    const char *next = state->next < state->argc ? state->argv[state->next] : "";
    if (!value && key != 'G' && *next && starts_list(next) && !header_begins_file(next))
        value = state->argv[state->next++];
    if (value)
        parse_list(value, state, options);
}

struct error *call_graph_check(const struct caller_options *options, enum output_form form)
{
    if (!options->is_shown || form == FORM_TEXT)
        return NULL;
    if (form == FORM_SEPARATED)
        return error_usage("-x has no room for callers; use -g with text or --json");
    if (options->starts_outermost || options->has_threshold)
        warning(
            "-g's order and percentage are for text; JSON has every stack, innermost frame first");
    return NULL;
}
