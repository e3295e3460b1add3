#include "present/report/next_command.h"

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

void next_command_write(struct output *out, struct hint hint, const struct carried_options *options)
{
    static const char *const commands[] = {
        [HINT_SHARING] = "sharing", [HINT_TYPE] = "layout", [HINT_FUNCTION] = "annotate"};
    if (!hint.kind || options->reads_standard_input)
        return;
    SCOPED(buffer) line = {0};
    append_word(&line, program_invocation_name);
    append_word(&line, commands[hint.kind]);
    VEC_FOR(word, &options->words)
        append_word(&line, *word);
    if (hint.is_ambiguous)
        buffer_puts(&line, " --nth 1");
    if (hint.name && hint.name[0] == '-')
        append_word(&line, "--");
    if (hint.name)
        append_word(&line, hint.name);
    /* However long, it stays one line. */
    buffer_puts(&out->text, "# Next:");
    output_line(out, STYLE_BOLD, "%s", buffer_text(&line));
}
