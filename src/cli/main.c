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

/* The command's name is argv[position]. It gets the other words, in their order. */
static int run(const struct command *command, int argc, char **argv, int position)
{
    OWNED_MEMORY char *title = string_format("memprof %s", command->name);
    OWNED_VEC VEC(char *) words = {0};
    vec_push(&words, title);
    for (int i = 1; i <= argc; i++) {
        if (i != position)
            vec_push(&words, argv[i]);
    }
    argp_err_exit_status = command->passes_status_on ? EXIT_OWN_FAILURE : EXIT_USAGE;
    struct invocation invocation = {.argc = argc - 1, .argv = words.items};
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

/* The command that `help COMMAND` or `COMMAND -h` asks about, if the words are one of those. */
static const struct command *help_topic(const char *word, const char *next)
{
    if (next && asks_for_help(word))
        return find_command(next);
    return next && strcmp(next, "-h") == 0 ? find_command(word) : NULL;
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
    const struct command *topic = help_topic(word, argv[position + 1]);
    if (topic)
        return run(topic, 3, (char *[]){argv[0], "", "--help", NULL}, 1);
    if (asks_for_help(word)) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        puts(argp_program_version);
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(word);
    if (command)
        return run(command, argc, argv, position);
    if (word[0] == '-')
        notice("only -t and -i may stand before the command, not %s", word);
    else
        notice("'%s' is not a command; `memprof --help` lists them", word);
    return EXIT_USAGE;
}
