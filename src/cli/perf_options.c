#include "cli/perf_options.h"

#include "cli/arguments.h"

enum {
    KEY_STDIO = 0x2000,
    KEY_NO_CHILDREN,
    KEY_DEMANGLE,
    KEY_CHILDREN,
    KEY_NO_DEMANGLE,
    KEY_BROWSER,
    KEY_HEADER,
    KEY_STATS,
    KEY_GROUP,
    KEY_DATA_TYPE,
    KEY_PAGE_SIZE,
    KEY_NO_SOURCE,
    KEY_STITCH,
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is argp's */
static error_t accept_default(int key, char *value, struct argp_state *state)
{
    (void)value, (void)state;
    return key == KEY_STDIO || key == 'f' ? 0 : ARGP_ERR_UNKNOWN;
}

const struct argp perf_default_options = {
    .options =
        (const struct argp_option[]){{"stdio", KEY_STDIO, .doc = "No interactive browser"},
                                     {"force", 'f', .doc = "Do not check who owns a recording"},
                                     {0}},
    .parser = accept_default};

/* The text of one that is refused says why. */
static const struct argp_option reading_options[] = {
    {"no-children", KEY_NO_CHILDREN, .flags = OPTION_HIDDEN},
    {"demangle", KEY_DEMANGLE, .flags = OPTION_HIDDEN},
    {"children", KEY_CHILDREN, NULL, OPTION_HIDDEN,
     .doc =
         "a row has the cost of its own accesses; `report --sort event -g caller,function` gives "
         "each function the cost of all that it calls"},
    {"no-demangle", KEY_NO_DEMANGLE, NULL, OPTION_HIDDEN, .doc = "names are always demangled"},
    {"tui", KEY_BROWSER, NULL, OPTION_HIDDEN,
     .doc = "`memprof export -o page.html` writes a page to browse"},
    {"header", KEY_HEADER, NULL, OPTION_HIDDEN,
     .doc = "the table `recordings` of `report --json` has the command, host and CPU"},
    {"header-only", KEY_HEADER, .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"stats", KEY_STATS, NULL, OPTION_HIDDEN,
     .doc = "`report --sort op,level,snoop,locked` counts the samples of each kind"},
    {"group", KEY_GROUP, NULL, OPTION_HIDDEN, .doc = "each event has a table of its own"},
    {"hierarchy", 'H', NULL, OPTION_HIDDEN,
     .doc = "`report` with no --sort lists members and code under their objects"},
    {"dump-raw-samples", 'D', NULL, OPTION_HIDDEN, .doc = "`memprof script` prints each sample"},
    {"dump-raw-trace", 'D', .flags = OPTION_ALIAS | OPTION_HIDDEN},
    {"phys-data", 'p', NULL, OPTION_HIDDEN,
     .doc = "`report --sort +phys_daddr` shows physical addresses, and --pid keeps a process"},
    {"data-page-size", KEY_PAGE_SIZE, NULL, OPTION_HIDDEN,
     .doc = "`report --sort +data_page_size` shows page sizes"},
    {"type-profile", 'T', NULL, OPTION_HIDDEN,
     .doc = "the default report has types, and perf's rows are `--sort mem,snoop,tlb,type`"},
    {"data-type", KEY_DATA_TYPE, "TYPE", OPTION_HIDDEN | OPTION_ARG_OPTIONAL,
     .doc = "`memprof layout TYPE` shows the cost of each member"},
    {"verbose", 'v', NULL, OPTION_HIDDEN, .doc = "the heading always says why names are missing"},
    {"quiet", 'q', NULL, OPTION_HIDDEN,
     .doc = "the heading's lines start with #, and `-x SEP` prints the table alone"},
    {"column-widths", 'w', "LIST", OPTION_HIDDEN, .doc = "tables fit the width that COLUMNS gives"},
    {"no-source", KEY_NO_SOURCE, NULL, OPTION_HIDDEN, .doc = "source lines are always shown"},
    {"stitch-lbr", KEY_STITCH, NULL, OPTION_HIDDEN,
     .doc = "outer frames are not guessed; `record --call-graph dwarf` has them"},
    {"disassembler-style", 'M', "STYLE", OPTION_HIDDEN,
     .doc = "`annotate` has one syntax for each architecture"},
    {0},
};

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is argp's */
static error_t refuse_or_accept(int key, char *value, struct argp_state *state)
{
    (void)value;
    for (const struct argp_option *option = reading_options; option->name; option++) {
        if (option->key == key && option->doc)
            argument_refuse(state, "perf's --%s has no counterpart: %s", option->name, option->doc);
        if (option->key == key)
            return 0;
    }
    return ARGP_ERR_UNKNOWN;
}

const struct argp perf_reading_options = {.options = reading_options, .parser = refuse_or_accept};
