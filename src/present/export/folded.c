#include "present/export/folded.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES 65536

struct folded_line {
    const char *key; /* interned */
    uint64_t cost;
};

/* Stacks that differ only in their source lines fold into one line. */
struct folder {
    struct row_stacks *stacks;
    struct names *texts;
    struct table lines;
    struct buffer text, leaf;
};

static void folder_clear(struct folder *folder)
{
    names_free(folder->texts);
    table_clear(&folder->lines);
    buffer_clear(&folder->text);
    buffer_clear(&folder->leaf);
}

/* The format has no escape for the semicolon, which Rust's `[u8; 4]` holds. */
static void append_frame(struct buffer *text, const char *name)
{
    if (!name)
        return;
    if (text->size)
        buffer_u8(text, ';');
    size_t start = text->size;
    text_append_printable(text, name);
    for (size_t i = start; i < text->size; i++) {
        if (text->bytes[i] == ';')
            text->bytes[i] = ',';
    }
}

static void append_stack(struct buffer *text, struct named_stack stack)
{
    for (size_t i = stack.count; i-- > 0;) {
        append_frame(text, stack.frames[i].label);
        buffer_puts(text, stack.frames[i].marks & FRAME_IS_KERNEL ? "_[k]" : "");
    }
}

static void fold_row(struct folder *folder, struct row row, const char *event_name)
{
    const char *leaf = stack_profile_leaf(row, &folder->leaf);
    struct stack_totals totals = row_stacks_totals(folder->stacks, row.id);
    for (size_t i = 0; i < totals.count; i++) {
        folder->text.size = 0;
        append_frame(&folder->text, event_name);
        append_frame(&folder->text, row.keys[PROFILE_COMM].text);
        append_stack(&folder->text, row_stacks_outline(folder->stacks, &totals.all[i]));
        append_frame(&folder->text, leaf);
        const char *text = names_intern(folder->texts, buffer_text(&folder->text));
        struct folded_line *line = table_insert(&folder->lines, &text, NULL);
        line->cost += totals.all[i].amount.cost;
    }
}

static int by_text(const void *left, const void *right)
{
    const struct folded_line *a = left, *b = right;
    return strcmp(a->key, b->key);
}

void folded_write(struct output *out, const struct stack_profile *profile,
                  const struct overview *overview)
{
    bool names_events = overview_sampled_events(overview) > 1;
    if (names_events)
        warning("each of the events has a root frame of its own, and their widths do not compare; "
                "choose one with --where event=NAME");
    SCOPED(folder) folder = {profile->stacks, names_new(), .lines = TABLE_OF(struct folded_line)};
    for (size_t i = 0; i < grouping_row_count(profile->rows); i++) {
        struct row row = grouping_row(profile->rows, i);
        fold_row(&folder, row, names_events ? overview->events.items[row.event_index].name : NULL);
    }
    array_sort(folder.lines.entries, folder.lines.count, sizeof(struct folded_line), by_text);
    TABLE_FOR(struct folded_line, line, &folder.lines) {
        buffer_printf(&out->text, "%s %" PRIu64, line->key, line->cost);
        output_end_line(out);
    }
}

/* Text in which each line ends in a cost, and most lines have several frames. A `;` before a space
 * belongs to prose or code. */
static bool is_folded(int fd)
{
    size_t lines = 0, stacks = 0;
    bool has_frames = false, is_in_cost = false;
    unsigned char text[READ_BYTES], last = '\n';
    ssize_t size = 0;
    while ((size = read(fd, text, sizeof text)) > 0) {
        for (ssize_t i = 0; i < size; last = text[i++]) {
            if (text[i] == '\n' ? !is_in_cost : text[i] < ' ')
                return false;
            is_in_cost = isdigit(text[i]) && (is_in_cost || last == ' ');
            has_frames |= last == ';' && text[i] != ' ';
            if (text[i] == '\n') {
                lines++;
                stacks += has_frames;
                has_frames = false;
            }
        }
    }
    return size == 0 && last == '\n' && 2 * stacks > lines;
}

const struct file_kind folded_kind = {"a file of folded stacks", DEFFILEMODE, is_folded};
