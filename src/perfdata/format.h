/* Numbers of the perf.data format that the kernel's header does not define. */
#pragma once

#include <stdint.h>

#define FILE_MAGIC UINT64_C(0x32454c4946524550) /* "PERFILE2" */
#define FIRST_FILE_MAGIC "PERFFILE" /* before perf 3.4, and the same in either byte order */
#define FILE_HEADER_BYTES 104
#define FEATURELESS_HEADER_BYTES 72
#define PIPE_HEADER_BYTES 16
#define FEATURE_WORDS 4
/* perf refuses an attr larger than the one it was built with. */
#define WRITTEN_ATTR_BYTES 128
#define MAX_EVSELS 16384
#define MAX_PMUS 4096
#define RECORD_HEADER_BYTES 8
#define MAX_RECORD_BYTES 65528
/* The most that one of memprof's COMPRESSED records unpacks to. */
#define MAX_UNPACKED_BYTES ((size_t)64 << 10)

/* Up to PERF_SAMPLE_WEIGHT_STRUCT. */
#define KNOWN_SAMPLE_FIELDS ((UINT64_C(1) << 25) - 1)

/* Starts the preamble, which stands between the attrs and the data and repeats the features for
 * files that are cut short; and the trailer, which follows the features. */
#define ENTRIES_MAGIC UINT64_C(0x31464f52504d454d) /* "MEMPROF1" */

/* In an MMAP2 record, a device with these numbers marks the inode fields as a content hash. */
#define CONTENT_HASH_MAJOR 0x706d656dU /* "memp" */
#define CONTENT_HASH_MINOR 0x68736168U /* "hash" */
/* After a build id's size, says that the next two bytes, which perf reserves, are a checksum. */
#define CODE_CHECKSUM_MARK 0x6d

/** Records that perf itself writes. They have no sample_id trailer. */
enum user_record_type {
    PERF_RECORD_USER_TYPE_START = 64,
    PERF_RECORD_HEADER_ATTR = 64,
    PERF_RECORD_HEADER_EVENT_TYPE = 65,
    PERF_RECORD_HEADER_TRACING_DATA = 66,
    PERF_RECORD_HEADER_BUILD_ID = 67,
    PERF_RECORD_FINISHED_ROUND = 68,
    PERF_RECORD_AUXTRACE_INFO = 70,
    PERF_RECORD_AUXTRACE = 71,
    PERF_RECORD_EVENT_UPDATE = 78,
    PERF_RECORD_TIME_CONV = 79,
    PERF_RECORD_HEADER_FEATURE = 80,
    PERF_RECORD_COMPRESSED = 81,
    PERF_RECORD_COMPRESSED2 = 83,
};

enum feature {
    FEATURE_TRACING_DATA = 1,
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPU_DESCRIPTION = 8,
    FEATURE_CPUID = 9,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENT_DESCRIPTIONS = 12,
    FEATURE_NUMA_TOPOLOGY = 14,
    FEATURE_PMU_MAPPINGS = 16,
    FEATURE_MEM_TOPOLOGY = 22,
    FEATURE_DIRECTORY = 24,
    FEATURE_COMPRESSED = 27,
    FEATURE_SIMPLEPERF_FILES = 128,
    FEATURE_SIMPLEPERF_META_INFO = 129,
    FEATURE_SIMPLEPERF_FILE_MESSAGES = 132,
    FEATURE_SIMPLEPERF_FIRST_RECORDS = 134,
    FEATURE_BITS = 256,
    /* Only in the preamble. */
    FEATURE_MEMPROF_VERSION = 0x10000,
    FEATURE_MEMPROF_SOURCES = 0x10001,
    /* Only in the trailer. */
    FEATURE_MEMPROF_ESTIMATES = 0x10002,
    FEATURE_MEMPROF_LADDER = 0x10003,
    FEATURE_MEMPROF_WATCHED_WRITES = 0x10004,
    FEATURE_MEMPROF_NOTES = 0x10005,
    FEATURE_MEMPROF_JIT_MAPS = 0x10006,
    FEATURE_MEMPROF_SIGHTINGS = 0x10007,
    FEATURE_MEMPROF_RUNNING = 0x10008,
};
