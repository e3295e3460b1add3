#include "replay/progress.h"

#include "base/clock.h"
#include "present/readable.h"

#include <stdio.h>
#include <unistd.h>

#define QUIET_NS (500 * NS_PER_MS)
#define INTERVAL_NS (200 * NS_PER_MS)
/* The cursor is left at the start of the line, so a warning, which is longer, covers it. */
#define LINE_COLUMNS 36

struct progress progress_start(bool is_wanted)
{
    return (struct progress){is_wanted && isatty(STDERR_FILENO),
                             .due_ns = clock_now_ns() + QUIET_NS};
}

static void show(const char *text)
{
    fprintf(stderr, "%-*s\r", LINE_COLUMNS, text);
}

void progress_clear(struct progress *progress)
{
    if (progress->is_shown)
        show("");
    progress->is_shown = false;
}

void progress_update(struct progress *progress, uint64_t samples, double fraction)
{
    if (!progress->is_wanted || clock_now_ns() < progress->due_ns)
        return;
    SCOPED(buffer) line = {0};
    buffer_printf(&line, "memprof: %s samples", phrase_count(samples).text);
    if (fraction > 0 && fraction < 1)
        buffer_printf(&line, ", %d%%", (int)(100 * fraction));
    show(buffer_text(&line));
    progress->is_shown = true;
    progress->due_ns = clock_now_ns() + INTERVAL_NS;
}
