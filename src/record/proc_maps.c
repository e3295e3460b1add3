#include "record/proc_maps.h"

#include "base/file.h"

#include <inttypes.h>
#include <sys/mman.h>

void proc_maps_clear(struct proc_maps *maps)
{
    vec_clear(&maps->all);
    buffer_clear(&maps->text);
}

/* Reads a number and steps over the character after it. */
static uint64_t take_number(char **text, int base)
{
    uint64_t number = strtoull(*text, text, base);
    *text += **text != 0;
    return number;
}

static void restore_line_ends(char *path)
{
    for (char *escape = path; (escape = strstr(escape, "\\012"));) {
        *escape++ = '\n';
        memmove(escape, escape + 3, strlen(escape + 3) + 1);
    }
}

/* "start-end rwxp offset major:minor inode   path" */
static bool parse_line(char *line, struct mmap_record *mapping)
{
    mapping->start = take_number(&line, 16);
    mapping->size = take_number(&line, 16) - mapping->start;
    const char *mode = strsep(&line, " ");
    if (!line || strlen(mode) != 4)
        return false;
    mapping->protection = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
                          (mode[2] == 'x' ? PROT_EXEC : 0);
    mapping->flags = mode[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
    mapping->file_offset = take_number(&line, 16);
    mapping->inode.major = (uint32_t)take_number(&line, 16);
    mapping->inode.minor = (uint32_t)take_number(&line, 16);
    mapping->inode.number = take_number(&line, 10);
    line += strspn(line, " ");
    restore_line_ends(line);
    mapping->path = *line ? line : ANONYMOUS_PATH;
    return true;
}

void proc_maps_read(struct proc_maps *maps, uint32_t pid, uint32_t tid)
{
    maps->all.count = maps->text.size = 0;
    /* The process's own file is empty once its main thread has ended. */
    OWNED_MEMORY char *path = string_format("/proc/%" PRIu32 "/task/%" PRIu32 "/maps", pid, tid);
    if (!file_read_all(path, &maps->text))
        return;
    buffer_u8(&maps->text, 0);
    for (char *rest = (char *)maps->text.bytes; rest;) {
        struct mmap_record mapping = {0};
        if (parse_line(strsep(&rest, "\n"), &mapping))
            vec_push(&maps->all, mapping);
    }
}

const struct mmap_record *proc_maps_find(const struct proc_maps *maps, uint64_t address)
{
    size_t count = vec_count_up_to(&maps->all, address);
    const struct mmap_record *mapping = count ? &maps->all.items[count - 1] : NULL;
    return mapping && address - mapping->start < mapping->size ? mapping : NULL;
}
