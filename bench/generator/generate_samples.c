/* Writes the recording that `perf mem record` might make of a program on an Intel CPU.
 *
 * Usage: generate_samples PROGRAM INSTRUCTIONS SAMPLES flat|stacks FILE
 * With - as the file, it is streamed to standard output in perf's pipe format. */
#include "base/file.h"
#include "base/text.h"
#include "load_sites.h"
#include "perfdata/encode.h"
#include "perfdata/features.h"
#include "perfdata/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PID 1000
#define PERIOD 1009
#define SAMPLE_GAP_NS 10000
/* A round has the samples of one CPU after another, so that the reader has to put them in order. */
#define CPUS 4
#define ROUND_SAMPLES 1000
#define INTEL_LOAD_LATENCY_EVENT 0x01cd

struct generator {
    struct binary *program;
    struct recording *recording;
    struct writer *writer; /* NULL for a pipe */
    struct buffer piped;
    struct random random;
    struct load_site *sites;
    uint64_t site_count;
};

static void generator_clear(struct generator *generator)
{
    free(generator->sites);
    buffer_clear(&generator->piped);
    writer_free(generator->writer);
    recording_free(generator->recording);
    binary_free(generator->program);
}

static struct recording *describe_recording(bool has_stacks)
{
    struct perf_event_attr opened = {.type = PERF_TYPE_RAW,
                                     .size = sizeof opened,
                                     .config = INTEL_LOAD_LATENCY_EVENT,
                                     .sample_period = PERIOD,
                                     .sample_type = has_stacks ? PERF_SAMPLE_CALLCHAIN : 0,
                                     .precise_ip = 2};
    struct perf_event_attr attr = attr_for_file(&opened, false);
    attr.sample_type &= ~(uint64_t)PERF_SAMPLE_RAW;
    struct recording *recording = recording_new();
    recording->arch = string_copy("x86_64");
    recording->cpus_available = recording->cpus_online = CPUS;
    recording_add_evsel(recording, &attr, "cpu/mem-loads/pp");
    return recording;
}

static void start_pipe(const struct evsel *evsel, struct buffer *out)
{
    buffer_u64(out, FILE_MAGIC);
    buffer_u64(out, PIPE_HEADER_BYTES);
    buffer_u32(out, PERF_RECORD_HEADER_ATTR);
    buffer_u16(out, 0);
    buffer_u16(out, RECORD_HEADER_BYTES + WRITTEN_ATTR_BYTES + sizeof(uint64_t));
    attr_encode(&evsel->attr, out);
    buffer_u64(out, evsel_written_id(evsel));
}

static struct error *add(struct generator *generator, const struct record *record)
{
    if (generator->writer)
        return writer_add(generator->writer, record);
    record_encode(generator->recording, record, &generator->piped);
    return NULL;
}

static struct error *end_round(struct generator *generator)
{
    if (generator->writer)
        return writer_flush(generator->writer);
    record_encode_round_end(&generator->piped);
    if (!file_write_all(STDOUT_FILENO, generator->piped.bytes, generator->piped.size))
        return error_errno("cannot write the samples");
    generator->piped.size = 0;
    return NULL;
}

static struct error *add_mapping(struct generator *generator, struct mmap_record mapping)
{
    mapping.flags = MAP_PRIVATE;
    return add(generator, &(struct record){RECORD_MMAP, 1, PID, PID, .mapping = mapping});
}

static struct error *add_process(struct generator *generator)
{
    const struct binary *program = generator->program;
    TRY(add(generator, &(struct record){RECORD_COMM, 1, PID, PID, .comm = {program->name, true}}));
    VEC_FOR(segment, &program->segments) {
        uint64_t start = LEAST_PAGE_DOWN(segment->address);
        uint32_t protection = PROT_READ | (segment->flags & PF_W ? PROT_WRITE : 0) |
                              (segment->flags & PF_X ? PROT_EXEC : 0);
        TRY(add_mapping(generator,
                        (struct mmap_record){
                            start, LEAST_PAGE_UP(segment->address + segment->file_size) - start,
                            LEAST_PAGE_DOWN(segment->file_offset), protection,
                            .identity = program->identity, .path = program->path}));
    }
    uint32_t writable = PROT_READ | PROT_WRITE;
    TRY(add_mapping(generator,
                    (struct mmap_record){HEAP_START, HEAP_BYTES, 0, writable, .path = "[heap]"}));
    return add_mapping(
        generator, (struct mmap_record){STACK_START, STACK_BYTES, 0, writable, .path = "[stack]"});
}

static void draw_cost(struct random *random, struct sample *sample)
{
    static const struct {
        uint64_t level, least_latency, latency_spread;
    } levels[] = {{PERF_MEM_LVL_L1, 5, 48},
                  {PERF_MEM_LVL_L2, 14, 80},
                  {PERF_MEM_LVL_L3, 40, 200},
                  {PERF_MEM_LVL_LOC_RAM, 200, 800}};
    size_t level = random_skewed(random, COUNT_OF(levels));
    sample->weight =
        levels[level].least_latency + random_below(random, levels[level].latency_spread);
    sample->data_source = (PERF_MEM_LVL_HIT | levels[level].level) << PERF_MEM_LVL_SHIFT |
                          PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(TLB, HIT) | PERF_MEM_S(TLB, L1);
}

static struct error *add_sample(struct generator *generator, uint64_t number)
{
    struct random *random = &generator->random;
    const struct load_site *site = &generator->sites[random_skewed(random, generator->site_count)];
    const uint64_t *stack = site->stacks[random_skewed(random, SITE_STACKS)];
    struct frame frames[STACK_FRAMES];
    for (size_t i = 0; i < STACK_FRAMES; i++)
        frames[i].pc = stack[i];
    uint64_t address = site->addresses[random_skewed(random, SITE_ADDRESSES)];
    struct record record = {
        .kind = RECORD_SAMPLE,
        .sample = {.evsel = generator->recording->evsels.items[0],
                   .time = (number + 1) * SAMPLE_GAP_NS,
                   .pid = PID,
                   .tid = PID,
                   .cpu = number % CPUS,
                   .mode = MODE_USER,
                   .ip = stack[0],
                   .period = PERIOD,
                   .access = {.op = OP_LOAD, .method = ADDRESS_EXACT, .address = address},
                   .calls = {.frames = frames, .count = STACK_FRAMES}}};
    draw_cost(random, &record.sample);
    return add(generator, &record);
}

static struct error *add_samples(struct generator *generator, uint64_t count)
{
    for (uint64_t first = 0; first < count; first += ROUND_SAMPLES) {
        for (uint64_t cpu = 0; cpu < CPUS; cpu++) {
            for (uint64_t i = first + cpu; i < MIN(first + ROUND_SAMPLES, count); i += CPUS)
                TRY(add_sample(generator, i));
        }
        TRY(end_round(generator));
    }
    return generator->writer ? writer_finish(generator->writer) : NULL;
}

static struct error *open_program(struct generator *generator, const char *path,
                                  struct names *names)
{
    static const struct search_paths nowhere;
    struct elf_file *file = elf_file_open(path);
    if (!file)
        return error_new("%s is not an ELF file", path);
    struct file_identity identity = elf_file_identity(file);
    generator->program = binary_new(file, path, &identity, &nowhere, names);
    if (generator->program)
        generator->sites =
            load_sites_draw(generator->program, generator->site_count, &generator->random);
    return generator->sites ? NULL : error_new("%s has too little code, or no symbols", path);
}

static struct error *generate(int argc, char **argv)
{
    OWNED(names) *names = names_new();
    SCOPED(generator) generator = {0};
    uint64_t samples = 0;
    if (argc != 6 || !text_to_number(argv[2], &generator.site_count) || !generator.site_count ||
        !text_to_number(argv[3], &samples))
        return error_usage("usage: %s PROGRAM INSTRUCTIONS SAMPLES flat|stacks FILE", argv[0]);
    TRY(open_program(&generator, argv[1], names));
    generator.recording = describe_recording(strcmp(argv[4], "stacks") == 0);
    const char *path = argv[5];
    OWNED_FD int fd = -1;
    if (strcmp(path, "-") == 0)
        start_pipe(generator.recording->evsels.items[0], &generator.piped);
    else if ((fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)) < 0)
        return error_errno("cannot create %s", path);
    else
        TRY(writer_open(fd, path, generator.recording, &generator.writer));
    TRY(add_process(&generator));
    return add_samples(&generator, samples);
}

int main(int argc, char **argv)
{
    OWNED(error) *error = generate(argc, argv);
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
