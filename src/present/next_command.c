#include "present/next_command.h"

#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

void carried_options_add(struct carried_options *options, const char *option, const char *value)
{
    vec_push(&options->words, string_copy(option));
    vec_push(&options->words, string_copy(value));
    options->reads_standard_input |= strcmp(option, "-i") == 0 && strcmp(value, "-") == 0;
}

void carried_options_clear(struct carried_options *options)
{
    VEC_FOR(word, &options->words)
        free(*word);
    vec_clear(&options->words);
}

static bool needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("_-+=.,:/@%", *at))
            return true;
    }
    return !*word;
}

static void append_word(struct buffer *line, const char *word)
{
    if (!needs_quotes(word)) {
        buffer_printf(line, " %s", word);
        return;
    }
    buffer_puts(line, " '");
    for (const char *at = word; *at; at++) {
        if (*at == '\'')
            buffer_puts(line, "'\\'");
        buffer_u8(line, (uint8_t)*at);
    }
    buffer_u8(line, '\'');
}

void next_command_write(struct output *out, struct lead lead, const struct carried_options *options)
{
    static const char *const commands[] = {
        [LEAD_SHARING] = "sharing", [LEAD_TYPE] = "layout", [LEAD_FUNCTION] = "annotate"};
    if (!lead.kind || options->reads_standard_input)
        return;
    SCOPED(buffer) line = {0};
    append_word(&line, program_invocation_name);
    append_word(&line, commands[lead.kind]);
    VEC_FOR(word, &options->words)
        append_word(&line, *word);
    if (lead.is_ambiguous)
        buffer_puts(&line, " --nth 1");
    if (lead.name && lead.name[0] == '-')
        append_word(&line, "--");
    if (lead.name)
        append_word(&line, lead.name);
    /* However long, it stays one line. */
    buffer_puts(&out->text, "# Next:");
    output_line(out, STYLE_BOLD, "%s", buffer_text(&line));
}
