/* memprof export: files for people and for other tools. */
#include "analyze/export/sink_pair.h"
#include "base/word_list.h"
#include "cli/arguments.h"
#include "cli/reading.h"
#include "present/export/folded.h"
#include "present/export/page.h"
#include "present/export/pprof.h"

#include <fcntl.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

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
};

static const struct argp_option options[] = {
    {"format", 'f', "html|pprof|folded", 0,
     "By default FILE's extension decides: .html, .pb.gz or .pprof, .folded", 0},
    {"output", 'o', "FILE", 0, "Write FILE (default -, which is standard output)", 0},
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

/* The file is opened last, so that a recording which cannot be read leaves it as it was. */
static struct error *read_then_open(struct export_options *chosen, struct names *names,
                                    struct sample_sink sink, struct overview *overview, int *fd)
{
    TRY(replay_run(&chosen->reading.replay, names, sink, overview));
    if (!overview_sampled_events(overview))
        warning("%s",
                overview->is_filtered ? "the filters keep no samples" : "there are no samples");
    if (chosen->path && is_an_input(&chosen->reading.replay, chosen->path))
        return error_usage("-o %s would overwrite the recording", chosen->path);
    *fd = chosen->path ? open(chosen->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)
                       : dup(STDOUT_FILENO);
    return *fd < 0 ? error_errno("cannot write %s", chosen->path ? chosen->path : "the output")
                   : NULL;
}

static struct error *export_stacks(struct export_options *chosen, struct names *names)
{
    OWNED(stack_profile) *profile = stack_profile_new();
    SCOPED(overview) overview = {0};
    OWNED_FD int fd = -1;
    TRY(read_then_open(chosen, names, stack_profile_sink(profile), &overview, &fd));
    stack_profile_finish(profile);
    SCOPED(output) out = output_to(fd);
    (chosen->format == AS_PPROF ? pprof_write : folded_write)(&out, profile, &overview);
    return output_finish(&out);
}

static struct error *export_page(struct export_options *chosen, struct names *names)
{
    OWNED(object_profile) *profile = object_profile_new(names);
    OWNED(sharing) *sharing = sharing_new();
    struct sink_pair both = {object_profile_sink(profile), sharing_sink(sharing)};
    SCOPED(overview) overview = {0};
    OWNED_FD int fd = -1;
    TRY(read_then_open(chosen, names, sink_pair_sink(&both), &overview, &fd));
    object_profile_finish(profile);
    sharing_finish(sharing, &overview);
    SCOPED(output) out = output_to(fd);
    page_write(&out, profile, sharing, &overview);
    return output_finish(&out);
}

struct error *command_export(struct invocation *invocation)
{
    SCOPED(export_options) chosen = {0};
    TRY(reading_parse(&argp, invocation, &chosen, &chosen.reading));
    TRY(settle_format(&chosen));
    chosen.reading.replay.warns_of_notes = chosen.format != AS_HTML;
    OWNED(names) *names = names_new();
    return chosen.format == AS_HTML ? export_page(&chosen, names) : export_stacks(&chosen, names);
}
