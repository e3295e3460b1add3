/* memprof archive: a recording with all that names it, in one file. */
#include "analyze/needed_files.h"
#include "cli/reading.h"
#include "present/readable.h"

#include <sys/stat.h>
#include <unistd.h>

struct archive_options {
    struct reading reading;
    const char *path;
    bool is_quiet;
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write FILE (- is standard output); it replaces only an archive", 0},
    {"quiet", 'q', NULL, 0, "Leave out the summary", 0},
    {0},
};

static void archive_options_clear(struct archive_options *chosen)
{
    reading_clear(&chosen->reading);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct archive_options *chosen = state->input;
    switch (key) {
    case 'o':
        chosen->path = value;
        return 0;
    case 'q':
        chosen->is_quiet = true;
        return 0;
    default:
        return reading_table_option(key, value, state, &chosen->reading);
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .children = reading_input_children,
    .doc = "Writes one file with a recording and the binaries, debug files, JIT maps and kernel "
           "symbols that name it. Every reading command takes that as -i, on any machine.\v"
           "Examples:\n"
           "  memprof archive -i memprof.data -o run.archive\n"
           "  memprof report -i run.archive",
};

static struct error *prepare_output(const struct destination *file)
{
    if (isatty(file->fd))
        return error_usage("an archive is not for a terminal; name a file with -o");
    /* It is as private as a recording, whatever the archive that it replaces was. */
    if (file->target)
        fchmod(file->fd, archive_kind.mode);
    return NULL;
}

static void summarize(const struct archive_writer *writer, const char *name)
{
    size_t binaries = archive_writer_count(writer, MEMBER_BINARY);
    size_t debug_files = archive_writer_count(writer, MEMBER_DEBUG_FILE) +
                         archive_writer_count(writer, MEMBER_DWZ_FILE) +
                         archive_writer_count(writer, MEMBER_DWO_FILE) +
                         archive_writer_count(writer, MEMBER_PACKAGE);
    notice("wrote the recording, %zu %s and %zu debug file%s to %s (%s)", binaries,
           binaries == 1 ? "binary" : "binaries", debug_files, debug_files == 1 ? "" : "s", name,
           phrase_cell(FORMAT_BYTES, cell_number(archive_writer_size(writer))).text);
}

struct error *command_archive(struct invocation *invocation)
{
    SCOPED(archive_options) chosen = {0};
    struct replay_options *replay = &chosen.reading.replay;
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    if (replay->paths.count > 1)
        return error_usage(
            "an archive holds one recording; make one for each, and read them together");
    if (!chosen.path)
        return error_usage("name the archive with -o");
    OWNED(destination) *file = NULL;
    TRY(destination_open(strcmp(chosen.path, "-") == 0 ? NULL : chosen.path, &archive_kind, &file));
    TRY(prepare_output(file));
    OWNED(archive_writer) *writer = archive_writer_new(file->fd, file->name);
    replay->copy = writer;

    OWNED(names) *names = names_new();
    SCOPED(needed_files) needed = needed_files_make();
    SCOPED(overview) overview = {0};
    TRY(replay_run(replay, names, needed_files_sink(&needed), &overview));
    TRY(archive_writer_finish(writer));
    TRY(destination_commit(file));
    if (!chosen.is_quiet)
        summarize(writer, file->name);
    return NULL;
}
