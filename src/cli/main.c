/* Finds the command, runs it, and turns its outcome into a message and an exit status. */
#include "base/text.h"
#include "base/vec.h"
#include "cli/commands.h"

#include <argp.h>
#include <locale.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>

enum {
    EXIT_USAGE = 2,
    /* As env has them. */
    EXIT_OWN_FAILURE = 125,
    EXIT_NOT_RUNNABLE = 126,
    EXIT_NOT_FOUND = 127,
};

struct command {
    const char *name, *alias, *summary;
    struct error *(*run)(struct invocation *invocation);
    bool passes_status_on; /* from a workload, so its own failures need a rare status */
};

static const struct command commands[] = {
    {"record", "rec", "Run a command and sample its memory accesses", command_record, true},
    {"report", "rep", "Show the cost table", command_report, false},
    {"script", NULL, "Print one line for each sample", command_script, false},
    {"annotate", NULL, "Show source and disassembly with their cost", command_annotate, false},
    {"layout", NULL, "Show a type's members with their cost, and advise", command_layout, false},
    {"sharing", "c2c", "Show the cache lines that threads contend for", command_sharing, false},
    {"diff", NULL, "Compare the costs before and after a change", command_diff, false},
    {"export", NULL, "Write an HTML page, a pprof profile or folded stacks", command_export, false},
    {"archive", NULL, "Pack a recording with all that names it", command_archive, false},
    {"doctor", NULL, "Show what this machine can sample", command_doctor, false},
    {NULL, NULL, NULL, NULL, false},
};

const char *argp_program_version = "memprof " MEMPROF_VERSION;

static void print_help(FILE *out)
{
    fputs("Usage: memprof [-t load|store] [-i FILE] COMMAND [OPTION...]\n"
          "Shows which data a program waits for.\n\n"
          "Commands:\n",
          out);
    for (const struct command *command = commands; command->name; command++) {
        OWNED_MEMORY char *names = command->alias
                                       ? string_format("%s, %s", command->name, command->alias)
                                       : string_copy(command->name);
        fprintf(out, "  %-14s %s\n", names, command->summary);
    }
    fputs("\nOptions:\n"
          "  -i, --input=FILE       Read FILE; the same as after the command\n"
          "  -t, --type=load|store  Keep loads, or stores; the same as after the command\n"
          "  -h, --help             Show this help\n"
          "  -V, --version          Show the version\n\n"
          "Examples:\n"
          "  memprof rec ./app input.txt\n"
          "  memprof report\n\n"
          "`mem record`, `mem report`, `c2c record` and `c2c report` work as in perf.\n"
          "`memprof COMMAND --help` lists a command's options.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (const struct command *command = commands; command->name; command++) {
        if (strcmp(name, command->name) == 0 ||
            (command->alias && strcmp(name, command->alias) == 0))
            return command;
    }
    return NULL;
}

/* How many words the option takes, if it is one that may stand before the command. */
static int early_option_words(const char *word)
{
    static const char *const options[] = {"-t", "-i", "--type", "--input"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!text_starts_with(word, options[i]))
            continue;
        const char *rest = word + strlen(options[i]);
        if (!*rest)
            return 2;
        if (options[i][1] != '-' || *rest == '=')
            return 1;
    }
    return 0;
}

static int exit_status_of(const struct command *command, const struct error *error)
{
    switch (error->kind) {
    case ERROR_COMMAND_NOT_FOUND:
        return EXIT_NOT_FOUND;
    case ERROR_COMMAND_NOT_RUNNABLE:
        return EXIT_NOT_RUNNABLE;
    default:
        if (command->passes_status_on)
            return EXIT_OWN_FAILURE;
        return error->kind == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
    }
}

/* How many words an option takes between `mem` and its command. */
static int mem_option_words(const char *word)
{
    static const char *const valued[] = {"-[tixCe]", "--type",  "--input",          "--cpu",
                                         "--event",  "--ldlat", "--field-separator"};
    return MATCHES(word, valued) ? 2 : word[0] == '-';
}

/** The words of a command line that name its command. */
struct command_words {
    const struct command *command; /* NULL if they name none */
    int first, last;               /* in argv; those between are options */
    enum perf_tool tool;
};

static struct command_words find_command_words(int argc, char **argv, int first)
{
    struct command_words alone = {find_command(argv[first]), first, first, TOOL_NONE};
    bool is_mem = strcmp(argv[first], "mem") == 0;
    if (!is_mem && strcmp(argv[first], "c2c") != 0)
        return alone;
    int last = first + 1;
    int (*option_words)(const char *) = is_mem ? mem_option_words : early_option_words;
    while (last < argc && option_words(argv[last]))
        last += option_words(argv[last]);
    const struct command *command = last < argc ? find_command(argv[last]) : NULL;
    if (!command || (command->run != command_record && command->run != command_report))
        return alone;
    return (struct command_words){is_mem || command->run == command_record ? command
                                                                           : alone.command,
                                  first, last, is_mem ? TOOL_MEM : TOOL_C2C};
}

/* The command gets the other words, in their order. */
static int run(struct command_words named, int argc, char **argv)
{
    const struct command *command = named.command;
    OWNED_MEMORY char *title = string_format("memprof %s", command->name);
    OWNED_VEC VEC(char *) words = {0};
    vec_push(&words, title);
    for (int i = 1; i <= argc; i++) {
        if (i != named.first && i != named.last)
            vec_push(&words, argv[i]);
    }
    argp_err_exit_status = command->passes_status_on ? EXIT_OWN_FAILURE : EXIT_USAGE;
    OWNED(names) *mended = names_new();
    struct invocation invocation = {(int)words.count - 1, words.items, .tool = named.tool, mended};
    OWNED(error) *error = command->run(&invocation);
    if (!error)
        return invocation.exit_status;
    notice("%s", error->message);
    return exit_status_of(command, error);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static int run_help(struct command_words named, char *program)
{
    named.first = named.last = 0;
    return run(named, 2, (char *[]){program, "--help", NULL});
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Left to itself, malloc raises this, and growing tables then leave holes in its heap. */
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE_BYTES);
    int position = 1;
    while (position < argc && early_option_words(argv[position]))
        position += early_option_words(argv[position]);
    if (position >= argc) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[position];
    bool has_topic = asks_for_help(word) && position + 1 < argc;
    struct command_words named = find_command_words(argc, argv, position + has_topic);
    const char *next = argv[named.last + 1];
    if (named.command && (has_topic || (next && strcmp(next, "-h") == 0)))
        return run_help(named, argv[0]);
    if (asks_for_help(word) || (strcmp(word, "mem") == 0 && next && asks_for_help(next))) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts(argp_program_version);
        return EXIT_SUCCESS;
    }
    if (named.command)
        return run(named, argc, argv);
    if (strcmp(word, "mem") == 0)
        notice("mem takes record or report, as in `memprof mem record ./app`");
    else if (word[0] == '-')
        notice("only -t and -i may stand before the command, not %s", word);
    else
        notice("'%s' is not a command; `memprof --help` lists them", word);
    return EXIT_USAGE;
}
