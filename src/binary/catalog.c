#include "binary/catalog.h"

#include "base/table.h"
#include "binary/running_file.h"

#include <sys/mman.h>

/* A system-wide recording from elsewhere lacks hundreds. */
#define MAX_WARNINGS 10

struct file_key {
    const char *path;
    struct file_identity identity;
    struct file_inode inode;
};

struct known_file {
    struct file_key key;
    struct catalog_entry *entry;
};

/** What a running file held when it was last read. */
struct read_file {
    struct file_key key;
    uint64_t version;
    struct catalog_entry *entry;
};

struct catalog {
    struct catalog_options options;
    struct search_paths search;
    struct names *names;
    struct table files, read_files;
    struct kernel *kernel;
    struct jit_names *jit_names;
    size_t wanted_in_vain, unproven;
    struct binary_list loaded;
};

struct catalog *catalog_new(const struct catalog_options *options, struct names *names)
{
    struct catalog *catalog = NEW(struct catalog);
    *catalog = (struct catalog){.options = *options,
                                .search = {.symfs = options->symfs,
                                           .store = store_new(),
                                           .archive = options->archive,
                                           .copy = options->copy},
                                .names = names,
                                .files = TABLE_OF(struct known_file),
                                .read_files = TABLE_OF(struct read_file)};
    catalog->search.may_download = !options->is_live; /* waiting would lose samples */
    if (!options->is_live && !options->archive)
        catalog->search.section_keeping =
            options->is_from_memprof ? KEEPS_SECTIONS_OF_STORED : KEEPS_ALL_SECTIONS;
    catalog->kernel = kernel_new(options->kernel_files, options->symbols, &catalog->search, names);
    catalog->jit_names = jit_names_new(options->jit_maps, &catalog->search, options->recorded);
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    if (!catalog)
        return;
    if (catalog->wanted_in_vain > MAX_WARNINGS)
        warning("%zu binaries in all were not found; `--sort code_object --where "
                "unresolved=binary_missing` lists them",
                catalog->wanted_in_vain);
    TABLE_FOR(struct known_file, file, &catalog->files) {
        binary_free(file->entry->binary);
        free(file->entry);
    }
    table_clear(&catalog->files);
    table_clear(&catalog->read_files);
    jit_names_free(catalog->jit_names);
    kernel_free(catalog->kernel);
    if (catalog->options.keeps_binaries)
        store_trim(catalog->search.store);
    store_free(catalog->search.store);
    vec_clear(&catalog->loaded.all);
    free(catalog);
}

/* Takes over the file. Returns the store's copy where it can: the original may be overwritten
 * while it is mapped. */
static struct elf_file *keep(struct store *store, struct elf_file *original, const char *root,
                             const char *path, const struct file_identity *identity)
{
    OWNED(elf_file) *file = original;
    store_keep(store, identity, STORE_BINARY, file->contents);
    OWNED(elf_file) *debug =
        elf_file_has_dwarf(file) ? NULL : debug_file_find_nearby(file, root, path);
    if (debug)
        store_keep(store, identity, STORE_DEBUG_FILE, debug->contents);
    OWNED_MEMORY char *package_path = string_format("%s%s" PACKAGE_SUFFIX, root, path);
    OWNED(elf_file) *package = elf_file_open(package_path);
    if (package)
        store_keep(store, identity, STORE_PACKAGE, package->contents);
    struct elf_file *copy = elf_file_keep_if(store_open(store, identity, STORE_BINARY), identity);
    return copy ? copy : TAKE(file);
}

static struct file_key key_of(struct catalog *catalog, const struct mmap_record *mapping)
{
    return (struct file_key){names_intern(catalog->names, mapping->path), mapping->identity,
                             mapping->inode};
}

static struct catalog_entry *entry_of(struct catalog *catalog, struct file_key key, bool *is_new)
{
    struct known_file *file = table_insert(&catalog->files, &key, is_new);
    if (!file->entry) {
        OWNED_MEMORY char *path = mapping_plain_path(key.path);
        file->entry = NEW(struct catalog_entry);
        *file->entry = (struct catalog_entry){.path = names_intern(catalog->names, path),
                                              .identity = key.identity,
                                              .catalog = catalog};
    }
    return file->entry;
}

/* Takes over the file. `root` is as in struct running_mapping. */
static void fill_entry(struct catalog *catalog, struct catalog_entry *entry, struct elf_file *file,
                       const char *root)
{
    const struct catalog_options *options = &catalog->options;
    if (entry->identity.kind == IDENTITY_NONE && (options->is_live || elf_file_build_id(file).size))
        entry->identity = elf_file_identity(file);
    if (options->keeps_binaries)
        file = keep(catalog->search.store, file, root, entry->path, &entry->identity);
    entry->binary =
        binary_new(file, entry->path, &entry->identity, &catalog->search, catalog->names);
}

static struct elf_file *locate(struct catalog *catalog, const struct record *record,
                               enum likeness *likeness)
{
    const struct catalog_options *options = &catalog->options;
    if (options->is_live && strcmp(record->mapping.path, VDSO_NAME) == 0)
        return record->mapping.start > UINT32_MAX ? own_vdso() : NULL;
    return locate_recorded(record, &catalog->search, &options->recorded, likeness);
}

/* Takes over the file, and makes it the last that was read. */
static struct catalog_entry *add_read_file(struct catalog *catalog, struct read_file *last,
                                           struct elf_file *read, const char *root)
{
    OWNED(elf_file) *file = read;
    struct file_key key = {last->key.path, .identity = elf_file_identity(file)};
    if (key.identity.kind == IDENTITY_BUILD_ID)
        key.identity.code_checksum = elf_file_code_checksum(file);
    bool is_new = false;
    last->entry = entry_of(catalog, key, &is_new);
    if (is_new)
        fill_entry(catalog, last->entry, TAKE(file), root);
    return last->entry;
}

/* A path may hold other code under the same build id later, and a file that was gone with one
 * process may be found with the next. */
static struct catalog_entry *find_by_build_id(struct catalog *catalog,
                                              const struct running_mapping *running)
{
    struct file_key key = key_of(catalog, &running->record->mapping);
    bool is_new = false;
    struct read_file *last = table_insert(&catalog->read_files, &key, &is_new);
    uint64_t version = running_mapping_version(running, NULL);
    if (last->entry && version && version == last->version)
        return last->entry;
    struct elf_file *file = running_file_identified(running);
    last->version = file ? running_mapping_version(running, file) : 0;
    if (!file && is_new)
        file = locate(catalog, running->record, &(enum likeness){0});
    if (file)
        return add_read_file(catalog, last, file, running->root);
    return last->entry ? last->entry : entry_of(catalog, key, NULL);
}

/* One path and inode may hold one binary after another, so each mapping is checked. */
static struct catalog_entry *find_by_contents(struct catalog *catalog,
                                              const struct running_mapping *mapping)
{
    const struct record *record = mapping->record;
    struct file_key key = key_of(catalog, &record->mapping);
    SCOPED(running_file) running = running_file_open(mapping);
    if (running.fd < 0)
        return entry_of(catalog, key, NULL);
    struct read_file *last = table_insert(&catalog->read_files, &key, NULL);
    uint64_t version = running_file_version(&running);
    bool is_read = version && version == last->version;
    OWNED(elf_file) *file = is_read ? NULL : elf_file_read(running.fd);
    /* JIT compilers share files that are no binaries, and write to them all the time. */
    bool is_binary = is_read || file || record->mapping.flags & MAP_PRIVATE;
    if (is_binary && !running_file_is_intact(&running, record->time))
        return entry_of(catalog, (struct file_key){key.path, .identity = IDENTITY_OVERWRITTEN},
                        NULL);
    if (is_read)
        return last->entry;
    if (!file)
        return entry_of(catalog, key, NULL);
    last->version = version;
    return add_read_file(catalog, last, TAKE(file), mapping->root);
}

struct catalog_entry *catalog_find(struct catalog *catalog, const struct record *record)
{
    const struct mmap_record *mapping = &record->mapping;
    if (catalog->options.is_live && strcmp(mapping->path, VDSO_NAME) != 0) {
        SCOPED(running_mapping) running = running_mapping_open(record, catalog->options.held);
        return mapping->identity.kind == IDENTITY_NONE ? find_by_contents(catalog, &running)
                                                       : find_by_build_id(catalog, &running);
    }
    bool is_new = false;
    struct catalog_entry *entry = entry_of(catalog, key_of(catalog, mapping), &is_new);
    struct elf_file *file = is_new ? locate(catalog, record, &entry->likeness) : NULL;
    if (!file)
        return entry;
    if (entry->likeness == LIKENESS_UNPROVEN && !catalog->unproven++)
        warning("the recording has no build ids or host name; if it is from another machine, names "
                "from system files such as %s are wrong",
                entry->path);
    fill_entry(catalog, entry, file, "");
    return entry;
}

struct catalog_entry *catalog_entry_at(struct catalog *catalog, size_t index)
{
    if (index >= catalog->files.count)
        return NULL;
    const struct known_file *file = table_entry(&catalog->files, index);
    return file->entry;
}

const struct catalog_options *catalog_options(const struct catalog *catalog)
{
    return &catalog->options;
}

struct kernel *catalog_kernel(struct catalog *catalog)
{
    return catalog->kernel;
}

struct jit_names *catalog_jit_names(struct catalog *catalog)
{
    return catalog->jit_names;
}

struct store *catalog_store(struct catalog *catalog)
{
    return catalog->search.store;
}

static const char *cause_of_absence(enum likeness likeness)
{
    switch (likeness) {
    case LIKENESS_ABSENT:
        return "is missing";
    case LIKENESS_NOT_ARCHIVED:
        return "is not in the archive";
    case LIKENESS_FOREIGN:
        return "was recorded on another machine and with no build id";
    case LIKENESS_CHANGED:
        return "has changed since it was recorded";
    case LIKENESS_MISFIT:
        return "was mapped in a way that the file under --symfs does not fit";
    case LIKENESS_OVERWRITTEN:
        return "has no build id and was written to during the recording, which does not tell "
               "what it held when it ran";
    default:
        return "cannot be read as an ELF program or library";
    }
}

void catalog_entry_warn(struct catalog_entry *entry)
{
    /* No copy on disk could stand in for the kernel's own library. */
    if (!entry->has_warned && strcmp(entry->path, VDSO_NAME) != 0 &&
        ++entry->catalog->wanted_in_vain <= MAX_WARNINGS)
        warning("%s %s, so its samples have no names; %s", entry->path,
                cause_of_absence(entry->likeness),
                identity_equal(&entry->identity, &IDENTITY_OVERWRITTEN)
                    ? "link it with -Wl,--build-id"
                    : "--symfs DIR finds a copy");
    entry->has_warned = true;
}

struct binary_list *catalog_loaded_binaries(struct catalog *catalog)
{
    return &catalog->loaded;
}
