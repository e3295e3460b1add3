#include "source/pmu.h"

#include "base/file.h"
#include "base/text.h"
#include "base/word_list.h"

#include <dirent.h>
#include <strings.h>

static const char *const whole_configs[] = {"config", "config1", "config2"};

/* Some hybrids' kernels garble or leave out these files of the efficiency cores. */
static const struct {
    const char *folder, *name, *text;
} atom_files[] = {
    {"events", "mem-loads", "event=0xd0,umask=0x5,ldlat=3"},
    {"events", "mem-stores", "event=0xd0,umask=0x6"},
    {"format", "ldlat", "config1:0-15"},
};

const char *sysfs_root(void)
{
    const char *root = getenv("SYSFS_PATH");
    return root && *root ? root : "/sys";
}

static void list_folder(const char *parent, const char *folder, struct word_list *names)
{
    OWNED_MEMORY char *path = string_format("%s/%s", parent, folder);
    OWNED_MEMORY struct dirent **entries = NULL;
    for (int i = 0, count = scandir(path, &entries, NULL, alphasort); i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            vec_push(&names->all, string_copy(entries[i]->d_name));
        free(entries[i]);
    }
}

static char *read_line(const struct pmu *pmu, const char *folder, const char *name)
{
    SCOPED(word_list) names = {0};
    list_folder(pmu->path, folder, &names);
    VEC_FOR(listed, &names.all) {
        if (strcasecmp(*listed, name) == 0) {
            OWNED_MEMORY char *path = string_format("%s/%s/%s", pmu->path, folder, *listed);
            return file_first_line(path);
        }
    }
    return NULL;
}

static uint64_t read_number(const struct pmu *pmu, const char *file, long otherwise)
{
    OWNED_MEMORY char *path = string_format("%s/%s", pmu->path, file);
    return (uint64_t)file_number(path, otherwise);
}

/* The line of an event or a field; each has the mark that tells it from other text. */
static char *read_definition(const struct pmu *pmu, const char *folder, const char *name, char mark)
{
    OWNED_MEMORY char *line = read_line(pmu, folder, name);
    if (line && strchr(line, mark))
        return TAKE(line);
    for (size_t i = 0; strcmp(pmu->name, "cpu_atom") == 0 && i < COUNT_OF(atom_files); i++) {
        if (strcmp(folder, atom_files[i].folder) == 0 && strcasecmp(name, atom_files[i].name) == 0)
            return string_copy(atom_files[i].text);
    }
    return NULL;
}

static void pmu_clear(struct pmu *pmu)
{
    free(pmu->name);
    free(pmu->path);
    free(pmu->generation);
    cpu_list_clear(&pmu->cpus);
}

/* Unlike `cpus`, a `cpumask` may list CPUs that are offline. */
static void read_cpumask(struct pmu *pmu)
{
    OWNED_MEMORY char *mask = read_line(pmu, ".", "cpumask");
    OWNED_MEMORY char *path = string_format("%s/devices/system/cpu/online", sysfs_root());
    OWNED_MEMORY char *line = mask ? file_first_line(path) : NULL;
    SCOPED(cpu_list) listed = {0};
    SCOPED(cpu_list) online = {0};
    if (!line || !cpu_list_parse(mask, &listed) || !cpu_list_parse(line, &online))
        return;
    VEC_FOR(cpu, &listed.numbers) {
        VEC_FOR(other, &online.numbers) {
            if (*cpu == *other)
                vec_push(&pmu->cpus.numbers, *cpu);
        }
    }
}

static struct pmu pmu_read(const char *devices, const char *name)
{
    struct pmu pmu = {.name = string_copy(name), .path = string_format("%s/%s", devices, name)};
    OWNED_MEMORY char *generation = read_line(&pmu, "caps", "pmu_name");
    OWNED_MEMORY char *cpus = read_line(&pmu, ".", "cpus");
    pmu.generation = string_copy(generation ? generation : "");
    pmu.type = (uint32_t)read_number(&pmu, "type", PERF_TYPE_RAW);
    pmu.max_precision = (unsigned)read_number(&pmu, "caps/max_precise", HIGHEST_PRECISION);
    /* The list is empty while all cores of its kind are offline. */
    pmu.is_core = (cpus && cpu_list_parse(cpus, &pmu.cpus)) || strcmp(name, "cpu") == 0;
    pmu.least_period = read_number(&pmu, "caps/min_interval", 0);
    if (!pmu.is_core)
        read_cpumask(&pmu);
    return pmu;
}

void pmus_read(struct pmus *pmus)
{
    OWNED_MEMORY char *devices = string_format("%s/bus/event_source/devices", sysfs_root());
    SCOPED(word_list) names = {0};
    list_folder(devices, ".", &names);
    bool has_core = false;
    VEC_FOR(name, &names.all) {
        struct pmu pmu = pmu_read(devices, *name);
        size_t place = strcmp(*name, "cpu_core") == 0 ? 0 : pmus->all.count;
        has_core |= pmu.is_core;
        vec_insert(&pmus->all, place, pmu);
    }
    if (!has_core) {
        vec_push(&pmus->all, pmu_read(devices, "cpu"));
        vec_last(&pmus->all)->is_absent = true;
    }
}

void pmus_clear(struct pmus *pmus)
{
    VEC_FOR(pmu, &pmus->all)
        pmu_clear(pmu);
    vec_clear(&pmus->all);
}

const struct pmu *pmus_find(const struct pmus *pmus, const char *name)
{
    VEC_FOR(pmu, &pmus->all) {
        if (strcasecmp(pmu->name, name) == 0)
            return pmu;
    }
    return NULL;
}

const struct pmu *pmus_first_core(const struct pmus *pmus)
{
    const struct pmu *pmu = pmus->all.items;
    while (!pmu->is_core)
        pmu++;
    return pmu;
}

bool pmu_is_hybrid(const struct pmu *pmu)
{
    return text_starts_with(pmu->name, "cpu_");
}

static __u64 *config_named(const char *name, struct perf_event_attr *attr)
{
    __u64 *configs[] = {&attr->config, &attr->config1, &attr->config2};
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        if (strcasecmp(name, whole_configs[i]) == 0)
            return configs[i];
    }
    return NULL;
}

enum setting_result pmu_set_field(const struct pmu *pmu, const char *name, uint64_t value,
                                  struct perf_event_attr *attr)
{
    __u64 *config = config_named(name, attr);
    if (config) {
        *config = value;
        return SETTING_DONE;
    }
    /* "config:8-15,40-47" lists bits as other files list CPUs. */
    OWNED_MEMORY char *format = pmu ? read_definition(pmu, "format", name, ':') : NULL;
    SCOPED(cpu_list) bits = {0};
    char *ranges = format;
    config = format ? config_named(strsep(&ranges, ":"), attr) : NULL;
    if (!config || !cpu_list_parse(ranges, &bits))
        return SETTING_UNKNOWN;
    VEC_FOR(bit, &bits.numbers) {
        if (*bit >= 64)
            return SETTING_UNKNOWN;
        *config = (*config & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
        value >>= 1;
    }
    return value ? SETTING_TOO_LARGE : SETTING_DONE;
}

uint64_t pmu_field(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr)
{
    uint64_t value = 0;
    for (unsigned bit = 0; bit < 64; bit++) {
        struct perf_event_attr one = {0};
        if (pmu_set_field(pmu, name, UINT64_C(1) << bit, &one) != SETTING_DONE)
            break;
        bool is_set =
            one.config & attr->config || one.config1 & attr->config1 || one.config2 & attr->config2;
        value |= (uint64_t)is_set << bit;
    }
    return value;
}

bool pmu_has_field(const struct pmu *pmu, const char *name)
{
    return pmu_set_field(pmu, name, 0, &(struct perf_event_attr){0}) == SETTING_DONE;
}

bool pmu_set_event(const struct pmu *pmu, const char *name, struct perf_event_attr *attr)
{
    OWNED_MEMORY char *definition = read_definition(pmu, "events", name, '=');
    if (!definition)
        return false;
    SCOPED(word_list) terms = {0};
    word_list_split(&terms, definition);
    struct perf_event_attr changed = *attr;
    VEC_FOR(term, &terms.all) {
        char *number = *term;
        const char *field = strsep(&number, "=");
        uint64_t value = 1;
        if ((number && !text_to_number(number, &value)) ||
            pmu_set_field(pmu, field, value, &changed) != SETTING_DONE)
            return false;
    }
    *attr = changed;
    return true;
}

bool pmu_has_event(const struct pmu *pmu, const char *name)
{
    return pmu_set_event(pmu, name, &(struct perf_event_attr){0});
}

bool pmu_is_event(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr)
{
    struct perf_event_attr own = {0};
    return attr->type == pmu->type && pmu_set_event(pmu, name, &own) && own.config == attr->config;
}

static void offer_folder(const struct pmu *pmu, const char *folder, struct spelling *spelling)
{
    SCOPED(word_list) names = {0};
    list_folder(pmu->path, folder, &names);
    VEC_FOR(name, &names.all) {
        if (!strchr(*name, '.')) /* an event's scale or unit */
            spelling_offer(spelling, *name);
    }
}

void pmu_offer_events(const struct pmu *pmu, struct spelling *spelling)
{
    offer_folder(pmu, "events", spelling);
}

void pmu_offer_fields(const struct pmu *pmu, struct spelling *spelling)
{
    offer_folder(pmu, "format", spelling);
    for (size_t i = 0; i < COUNT_OF(whole_configs); i++)
        spelling_offer(spelling, whole_configs[i]);
}
