#include "perfdata/input.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_BYTES ((size_t)64 << 10)
#define PREFETCH_BYTES 1024

struct error *input_open(const char *path, struct input **out)
{
    bool is_stdin = strcmp(path, "-") == 0;
    OWNED(input) *input = NEW(struct input);
    input->name = string_copy(is_stdin ? "standard input" : path);
    input->fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) < 0)
        return error_errno("cannot open %s", input->name);
    if (S_ISREG(status.st_mode)) {
        input->is_seekable = true;
        input->size = (uint64_t)status.st_size;
        input->times = file_times_of(input->fd);
    }
    *out = TAKE(input);
    return NULL;
}

struct error *input_open_part(const struct input *whole, uint64_t offset, uint64_t size,
                              struct input **out)
{
    OWNED(input) *input = NEW(struct input);
    *input = (struct input){string_copy(whole->name),     fcntl(whole->fd, F_DUPFD_CLOEXEC, 0),
                            .is_seekable = true,          .is_part = true,
                            .base = whole->base + offset, .size = size};
    if (input->fd < 0)
        return error_errno("cannot open %s", input->name);
    *out = TAKE(input);
    return NULL;
}

void input_free(struct input *input)
{
    if (!input)
        return;
    descriptor_release(&input->fd);
    buffer_clear(&input->window);
    free(input->name);
    free(input);
}

struct error *input_peek(struct input *input, size_t wanted, struct span *out)
{
    struct buffer *window = &input->window;
    while (window->size - input->consumed < wanted && !input->has_ended) {
        buffer_consume(window, input->consumed);
        input->consumed = 0;
        uint8_t *room = buffer_room(window, READ_BYTES);
        uint64_t offset = input->position + window->size;
        size_t size =
            input->is_part ? MIN(READ_BYTES, input->size - MIN(offset, input->size)) : READ_BYTES;
        ssize_t got = TEMP_FAILURE_RETRY(
            input->is_seekable ? pread(input->fd, room, size, (off_t)(input->base + offset))
                               : read(input->fd, room, size));
        if (got < 0)
            return error_errno("cannot read %s", input->name);
        input->has_ended = !got;
        window->size += (size_t)got;
    }
    *out = (struct span){window->bytes + input->consumed, window->size - input->consumed};
    return NULL;
}

void input_consume(struct input *input, size_t size)
{
    input->consumed += size;
    input->position += size;
    /* A record is found from the size of the one before, so cache misses here would not overlap. */
    if (input->consumed + PREFETCH_BYTES < input->window.size)
        __builtin_prefetch(input->window.bytes + input->consumed + PREFETCH_BYTES);
}

struct error *input_skip(struct input *input, uint64_t size)
{
    if (input->is_seekable && size > input->window.size - input->consumed) {
        input->position += MIN(size, input->size - MIN(input->position, input->size));
        input->window.size = input->consumed = 0;
        return NULL;
    }
    while (size) {
        struct span available = {0};
        TRY(input_peek(input, 1, &available));
        if (!available.size)
            break;
        input_consume(input, MIN(size, available.size));
        size -= MIN(size, available.size);
    }
    return NULL;
}

struct error *input_make_seekable(struct input *input)
{
    if (input->is_seekable)
        return NULL;
    OWNED_MEMORY char *path = string_format("%s/memprof-XXXXXX", temporary_directory());
    OWNED_FD int copy = mkostemp(path, O_CLOEXEC);
    if (copy < 0 || unlink(path) < 0)
        return error_errno("cannot make a temporary copy of %s as %s", input->name, path);
    for (struct span part = {.size = 1}; part.size; input_consume(input, part.size)) {
        TRY(input_peek(input, 1, &part));
        if (!file_write_all(copy, part.bytes, part.size))
            return error_errno("cannot make a temporary copy of %s as %s", input->name, path);
    }
    close(input->fd);
    input->fd = descriptor_take(&copy);
    input->is_seekable = true;
    input->size = input->position;
    input->has_ended = false;
    input->position = input->window.size = input->consumed = 0;
    return NULL;
}

struct error *input_read_at(struct input *input, uint64_t offset, uint64_t size, struct buffer *out)
{
    size = offset < input->size ? MIN(size, input->size - offset) : 0;
    for (out->size = 0; out->size < size;) {
        size_t left = size - out->size;
        ssize_t got = TEMP_FAILURE_RETRY(pread(input->fd, buffer_room(out, left), left,
                                               (off_t)(input->base + offset + out->size)));
        if (got < 0)
            return error_errno("cannot read %s", input->name);
        if (!got)
            break;
        out->size += (size_t)got;
    }
    return NULL;
}
