/* Measures how often the `pointer` and `dataflow` methods are right. A global's true type is known
 * by its address, so each method is run on the samples of globals without that knowledge.
 *
 * Usage: blind_types RECORDING...
 * Prints a line for each method: its name, the samples tried, named and right. Each wrong name
 * goes to stderr. */
#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>

struct score {
    enum type_method method;
    uint64_t tried, named, right;
};

struct trial {
    struct typing *typing;
    uint32_t recording_index;
    struct score scores[2];
};

static void report_wrong(struct resolved_sample *resolved, enum type_method method,
                         const struct pointee *candidate)
{
    fprintf(stderr, "%s says %s +%" PRId64 " for %s, in %s at %#" PRIx64 "\n",
            type_method_name(method), candidate->type->name, candidate->offset,
            resolved_data_path(resolved), resolved_code(resolved)->label,
            resolved_code(resolved)->address);
}

static struct error *try_sample(void *context, struct resolved_sample *resolved)
{
    struct trial *trial = context;
    if (!trial->typing || trial->recording_index != resolved->recording_index) {
        typing_free(trial->typing);
        trial->typing = typing_new();
        trial->recording_index = resolved->recording_index;
    }
    const struct data_type *truth = resolved_type(resolved);
    enum address_method method = resolved->sample->access.method;
    /* An inferred address may itself be wrong. */
    if (resolved_data(resolved)->kind != KIND_GLOBAL || truth->method != TYPE_VARIABLE ||
        (method != ADDRESS_EXACT && method != ADDRESS_COMPUTED))
        return NULL;
    struct typing_input input = resolved_typing_input(resolved);
    input.data = NULL;
    for (struct score *score = trial->scores; score < trial->scores + 2; score++) {
        struct pointee candidate = score->method == TYPE_POINTER
                                       ? typing_by_pointer(trial->typing, &input)
                                       : typing_by_dataflow(trial->typing, &input);
        /* Code that names the global itself leaves nothing to find out. */
        if (candidate.is_from_symbol)
            continue;
        score->tried++;
        score->named += candidate.type != NULL;
        if (candidate.type && pointee_encloses(&truth->at, &candidate))
            score->right++;
        else if (candidate.type)
            report_wrong(resolved, score->method, &candidate);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    OWNED(names) *names = names_new();
    SCOPED(replay_options) options = {0};
    SCOPED(overview) overview = {0};
    for (int i = 1; i < argc; i++)
        vec_push(&options.paths, argv[i]);
    struct trial trial = {.scores = {{.method = TYPE_POINTER}, {.method = TYPE_DATAFLOW}}};
    OWNED(error) *error =
        replay_run(&options, names, (struct sample_sink){try_sample, .context = &trial}, &overview);
    typing_free(trial.typing);
    if (error)
        notice("%s", error->message);
    for (const struct score *score = trial.scores; score < trial.scores + 2; score++)
        printf("%s %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", type_method_name(score->method),
               score->tried, score->named, score->right);
    return error != NULL;
}
