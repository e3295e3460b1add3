#include "present/output.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define WRITE_BYTES 65536
#define COMMENT_MARK "# "

struct output output_to(int fd)
{
    struct output out = {.fd = fd};
    struct winsize window;
    if (ioctl(fd, TIOCGWINSZ, &window) == 0) {
        const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
        out.columns = window.ws_col;
        out.has_colour = !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    }
    const char *wanted = getenv("COLUMNS");
    uint64_t columns = 0;
    if (wanted && text_to_number(wanted, &columns) && columns)
        out.columns = MIN(columns, UINT16_MAX);
    return out;
}

void output_clear(struct output *out)
{
    buffer_clear(&out->text);
}

static void write_text(struct output *out)
{
    if (!out->failure && !file_write_all(out->fd, out->text.bytes, out->text.size))
        out->failure = errno;
    out->text.size = 0;
}

void output_end_line(struct output *out)
{
    buffer_u8(&out->text, '\n');
    if (out->text.size >= WRITE_BYTES && out->fd >= 0)
        write_text(out);
}

void output_style(struct output *out, enum style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0", [STYLE_BOLD] = "1",  [STYLE_FAINT] = "2",
        [STYLE_HOT] = "31",  [STYLE_WARM] = "33", [STYLE_GOOD] = "32"};
    if (out->has_colour)
        buffer_printf(&out->text, "\033[%sm", codes[style]);
}

size_t output_width(const struct output *out)
{
    return out->columns ? out->columns : PAGE_COLUMNS;
}

void output_styled_line(struct output *out, enum style style, const char *text)
{
    if (style != STYLE_PLAIN)
        output_style(out, style);
    text_append_printable(&out->text, text);
    if (style != STYLE_PLAIN)
        output_style(out, STYLE_PLAIN);
    output_end_line(out);
}

/* A line that must be broken ends with a sentence, if that fills half of it. A word that is longer
 * than the line stays whole. */
static size_t words_fitting(const char *text, size_t columns)
{
    size_t fitting = text_prefix_fitting(text, columns);
    for (size_t end = fitting; text[fitting] && end > fitting / 2; end--) {
        if (text[end] == ' ' && (text[end - 1] == '.' || text[end - 1] == ';'))
            return end;
    }
    const char *space = text[fitting] ? memrchr(text, ' ', fitting + 1) : text + fitting;
    return space && space > text ? (size_t)(space - text) : fitting + strcspn(text + fitting, " ");
}

void output_paragraph(struct output *out, enum style style, const char *mark, const char *text)
{
    SCOPED(buffer) printable = {0};
    text_append_printable(&printable, text);
    size_t indent = strlen(mark), room = MAX(output_width(out), indent + 1) - indent;
    for (const char *rest = buffer_text(&printable); *rest; rest += strspn(rest, " ")) {
        size_t length = words_fitting(rest, room);
        OWNED_MEMORY char *line = string_format("%-*s%.*s", (int)indent, mark, (int)length, rest);
        output_styled_line(out, style, line);
        mark = strcmp(mark, COMMENT_MARK) == 0 ? mark : "";
        rest += length;
    }
}

void output_line(struct output *out, enum style style, const char *format, ...)
{
    SCOPED(buffer) line = {0};
    BUFFER_PRINT_ARGUMENTS(&line, format);
    const char *text = buffer_text(&line);
    if (out->columns && text_starts_with(text, COMMENT_MARK))
        output_paragraph(out, style, COMMENT_MARK, text + strlen(COMMENT_MARK));
    else
        output_styled_line(out, style, text);
}

struct error *output_check(const struct output *out)
{
    errno = out->failure;
    return out->failure ? error_errno("cannot write the output") : NULL;
}

struct error *output_finish(struct output *out)
{
    write_text(out);
    return output_check(out);
}
