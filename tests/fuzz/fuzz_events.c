/* Any text as the value of -e. It gives an error, or a plan whose groups can be opened in order. */
#include "../unit/fake_sysfs.h"
#include "fuzz.h"
#include "record/events/plan_text.h"

static void install_sysfs(void)
{
    const char *cache = getenv("XDG_CACHE_HOME");
    OWNED_MEMORY char *root = string_format("%s/fuzz-sysfs", cache ? cache : ".");
    if (!fake_sysfs_install(root))
        abort();
}

static bool is_sound(const struct plan *plan)
{
    const struct planned_event *events = plan->events.items;
    for (size_t i = 0; i < plan->events.count; i++) {
        size_t leader = events[i].leader;
        if (!*events[i].name || !events[i].attr.sample_period || !events[i].cpus.numbers.count)
            return false;
        if (leader != NO_LEADER && (leader >= i || events[leader].leader != NO_LEADER))
            return false;
    }
    return plan->events.count > 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static bool has_sysfs;
    if (!has_sysfs)
        install_sysfs();
    has_sysfs = true;

    SCOPED(buffer) given = {0};
    buffer_append(&given, bytes, size);
    const char *text = buffer_text(&given);
    struct record_options options = {.events = {.items = &text, .count = 1}};
    SCOPED(plan) plan = {0};
    OWNED(error) *error = plan_draft(&options, &plan);
    if (error)
        return 0;
    SCOPED(buffer) description = {0};
    plan_describe(&plan, &description);
    if (!is_sound(&plan))
        abort();
    return 0;
}
