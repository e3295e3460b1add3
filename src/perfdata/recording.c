#include "perfdata/recording.h"

#include "base/text.h"
#include "perfdata/format.h"
#include "sample/record.h"
#include "source/classify.h"

#include <xxhash.h>

struct evsel_id {
    uint64_t key;
    struct evsel *evsel;
};

struct listed_file {
    uint64_t key; /* the hash of the path */
    struct file_identity identity;
};

struct recording *recording_new(void)
{
    struct recording *recording = NEW(struct recording);
    recording->evsels_by_id = TABLE_OF(struct evsel_id);
    recording->build_ids = TABLE_OF(struct listed_file);
    recording->jit_maps = jit_maps_make();
    recording->symbols = recorded_symbols_make();
    return recording;
}

void recording_free(struct recording *recording)
{
    if (!recording)
        return;
    VEC_FOR(evsel, &recording->evsels) {
        free((*evsel)->name);
        free((*evsel)->pmu);
        free(*evsel);
    }
    VEC_FOR(word, &recording->command)
        free(*word);
    VEC_FOR(pmu, &recording->pmus)
        free(pmu->name);
    vec_clear(&recording->evsels);
    vec_clear(&recording->command);
    table_clear(&recording->build_ids);
    vec_clear(&recording->pmus);
    topology_clear(&recording->topology);
    tracing_data_clear(&recording->tracing);
    recorded_symbols_clear(&recording->symbols);
    estimates_clear(&recording->estimates);
    watched_writes_clear(&recording->watched_writes);
    jit_maps_clear(&recording->jit_maps);
    vec_clear(&recording->sightings.all);
    notes_clear(&recording->notes);
    table_clear(&recording->evsels_by_id);
    free(recording->arch);
    free(recording->hostname);
    free(recording->os_release);
    free(recording->cpu_description);
    free(recording->cpuid);
    free(recording);
}

static enum cpu_kind cpu_kind_of(const struct recording *recording)
{
    const char *arch = recording->arch,
               *cpu = recording->cpuid ? recording->cpuid : recording->cpu_description;
    if (arch && arch[0] && !strstr(arch, "86") && strcmp(arch, "amd64") != 0)
        return CPU_NOT_X86;
    return cpu && (strstr(cpu, "AMD") || strstr(cpu, "Hygon")) ? CPU_AMD : CPU_INTEL_OR_UNKNOWN;
}

static struct cpu_model cpu_model_of(const struct recording *recording)
{
    char *numbers = recording->cpuid ? strchr(recording->cpuid, ',') : NULL;
    if (!numbers || cpu_kind_of(recording) == CPU_NOT_X86)
        return (struct cpu_model){0};
    unsigned family = (unsigned)strtoul(numbers + 1, &numbers, 10);
    return (struct cpu_model){family, *numbers ? (unsigned)strtoul(numbers + 1, NULL, 10) : 0};
}

void recording_classify(struct recording *recording)
{
    enum cpu_kind cpu = cpu_kind_of(recording);
    struct cpu_model model = cpu_model_of(recording);
    const struct evsel *first = recording->evsels.count ? recording->evsels.items[0] : NULL;
    if (!first || (first->cpu == cpu && first->model.family == model.family &&
                   first->model.number == model.number))
        return;
    VEC_FOR(evsel, &recording->evsels) {
        (*evsel)->cpu = cpu;
        (*evsel)->model = model;
        evsel_classify(*evsel);
    }
}

static const struct recorded_pmu *pmu_of_type(const struct recording *recording, uint32_t type)
{
    VEC_FOR(pmu, &recording->pmus) {
        if (pmu->type == type)
            return pmu;
    }
    return NULL;
}

struct evsel *recording_add_evsel(struct recording *recording, const struct perf_event_attr *attr,
                                  const char *name)
{
    struct evsel *evsel = NEW(struct evsel);
    evsel->attr = *attr;
    evsel->index = recording->evsels.count;
    evsel->name = name ? string_copy(name) : NULL;
    const struct recorded_pmu *pmu = pmu_of_type(recording, attr->type);
    evsel->pmu = pmu ? string_copy(pmu->name) : NULL;
    evsel->cpu = cpu_kind_of(recording);
    evsel->model = cpu_model_of(recording);
    evsel_classify(evsel);
    vec_push(&recording->evsels, evsel);
    return evsel;
}

void recording_add_id(struct recording *recording, struct evsel *evsel, uint64_t id)
{
    if (!id)
        return;
    struct evsel_id *entry = table_insert(&recording->evsels_by_id, &id, NULL);
    entry->evsel = evsel;
}

struct evsel *recording_evsel_with_id(const struct recording *recording, uint64_t id)
{
    const struct evsel_id *entry = table_find(&recording->evsels_by_id, &id);
    return entry ? entry->evsel : NULL;
}

void recording_name_evsel(struct evsel *evsel, const char *name)
{
    if (!name[0] || strcmp(name, evsel->name) == 0)
        return;
    free(evsel->name);
    evsel->name = string_copy(name);
    evsel_classify(evsel);
}

bool recording_take_tracing_data(struct recording *recording, struct span section)
{
    bool is_sound = tracing_data_take(&recording->tracing, section);
    VEC_FOR(evsel, &recording->evsels) {
        const struct format_file *format =
            tracing_data_format(&recording->tracing, evsel_tracepoint_id(*evsel));
        if (!format || !(*evsel)->is_tracepoint || !evsel_has_default_name(*evsel))
            continue;
        OWNED_MEMORY char *name =
            string_format("%s:%.*s", format->system, (int)format->name.size, format->name.bytes);
        recording_name_evsel(*evsel, name);
    }
    return is_sound;
}

void recording_store_source(struct evsel *evsel, struct stored_source stored)
{
    evsel->stored = stored;
    evsel_classify(evsel);
}

void recording_add_pmu(struct recording *recording, uint32_t type, const char *name)
{
    if (recording->pmus.count >= MAX_PMUS || pmu_of_type(recording, type))
        return;
    vec_push(&recording->pmus, (struct recorded_pmu){.type = type, .name = string_copy(name)});
    VEC_FOR(evsel, &recording->evsels) {
        if ((*evsel)->attr.type != type || (*evsel)->pmu)
            continue;
        (*evsel)->pmu = string_copy(name);
        evsel_classify(*evsel);
    }
}

static uint64_t hash_of(const char *path)
{
    return XXH3_64bits(path, strlen(path));
}

void recording_add_build_id(struct recording *recording, const char *path,
                            struct file_identity identity)
{
    uint64_t key = hash_of(path);
    bool is_first = false;
    struct listed_file *file = table_insert(&recording->build_ids, &key, &is_first);
    if (is_first)
        file->identity = identity;
}

const struct file_identity *recording_build_id(const struct recording *recording, const char *path)
{
    /* The kernel's mapping has a symbol's name after the name that is listed. */
    if (text_starts_with(path, KERNEL_NAME))
        path = KERNEL_NAME;
    uint64_t key = hash_of(path);
    const struct listed_file *file = table_find(&recording->build_ids, &key);
    return file ? &file->identity : NULL;
}
