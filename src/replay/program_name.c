#include "replay/program_name.h"

#include "base/text.h"

#define COMM_LENGTH 15 /* the kernel cuts a name to this */

/* The word itself is never taken: in `sh -c 'PROGRAM SECRET'` it only starts with the name. */
void program_name_follow(struct program_name *name, const struct recording *recording,
                         const struct record *record, struct names *names)
{
    if (!record->comm.is_exec || (name->pid && name->pid != record->pid))
        return;
    /* memprof's first exec is that of the first word. */
    bool is_first_word = !name->pid && recording->format_version;
    name->pid = record->pid;
    for (size_t i = 1; !is_first_word && i < recording->command.count; i++) {
        const char *word = path_base_name(recording->command.items[i]);
        if (strncmp(word, record->comm.name, COMM_LENGTH) == 0)
            name->launched = names_intern(names, record->comm.name);
    }
}

const char *program_name_get(const struct program_name *name, const struct recording *recording,
                             struct names *names)
{
    /* In perf's files, the first word is perf. */
    if (name->launched || !recording->format_version || !recording->command.count)
        return name->launched;
    return names_intern(names, recording->command.items[0]);
}
