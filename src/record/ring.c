#include "record/ring.h"

#include <sys/mman.h>
#include <unistd.h>

size_t ring_locked_bytes(size_t size)
{
    return size + (size_t)sysconf(_SC_PAGESIZE);
}

bool ring_map(struct ring *ring, size_t size)
{
    void *memory =
        mmap(NULL, ring_locked_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
    if (memory == MAP_FAILED)
        return false;
    ring->control = memory;
    ring->size = size;
    return true;
}

/* Were it mapped for reading alone, the hardware would overwrite what has not been read. */
bool ring_map_aux(struct ring *ring, int fd, size_t size)
{
    ring->control->aux_offset = ring_locked_bytes(ring->size);
    ring->control->aux_size = size;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)ring->control->aux_offset);
    if (memory == MAP_FAILED)
        return false;
    ring->aux = memory;
    ring->aux_size = size;
    return true;
}

void ring_unmap(struct ring *ring)
{
    if (ring->aux)
        munmap(TAKE(ring->aux), ring->aux_size);
    if (ring->control)
        munmap(ring->control, ring_locked_bytes(ring->size));
    ring->control = NULL;
    buffer_clear(&ring->joined);
}

void ring_begin(struct ring *ring)
{
    ring->end = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

bool ring_next(struct ring *ring, struct span *record)
{
    __atomic_store_n(&ring->control->data_tail, ring->next, __ATOMIC_RELEASE);
    if (ring->next >= ring->end)
        return false;
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    size_t offset = ring->next & (ring->size - 1), to_edge = ring->size - offset;
    /* Records are aligned to the size of a header, so a header is never split. */
    struct perf_event_header header;
    memcpy(&header, data + offset, sizeof header);
    ring->next += MAX(header.size, sizeof header);
    *record = (struct span){data + offset, header.size};
    if (header.size > to_edge) {
        ring->joined.size = 0;
        buffer_append(&ring->joined, data + offset, to_edge);
        buffer_append(&ring->joined, data, header.size - to_edge);
        record->bytes = ring->joined.bytes;
    }
    return true;
}
