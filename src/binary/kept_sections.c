#include "binary/kept_sections.h"

#include "base/file.h"
#include "base/text.h"
#include "binary/compressed.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#define FORMAT_VERSION 1
/* A smaller one is expanded in a few milliseconds. */
#define LEAST_KEPT_BYTES (1 << 20)
#define STEP_BYTES (256 << 10)

/* Those that libdw would expand and that have a use. */
static const char *const kept_names[] = {
    ".debug_info", ".debug_types",       ".debug_abbrev", ".debug_addr",     ".debug_line",
    ".debug_loc",  ".debug_loclists",    ".debug_ranges", ".debug_rnglists", ".debug_line_str",
    ".debug_str",  ".debug_str_offsets", ".debug_frame"};

/** Bytes of a file. They are read in steps, and not mapped, so that they do not stay in memory. */
struct stretch {
    int fd;
    uint64_t offset, size;
};

/** The work on one section, which has a thread of its own. */
struct job {
    const struct store *store;
    Elf_Scn *section;
    GElf_Chdr compression;
    struct stretch compressed;
    bool may_write, has_thread, has_written;
    pthread_t thread;
    void *pages; /* the result, or NULL */
};

/* Empty at the end, and where the file cannot be read. */
static struct span read_step(struct stretch *left, void *buffer)
{
    ssize_t size = TEMP_FAILURE_RETRY(
        pread(left->fd, buffer, MIN(left->size, STEP_BYTES), (off_t)left->offset));
    if (size <= 0)
        return (struct span){0};
    left->offset += (size_t)size;
    left->size -= (size_t)size;
    return (struct span){buffer, (size_t)size};
}

static bool hash_stretch(XXH3_state_t *state, struct stretch left)
{
    OWNED_MEMORY void *buffer = allocate(STEP_BYTES, 1);
    for (struct span step; (step = read_step(&left, buffer)).size;)
        XXH3_128bits_update(state, step.bytes, step.size);
    return !left.size;
}

/* The checksum covers the entry's name, so that a whole entry under another name fails too. */
static void start_checksum(XXH3_state_t *state, const char *name)
{
    XXH3_128bits_reset(state);
    XXH3_128bits_update(state, name, strlen(name));
}

static XXH128_canonical_t end_checksum(const XXH3_state_t *state)
{
    XXH128_canonical_t checksum;
    XXH128_canonicalFromHash(&checksum, XXH3_128bits_digest(state));
    return checksum;
}

static bool is_intact(int fd, const char *name, uint64_t size)
{
    struct stat status;
    XXH128_canonical_t stated;
    XXH3_state_t state;
    start_checksum(&state, name);
    return fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
           (uint64_t)status.st_size == size + sizeof stated &&
           pread(fd, &stated, sizeof stated, (off_t)size) == sizeof stated &&
           hash_stretch(&state, (struct stretch){fd, 0, size}) &&
           memcmp(stated.digest, end_checksum(&state).digest, sizeof stated) == 0;
}

/** An entry that is being written. */
struct output {
    XXH3_state_t checksum;
    int fd;
    uint64_t left;
    uint8_t *buffer;
};

static bool write_step(struct output *out, size_t size)
{
    if (size > out->left)
        return false;
    out->left -= size;
    XXH3_128bits_update(&out->checksum, out->buffer, size);
    return file_write_all(out->fd, out->buffer, size);
}

static bool expand_zlib(struct stretch left, void *buffer, struct output *out)
{
    z_stream stream = {0};
    int status = inflateInit(&stream);
    while (status == Z_OK) {
        if (!stream.avail_in) {
            stream.next_in = buffer;
            stream.avail_in = (uInt)read_step(&left, buffer).size;
        }
        stream.next_out = out->buffer;
        stream.avail_out = STEP_BYTES;
        status = inflate(&stream, Z_NO_FLUSH);
        if (!write_step(out, STEP_BYTES - stream.avail_out))
            status = Z_ERRNO;
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* Linkers that compress in parallel write several frames. */
static bool expand_zstd(struct stretch left, void *buffer, struct output *out)
{
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    ZSTD_inBuffer in = {buffer, 0, 0};
    bool is_between_frames = false;
    for (bool goes_on = stream != NULL; goes_on;) {
        if (in.pos == in.size)
            in = (ZSTD_inBuffer){buffer, read_step(&left, buffer).size, 0};
        if (!in.size && is_between_frames)
            break;
        ZSTD_outBuffer step = {out->buffer, STEP_BYTES, 0};
        size_t wanted = ZSTD_decompressStream(stream, &step, &in);
        goes_on = !ZSTD_isError(wanted) && (in.size || step.pos) && write_step(out, step.pos);
        is_between_frames = goes_on && !wanted;
    }
    ZSTD_freeDCtx(stream);
    return is_between_frames;
}

/* The file has no name until it is whole, so an interrupted command leaves nothing behind. */
static int write_entry(const struct job *job, const char *name, const char *path)
{
    OWNED_FD int fd = open(store_directory(job->store), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return -1;
    OWNED_MEMORY uint8_t *buffers = allocate(2, STEP_BYTES);
    struct output out = {
        .fd = fd, .left = job->compression.ch_size, .buffer = buffers + STEP_BYTES};
    start_checksum(&out.checksum, name);
    bool is_expanded = job->compression.ch_type == ELFCOMPRESS_ZLIB
                           ? expand_zlib(job->compressed, buffers, &out)
                           : expand_zstd(job->compressed, buffers, &out);
    XXH128_canonical_t checksum = end_checksum(&out.checksum);
    if (!is_expanded || out.left || !file_write_all(fd, &checksum, sizeof checksum))
        return -1;
    /* If another command is quicker, its entry is as good. */
    OWNED_MEMORY char *nameless = string_format("/proc/self/fd/%d", fd);
    unlink(path);
    (void)!linkat(AT_FDCWD, nameless, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
    return descriptor_take(&fd);
}

static int open_entry(struct job *job)
{
    XXH3_state_t state;
    XXH3_128bits_reset(&state);
    if (!hash_stretch(&state, job->compressed))
        return -1;
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    OWNED_MEMORY char *name = string_format(STORE_SECTION_PREFIX "%d-%016" PRIx64 "%016" PRIx64,
                                            FORMAT_VERSION, hash.high64, hash.low64);
    OWNED_MEMORY char *path = string_format("%s/%s", store_directory(job->store), name);
    OWNED_FD int fd = file_open_regular(path);
    if (fd >= 0 && is_intact(fd, name, job->compression.ch_size)) {
        futimens(fd, NULL);
        return descriptor_take(&fd);
    }
    job->has_written = job->may_write;
    return job->may_write ? write_entry(job, name, path) : -1;
}

static void *run_job(void *context)
{
    struct job *job = context;
    OWNED_FD int fd = open_entry(job);
    void *pages =
        fd < 0 ? MAP_FAILED : mmap(NULL, job->compression.ch_size, PROT_READ, MAP_PRIVATE, fd, 0);
    job->pages = pages == MAP_FAILED ? NULL : pages;
    return NULL;
}

static bool plan_job(const struct elf_file *file, const char *name, struct job *job)
{
    GElf_Shdr header;
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    job->section = elf_file_section(file, name, &header);
    if (!job->section || !gelf_getchdr(job->section, &job->compression))
        return false;
    job->compressed.offset = header.sh_offset + skipped;
    job->compressed.size = header.sh_size - skipped;
    return job->compression.ch_size >= LEAST_KEPT_BYTES &&
           job->compression.ch_size <= SIZE_MAX / (2 * COUNT_OF(kept_names)) &&
           (job->compression.ch_type == ELFCOMPRESS_ZLIB ||
            job->compression.ch_type == COMPRESS_ZSTD);
}

void kept_sections_attach(struct elf_file *file, const struct store *store)
{
    if (!store || !store_directory(store) || !file->path)
        return;
    struct job jobs[COUNT_OF(kept_names)] = {0};
    size_t count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < COUNT_OF(kept_names); i++) {
        if (plan_job(file, kept_names[i], &jobs[count]))
            total += jobs[count++].compression.ch_size + sizeof(XXH128_canonical_t);
    }
    OWNED_FD int fd = count ? elf_file_descriptor(file) : -1;
    if (fd < 0)
        return;
    bool may_write = store_has_room(store, total), has_written = false;
    for (struct job *job = jobs; job < jobs + count; job++) {
        job->store = store;
        job->compressed.fd = fd;
        job->may_write = may_write;
        job->has_thread = pthread_create(&job->thread, NULL, run_job, job) == 0;
    }
    for (struct job *job = jobs; job < jobs + count; job++) {
        if (job->has_thread)
            pthread_join(job->thread, NULL);
        else
            run_job(job);
        has_written |= job->has_written;
        if (job->pages)
            elf_file_replace_section(
                file, job->section,
                (struct expanded_section){job->pages, job->compression.ch_size, .is_mapped = true});
    }
    if (has_written)
        store_evict_sections(store);
}
