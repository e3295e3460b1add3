#include "present/annotate/source_files.h"

#include "base/clock.h"
#include "base/file.h"

#include <string.h>
#include <sys/stat.h>

#define LARGEST_FILE_BYTES (64 << 20)

struct source_files source_files_make(const char *directory)
{
    return (struct source_files){directory, TABLE_OF(struct source_file)};
}

void source_files_clear(struct source_files *files)
{
    TABLE_FOR(struct source_file, file, &files->all) {
        buffer_clear(&file->text);
        vec_clear(&file->starts);
    }
    table_clear(&files->all);
}

static void split_lines(struct source_file *file)
{
    buffer_u8(&file->text, 0);
    vec_push(&file->starts, 0);
    for (size_t i = 0; i < file->text.size; i++) {
        uint8_t *byte = &file->text.bytes[i];
        if (*byte == '\n')
            vec_push(&file->starts, i + 1);
        if (*byte == '\t')
            *byte = ' ';
        else if (*byte == '\n' || *byte == '\r')
            *byte = 0;
    }
}

/* The path is from the profiled binary, so it may name a device, or a file of /proc that has no
 * size and no end. */
static bool load(struct source_file *file, const char *path)
{
    struct stat status;
    file->text.size = 0;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size ||
        status.st_size > LARGEST_FILE_BYTES || !file_read_all(path, &file->text))
        return false;
    file->modified = timespec_ns(status.st_mtim);
    split_lines(file);
    return true;
}

static bool load_under(struct source_file *file, const char *directory)
{
    for (const char *end = file->key; end; end = strchr(end + 1, '/')) {
        OWNED_MEMORY char *path = string_format("%s/%s", directory, end);
        if (load(file, path))
            return true;
        if (!*end)
            break;
    }
    return false;
}

const struct source_file *source_files_find(struct source_files *files, const char *path)
{
    bool is_new = false;
    struct source_file *file = table_insert(&files->all, &path, &is_new);
    if (is_new && !(files->directory && load_under(file, files->directory)))
        load(file, path);
    return file;
}

const char *source_file_line(const struct source_file *file, unsigned number)
{
    if (!number || number > file->starts.count)
        return NULL;
    const char *line = (const char *)file->text.bytes + file->starts.items[number - 1];
    return line + strspn(line, " ");
}
