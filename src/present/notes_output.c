#include "present/notes_output.h"

#include "base/table.h"
#include "present/readable.h"

#define MOST_LINES 20

/* The ranks of a job tend to have the same notes. */
struct shared_note {
    const char *key; /* the text */
    const char *first_recording;
    size_t others;
};

static void write_note(struct output *out, const struct shared_note *note, size_t recording_count)
{
    if (recording_count == 1)
        output_line(out, STYLE_WARM, "# Note: %s.", note->key);
    else if (!note->others)
        output_line(out, STYLE_WARM, "# Note on %s: %s.", note->first_recording, note->key);
    else
        output_line(out, STYLE_WARM, "# Note on %s and %s more: %s.", note->first_recording,
                    phrase_count(note->others).text, note->key);
}

void notes_write_text(struct output *out, const struct recording_notes *notes,
                      size_t recording_count)
{
    SCOPED(table) shared = TABLE_OF(struct shared_note);
    VEC_FOR(note, &notes->all) {
        bool is_first = false;
        struct shared_note *entry = table_insert(&shared, &note->text, &is_first);
        if (is_first)
            entry->first_recording = note->recording;
        else
            entry->others++;
    }
    size_t count = 0;
    TABLE_FOR(const struct shared_note, note, &shared) {
        if (count++ < MOST_LINES)
            write_note(out, note, recording_count);
    }
    if (count > MOST_LINES)
        output_line(out, STYLE_WARM, "# `memprof report --json` has the other notes: %s more.",
                    phrase_count(count - MOST_LINES).text);
}

static void fill_note(void *context, size_t row, struct cell *cells)
{
    const struct recording_note *notes = context;
    *cells++ = cell_text(notes[row].recording);
    *cells = cell_text(notes[row].text);
}

struct sheet notes_sheet(const struct recording_notes *notes)
{
    static const struct column columns[] = {{"recording", .format = FORMAT_TEXT},
                                            {"text", .format = FORMAT_TEXT}};
    return (struct sheet){columns, COUNT_OF(columns), notes->all.count, fill_note,
                          notes->all.items};
}
