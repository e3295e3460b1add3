/* memprof export: files for people and for other tools. */
#include "analyze/sink_pair.h"
#include "base/warning_log.h"
#include "base/word_list.h"
#include "cli/arguments.h"
#include "cli/reading.h"
#include "present/export/folded.h"
#include "present/export/page.h"
#include "present/export/pprof.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    KEY_KEEP_ARGUMENTS = 256,
    KEY_NO_SOURCE,
    KEY_SOURCE_DIR,
};

enum format {
    AS_UNKNOWN,
    AS_HTML,
    AS_PPROF,
    AS_FOLDED,
};

static const struct {
    const char *name, *extensions;
} formats[] = {
    [AS_HTML] = {"html", "html,htm"},
    [AS_PPROF] = {"pprof", "pprof,prof,pb,gz"},
    [AS_FOLDED] = {"folded", "folded,collapsed,txt"},
};

struct export_options {
    struct reading reading;
    enum format format;
    const char *path; /* NULL for standard output */
    bool hides_source;
    const char *source_directory;
};

static const struct argp_option options[] = {
    {"format", 'f', "html|pprof|folded", 0,
     "By default FILE's extension decides: .html, .pb.gz or .pprof, .folded", 0},
    {"output", 'o', "FILE", 0,
     "Write FILE (default -, which is standard output); it replaces only an export of its format",
     0},
    {"keep-arguments", KEY_KEEP_ARGUMENTS, NULL, 0,
     "Give the whole command line, not the program alone; it may hold secrets", 0},
    {"no-source", KEY_NO_SOURCE, NULL, 0,
     "Quote no source in the page; by default it has the costliest 100 lines", 0},
    {"source-dir", KEY_SOURCE_DIR, "DIR", 0, "Look for source files under DIR first", 0},
    /* To say which commands have them. */
    {"json", READING_JSON_KEY, NULL, OPTION_HIDDEN, NULL, 0},
    {"jsonl", READING_JSON_LINES_KEY, NULL, OPTION_HIDDEN, NULL, 0},
    {0},
};

static void export_options_clear(struct export_options *chosen)
{
    reading_clear(&chosen->reading);
}

static enum format format_named(const struct argp_state *state, const char *name)
{
    for (enum format format = AS_HTML; format < COUNT_OF(formats); format++) {
        if (strcasecmp(name, formats[format].name) == 0)
            return format;
    }
    argument_refuse(state, "--format takes html, pprof or folded, not '%s'", name);
    return AS_UNKNOWN;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct export_options *chosen = state->input;
    switch (key) {
    case 'f':
        chosen->format = format_named(state, value);
        break;
    case 'o':
        chosen->path = strcmp(value, "-") == 0 ? NULL : value;
        break;
    case KEY_KEEP_ARGUMENTS:
        chosen->reading.replay.hides_arguments = false;
        break;
    case KEY_NO_SOURCE:
        chosen->hides_source = true;
        break;
    case KEY_SOURCE_DIR:
        chosen->source_directory = value;
        break;
    default:
        return reading_table_option(key, value, state, &chosen->reading);
    }
    return 0;
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .children = reading_children,
    .doc = "Writes a page to explore in a browser, or a profile for other tools.\v"
           "Examples:\n"
           "  memprof export -o profile.html\n"
           "  memprof export --where kind=heap -o heap.pb.gz\n"
           "  memprof export --format folded | flamegraph.pl > data.svg",
};

static struct error *settle_format(struct export_options *chosen)
{
    if (chosen->reading.is_json || chosen->reading.is_json_lines)
        return error_usage("export writes no JSON; `memprof report` and `memprof script` do");
    const char *dot = chosen->path ? strrchr(chosen->path, '.') : NULL;
    for (enum format format = AS_HTML; dot && format < COUNT_OF(formats); format++) {
        if (!chosen->format && name_is_among(dot + 1, formats[format].extensions))
            chosen->format = format;
    }
    if (!chosen->format)
        return error_usage("choose --format html, pprof or folded, or give -o a file that ends in "
                           ".html, .pb.gz or .folded");
    if (!chosen->path && chosen->format != AS_FOLDED && isatty(STDOUT_FILENO))
        return error_usage("%s is not for a terminal; name a file with -o",
                           formats[chosen->format].name);
    return NULL;
}

static bool is_an_input(const struct replay_options *replay, const char *path)
{
    struct stat output, input;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return false;
    VEC_FOR(name, &replay->paths) {
        int failed = strcmp(*name, "-") == 0 ? fstat(STDIN_FILENO, &input) : stat(*name, &input);
        if (!failed && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return true;
    }
    return false;
}

static struct error *read_samples(struct export_options *chosen, struct names *names,
                                  struct sample_sink sink, struct overview *overview)
{
    TRY(replay_run(&chosen->reading.replay, names, sink, overview));
    if (!overview_sampled_events(overview) && !overview->why_none_kept)
        warning("there are no samples");
    if (chosen->path && is_an_input(&chosen->reading.replay, chosen->path))
        return error_usage("-o %s would overwrite the recording", chosen->path);
    return NULL;
}

static struct error *finish_file(struct output *out, struct destination *file)
{
    OWNED(error) *failure = output_finish(out);
    errno = out->failure;
    return failure ? error_errno("cannot write %s", file->name) : destination_commit(file);
}

static struct error *export_stacks(struct export_options *chosen, struct names *names)
{
    OWNED(stack_profile) *profile = stack_profile_new();
    SCOPED(overview) overview = {0};
    TRY(read_samples(chosen, names, stack_profile_sink(profile), &overview));
    stack_profile_finish(profile);
    OWNED(destination) *file = NULL;
    TRY(destination_open(chosen->path, chosen->format == AS_PPROF ? &pprof_kind : &folded_kind,
                         &file));
    SCOPED(output) out = output_to(file->fd);
    (chosen->format == AS_PPROF ? pprof_write : folded_write)(&out, profile, &overview);
    return finish_file(&out, file);
}

static struct error *export_page(struct export_options *chosen, struct names *names)
{
    OWNED(object_profile) *profile = object_profile_new(names);
    OWNED(sharing) *sharing = sharing_new((struct traffic_options){0});
    struct sink_pair both = {object_profile_sink(profile), sharing_sink(sharing)};
    SCOPED(overview) overview = {0};
    SCOPED(buffer) warnings = {0};
    warnings_copy_to(&warnings);
    struct error *failure = read_samples(chosen, names, sink_pair_sink(&both), &overview);
    warnings_copy_to(NULL);
    TRY(failure);
    object_profile_finish(profile, &overview);
    sharing_finish(sharing, &overview);
    SCOPED(page_source) source = {0};
    if (!chosen->hides_source)
        page_source_read(&source, profile, &overview, chosen->source_directory);
    OWNED(destination) *file = NULL;
    TRY(destination_open(chosen->path, &page_kind, &file));
    SCOPED(output) out = output_to(file->fd);
    page_write(&out, &(struct page){&overview, profile, sharing, &source, &warnings});
    TRY(finish_file(&out, file));
    if (source.quoted)
        notice("the page quotes %zu line%s of source; --no-source leaves source out", source.quoted,
               source.quoted == 1 ? "" : "s");
    return NULL;
}

struct error *command_export(struct invocation *invocation)
{
    SCOPED(export_options) chosen = {.reading.replay.hides_arguments = true};
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    TRY(settle_format(&chosen));
    if (chosen.source_directory && access(chosen.source_directory, X_OK) != 0)
        return error_errno("cannot use --source-dir %s", chosen.source_directory);
    chosen.reading.replay.heading = chosen.format == AS_HTML ? HEADING_DOCUMENT : HEADING_NONE;
    OWNED(names) *names = names_new();
    return chosen.format == AS_HTML ? export_page(&chosen, names) : export_stacks(&chosen, names);
}
