/* The header of a recording: its events, its command, its machine and its build ids. */
#pragma once

#include "base/notes.h"
#include "base/table.h"
#include "base/vec.h"
#include "perfdata/tracing_data.h"
#include "sample/evsel.h"
#include "sample/frame_sighting.h"
#include "sample/identity.h"
#include "sample/jit_map.h"
#include "sample/level.h"
#include "sample/recorded_symbols.h"
#include "sample/topology.h"
#include "sample/watched_write.h"

/** The version of memprof's additions to perf.data that this release writes. */
#define FORMAT_VERSION 1

struct recorded_pmu {
    uint32_t type;
    char *name;
};

/** Strings are NULL where the recording does not have them. */
struct recording {
    VEC(struct evsel *) evsels;
    struct table evsels_by_id;
    VEC(char *) command;
    struct table build_ids;
    VEC(struct recorded_pmu) pmus;
    struct topology topology;
    struct tracing_data tracing;
    struct recorded_symbols symbols;
    struct estimates estimates;           /* the writer takes them when it finishes */
    struct ladder ladder;                 /* likewise */
    struct watched_writes watched_writes; /* likewise */
    struct notes notes;                   /* likewise */
    struct jit_maps jit_maps;             /* likewise */
    struct frame_sightings sightings;     /* likewise */
    char *arch, *hostname, *os_release, *cpu_description;
    char *cpuid; /* the vendor, family, model and stepping, with commas between them */
    uint32_t cpus_available, cpus_online;
    uint32_t compression_level; /* zstd's; 0 for none */
    uint32_t format_version;    /* 0 in perf's own files */
    bool is_of_simpleperf;
    bool swapped; /* written in the other byte order */
};

struct recording *recording_new(void);
void recording_free(struct recording *recording);
DEFINE_OWNED(recording)

/** Adds an evsel, which keeps its address as long as the recording. `name` may be NULL. */
struct evsel *recording_add_evsel(struct recording *recording, const struct perf_event_attr *attr,
                                  const char *name);
/** Says that records with this id belong to the evsel. The kernel gives none the id 0. */
void recording_add_id(struct recording *recording, struct evsel *evsel, uint64_t id);
/** NULL for an unknown id. */
struct evsel *recording_evsel_with_id(const struct recording *recording, uint64_t id);
void recording_name_evsel(struct evsel *evsel, const char *name);
/** Takes perf's TRACING_DATA section, and names the tracepoints that have no name yet. False if it
 *  is malformed. */
bool recording_take_tracing_data(struct recording *recording, struct span section);
void recording_store_source(struct evsel *evsel, struct stored_source stored);
void recording_add_pmu(struct recording *recording, uint32_t type, const char *name);
/** Classifies the evsels again, after `arch`, `cpu_description` or `cpuid` has changed. */
void recording_classify(struct recording *recording);
void recording_add_build_id(struct recording *recording, const char *path,
                            struct file_identity identity);
/** The build id that the header lists for the path, or NULL. */
const struct file_identity *recording_build_id(const struct recording *recording, const char *path);
