#include "record/events/vendor.h"

#include "base/text.h"

#include <ctype.h>
#include <perfmon/pfmlib.h>

/* libpfm4 gives x86's whole event-select register. The kernel owns its bits for privilege levels,
 * the interrupt and enabling. */
#define KERNEL_OWNED_BITS UINT64_C(0x530000)
#define MAX_CODES 8

/* libpfm4's lists for the kernel's generations. Of a generation's lists, the one that libpfm4
 * detects is taken, else the first that it has. */
static const struct {
    const char *pmu, *generation, *lists[3];
} generations[] = {
    {"cpu", "nehalem", {"nhm", "nhm_ex"}},
    {"cpu", "westmere", {"wsm", "wsm_dp"}},
    {"cpu", "sandybridge", {"snb", "snb_ep"}},
    {"cpu", "ivybridge", {"ivb", "ivb_ep"}},
    {"cpu", "haswell", {"hsw", "hsw_ep"}},
    {"cpu", "broadwell", {"bdw", "bdw_ep"}},
    {"cpu", "skylake", {"skl", "skx", "clx"}},
    {"cpu", "icelake", {"icl", "icx"}},
    {"cpu", "sapphire_rapids", {"spr", "emr", "gnr"}},
    {"cpu_core", "alderlake_hybrid", {"adl_glc", "spr"}},
    {"cpu_atom", "alderlake_hybrid", {"adl_grt"}},
};

static bool start_library(void)
{
    static const char all_lists[] = "LIBPFM_ENCODE_INACTIVE";
    bool was_set = getenv(all_lists) != NULL;
    setenv(all_lists, "1", false);
    pfm_err_t status = pfm_initialize();
    if (!was_set)
        unsetenv(all_lists);
    return status == PFM_SUCCESS;
}

/* Steps through the lists of core events; start with `list` zero. */
static bool next_list(pfm_pmu_info_t *list)
{
    for (pfm_pmu_t id = list->pmu + 1; id < PFM_PMU_MAX; id++) {
        *list = (pfm_pmu_info_t){.size = sizeof *list};
        if (pfm_get_pmu_info(id, list) == PFM_SUCCESS && list->type == PFM_PMU_TYPE_CORE)
            return true;
    }
    return false;
}

static bool find_among(const char *const *names, size_t count, pfm_pmu_info_t *found)
{
    for (size_t i = 0; i < count && names[i]; i++) {
        for (pfm_pmu_info_t list = {0}; next_list(&list);) {
            if (strcmp(list.name, names[i]) == 0 && (!found->name || list.is_present))
                *found = list;
        }
    }
    return found->name != NULL;
}

static bool find_list(const struct pmu *pmu, pfm_pmu_info_t *found)
{
    *found = (pfm_pmu_info_t){0};
    if (!start_library())
        return false;
    for (size_t i = 0; i < COUNT_OF(generations); i++) {
        if (strcmp(pmu->name, generations[i].pmu) == 0 &&
            strcmp(pmu->generation, generations[i].generation) == 0)
            return find_among(generations[i].lists, COUNT_OF(generations[i].lists), found);
    }
    /* What libpfm4 detects on a hybrid may be the list of the other kind of core. */
    if (pmu_is_hybrid(pmu))
        return false;
    for (pfm_pmu_info_t list = {0}; next_list(&list);) {
        if (list.is_present && (!found->name || list.is_dfl))
            *found = list;
    }
    return found->name != NULL;
}

static bool encode_from(const pfm_pmu_info_t *list, const char *name, struct perf_event_attr *attr)
{
    OWNED_MEMORY char *qualified = string_format("%s::%s", list->name, name);
    uint64_t codes[MAX_CODES] = {0};
    pfm_pmu_encode_arg_t encoding = {.codes = codes, .count = MAX_CODES, .size = sizeof encoding};
    if (pfm_get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &encoding) !=
        PFM_SUCCESS)
        return false;
    attr->config =
        text_starts_with(list->name, "arm") ? codes[0] & UINT16_MAX : codes[0] & ~KERNEL_OWNED_BITS;
    attr->config1 = codes[1];
    return true;
}

bool vendor_event_encode(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    pfm_pmu_info_t list;
    return find_list(pmu, &list) && encode_from(&list, name, attr);
}

bool vendor_has_list(const struct pmu *pmu)
{
    pfm_pmu_info_t list;
    return find_list(pmu, &list);
}

bool vendor_event_exists(const char *name)
{
    for (pfm_pmu_info_t list = {0}; start_library() && next_list(&list);) {
        if (encode_from(&list, name, &(struct perf_event_attr){0}))
            return true;
    }
    return false;
}

static void offer(struct spelling *spelling, const char *event, const char *mask)
{
    OWNED_MEMORY char *name = mask ? string_format("%s.%s", event, mask) : string_copy(event);
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    spelling_offer(spelling, name);
}

static void offer_list(const pfm_pmu_info_t *list, struct spelling *spelling)
{
    for (int id = list->first_event; id != -1; id = pfm_get_event_next(id)) {
        pfm_event_info_t event = {.size = sizeof event};
        if (pfm_get_event_info(id, PFM_OS_NONE, &event) != PFM_SUCCESS)
            continue;
        bool has_masks = false;
        for (int i = 0; i < event.nattrs; i++) {
            pfm_event_attr_info_t mask = {.size = sizeof mask};
            if (pfm_get_event_attr_info(id, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
                mask.type == PFM_ATTR_UMASK) {
                offer(spelling, event.name, mask.name);
                has_masks = true;
            }
        }
        if (!has_masks)
            offer(spelling, event.name, NULL);
    }
}

void vendor_events_offer(const struct pmu *pmu, struct spelling *spelling)
{
    pfm_pmu_info_t own;
    bool has_own = find_list(pmu, &own);
    for (pfm_pmu_info_t list = {0}; next_list(&list);) {
        if (pmu->is_absent || (has_own && list.pmu == own.pmu))
            offer_list(&list, spelling);
    }
}
