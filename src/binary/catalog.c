#include "binary/catalog.h"

#include "base/table.h"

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

struct catalog {
    struct catalog_options options;
    struct search_paths search;
    struct names *names;
    struct table files;
    struct kernel *kernel;
    size_t wanted_in_vain, unproven;
};

struct catalog *catalog_new(const struct catalog_options *options, struct names *names)
{
    struct catalog *catalog = NEW(struct catalog);
    *catalog = (struct catalog){.options = *options,
                                .search = {.symfs = options->symfs, .store = store_new()},
                                .names = names,
                                .files = TABLE_OF(struct known_file)};
    catalog->search.may_download = !options->is_live; /* waiting would lose samples */
    catalog->kernel = kernel_new(options->kernel_files, &catalog->search, names);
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
    kernel_free(catalog->kernel);
    store_trim(catalog->search.store);
    store_free(catalog->search.store);
    free(catalog);
}

/* Takes over the file. Returns the store's copy where it can: the original may be overwritten
 * while it is mapped. */
static struct elf_file *keep(struct store *store, struct elf_file *original, const char *path,
                             const struct file_identity *identity)
{
    OWNED(elf_file) *file = original;
    store_keep(store, identity, STORE_BINARY, file->contents);
    OWNED(elf_file) *debug = elf_file_has_dwarf(file) ? NULL : debug_file_find_nearby(file, path);
    if (debug)
        store_keep(store, identity, STORE_DEBUG_FILE, debug->contents);
    struct elf_file *copy = elf_file_keep_if(store_open(store, identity, STORE_BINARY), identity);
    return copy ? copy : TAKE(file);
}

static void open_entry(struct catalog *catalog, uint32_t pid, const struct mmap_record *mapping,
                       struct catalog_entry *entry)
{
    const struct catalog_options *options = &catalog->options;
    struct elf_file *file = options->is_live ? locate_running(pid, mapping) : NULL;
    if (!file)
        file = locate_recorded(mapping, &catalog->search, options->recorded, &entry->likeness);
    if (!file)
        return;
    if (entry->likeness == LIKENESS_UNPROVEN && !catalog->unproven++)
        warning("the recording has no build ids or host name; if it is from another machine, names "
                "from system files such as %s are wrong",
                entry->path);
    struct file_identity identity = mapping->identity;
    if (identity.kind == IDENTITY_NONE && (options->is_live || elf_file_build_id(file).size))
        identity = elf_file_identity(file);
    if (options->keeps_binaries)
        file = keep(catalog->search.store, file, entry->path, &identity);
    entry->binary = binary_new(file, entry->path, &identity, &catalog->search, catalog->names);
}

struct catalog_entry *catalog_find(struct catalog *catalog, uint32_t pid,
                                   const struct mmap_record *mapping)
{
    struct file_key key = {names_intern(catalog->names, mapping->path), mapping->identity,
                           mapping->inode};
    struct known_file *file = table_insert(&catalog->files, &key, NULL);
    if (!file->entry) {
        OWNED_MEMORY char *path = mapping_plain_path(mapping->path);
        file->entry = NEW(struct catalog_entry);
        file->entry->catalog = catalog;
        file->entry->path = names_intern(catalog->names, path);
        open_entry(catalog, pid, mapping, file->entry);
    }
    return file->entry;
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

struct store *catalog_store(struct catalog *catalog)
{
    return catalog->options.keeps_binaries ? catalog->search.store : NULL;
}

static const char *cause_of_absence(enum likeness likeness)
{
    switch (likeness) {
    case LIKENESS_ABSENT:
        return "is missing";
    case LIKENESS_FOREIGN:
        return "was recorded on another machine and with no build id";
    case LIKENESS_CHANGED:
        return "has changed since it was recorded";
    default:
        return "cannot be read as an ELF program or library";
    }
}

void catalog_entry_warn(struct catalog_entry *entry)
{
    /* No copy on disk could stand in for the kernel's own library. */
    if (!entry->has_warned && strcmp(entry->path, VDSO_NAME) != 0 &&
        ++entry->catalog->wanted_in_vain <= MAX_WARNINGS)
        warning("%s %s, so its samples have no names; --symfs DIR finds a copy", entry->path,
                cause_of_absence(entry->likeness));
    entry->has_warned = true;
}
