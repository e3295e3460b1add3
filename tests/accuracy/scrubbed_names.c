/* Measures what naming loses by scrubbing. Each sample of a recording made with --keep-stack is
 * named as it is, and again as a default recording would hold it.
 *
 * Usage: scrubbed_names RECORDING
 * Prints a line for each kind of name: the accesses that have it before, those that have it after,
 * and those that get another one. Each difference goes to stderr. */
#include "record/scrub/scrubber.h"
#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

enum aspect {
    ACCESS,
    OBJECT,
    VARIABLE,
    TYPE,
    PATH,
    BY_POINTER,
    SPINNING,
    ASPECT_COUNT
};

static const char *const aspect_names[ASPECT_COUNT] = {"access", "object",  "variable", "type",
                                                       "path",   "pointer", "spinning"};

struct trial {
    struct scrubber *scrubber;
    struct typing *typing;
    struct score {
        uint64_t before, after, changed;
    } scores[ASPECT_COUNT];
};

/* Interned, or NULL. */
static void find_names(struct trial *trial, struct resolved_sample *resolved,
                       const char *names[ASPECT_COUNT])
{
    const struct data_names *data = resolved_data(resolved);
    struct typing_input input = resolved_typing_input(resolved);
    struct pointee by_pointer = typing_by_pointer(trial->typing, &input);
    const char *path = resolved_data_path(resolved);
    names[ACCESS] = aspect_names[ACCESS];
    names[OBJECT] = data->variable || data->allocation ? data->data : NULL;
    names[VARIABLE] = data->variable;
    names[PATH] = path ? names_intern(resolved->names, path) : NULL;
    names[TYPE] = resolved_type_names(resolved).type;
    names[BY_POINTER] =
        by_pointer.type ? names_intern(resolved->names, by_pointer.type->name) : NULL;
    names[SPINNING] = resolved_is_spinning(resolved) ? aspect_names[SPINNING] : NULL;
}

static struct error *try_sample(void *context, struct resolved_sample *resolved)
{
    struct trial *trial = context;
    if (resolved->sample->access.status != ACCESS_MADE)
        return NULL;
    const char *before[ASPECT_COUNT], *after[ASPECT_COUNT];
    find_names(trial, resolved, before);
    struct sample sample = *resolved->sample;
    scrubber_run(trial->scrubber, &resolved->thread->process->space, &sample);
    struct resolved_sample scrubbed = *resolved;
    resolved_sample_init(&scrubbed, resolved->resolver, resolved->thread, &sample);
    find_names(trial, &scrubbed, after);
    for (unsigned i = 0; i < ASPECT_COUNT; i++) {
        trial->scores[i].before += before[i] != NULL;
        trial->scores[i].after += after[i] != NULL;
        trial->scores[i].changed += before[i] && after[i] && before[i] != after[i];
        if (before[i] != after[i])
            fprintf(stderr, "%s in %s at %#" PRIx64 ": %s became %s\n", aspect_names[i],
                    resolved_code(resolved)->label, resolved_code(resolved)->address,
                    before[i] ? before[i] : "-", after[i] ? after[i] : "-");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        notice("usage: scrubbed_names RECORDING");
        return 2;
    }
    OWNED(names) *names = names_new();
    OWNED(code_cache) *code = code_cache_new();
    OWNED(scrubber) *scrubber = scrubber_new(code, names);
    SCOPED(replay_options) options = {0};
    SCOPED(overview) overview = {0};
    vec_push(&options.paths, argv[1]);
    struct trial trial = {scrubber, .typing = typing_new()};
    OWNED(error) *error =
        replay_run(&options, names, (struct sample_sink){try_sample, .context = &trial}, &overview);
    typing_free(trial.typing);
    if (error)
        notice("%s", error->message);
    for (unsigned i = 0; i < ASPECT_COUNT; i++)
        printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", aspect_names[i], trial.scores[i].before,
               trial.scores[i].after, trial.scores[i].changed);
    return error != NULL;
}
