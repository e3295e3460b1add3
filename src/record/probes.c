#include "record/probes.h"

#include "record/refusal.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Takes out the newest feature that the attr still has; false if there is none. */
static bool step_down(struct perf_event_attr *attr)
{
    if (attr->read_format & PERF_FORMAT_LOST) /* Linux 6.0 */
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
    else if (attr->build_id) /* Linux 5.12 */
        attr->build_id = 0;
    else
        return false;
    return true;
}

static int open_event(struct perf_event_attr *attr, pid_t task, unsigned cpu, int leader)
{
    for (;;) {
        long fd = syscall(SYS_perf_event_open, attr, task, cpu, leader, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0 || errno != EINVAL || !step_down(attr))
            return (int)fd;
    }
}

/* -1 if the event is not open on the CPU. */
static int descriptor_of(const struct probes *probes, size_t event, unsigned cpu)
{
    VEC_FOR(probe, &probes->all) {
        if (probe->sampler->index == event && probe->cpu == cpu)
            return probe->fd;
    }
    return -1;
}

static const struct ring *ring_of(const struct probes *probes, const struct probe *probe)
{
    VEC_FOR(ring, &probes->rings) {
        if (ring->cpu == probe->cpu && ring->is_sideband == probe->is_sideband)
            return ring;
    }
    return NULL;
}

static struct error *open_on_cpus(struct probes *probes, struct planned_event *event, pid_t task)
{
    recording_add_pmu(probes->recording, event->attr.type, event->pmu);
    struct sampler *sampler = recording_add_sampler(probes->recording, &event->attr, event->name);
    VEC_FOR(cpu, &event->cpus.numbers) {
        int fd = open_event(&event->attr, task, *cpu, descriptor_of(probes, event->leader, *cpu));
        if (fd < 0) {
            int cause = errno;
            struct permissions permissions = permissions_of_self();
            return refusal_to_open(event->name, cause, &permissions);
        }
        struct probe probe = {fd, *cpu, sampler, event->is_sideband};
        vec_push(&probes->all, probe);
        if (!ring_of(probes, &probe))
            vec_push(&probes->rings,
                     (struct ring){.fd = fd, .cpu = *cpu, .is_sideband = event->is_sideband});
        uint64_t id = 0;
        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
            return error_errno("cannot identify the event %s", event->name);
        recording_add_id(probes->recording, sampler, id);
    }
    sampler->attr = event->attr;
    return NULL;
}

/* Sets *lacks_memory if smaller rings may do. */
static struct error *map_rings(struct probes *probes, const struct plan *plan, bool *lacks_memory)
{
    int cause = 0;
    uint64_t total = 0;
    VEC_FOR(ring, &probes->rings) {
        size_t size = ring->is_sideband ? plan->sideband_ring_bytes : plan->ring_bytes;
        total += ring_locked_bytes(size);
        if (!cause && !ring_map(ring, size))
            cause = errno;
    }
    if (!cause)
        return NULL;
    *lacks_memory = cause == EPERM || cause == ENOMEM;
    struct permissions permissions = permissions_of_self();
    return refusal_to_map(total, cause, &permissions);
}

static struct error *try_plan(struct plan *plan, pid_t task, bool *lacks_memory,
                              struct probes **out)
{
    OWNED(probes) *probes = NEW(struct probes);
    probes->recording = recording_new();
    VEC_FOR(event, &plan->events)
        TRY(open_on_cpus(probes, event, task));
    TRY(map_rings(probes, plan, lacks_memory));
    VEC_FOR(probe, &probes->all) {
        int owner = ring_of(probes, probe)->fd;
        if (owner != probe->fd && ioctl(probe->fd, PERF_EVENT_IOC_SET_OUTPUT, owner) < 0)
            return error_errno("cannot share a buffer with the event %s", probe->sampler->name);
    }
    *out = TAKE(probes);
    return NULL;
}

/* The attrs depend on the rings' size, so each size gets events of its own. */
struct error *probes_open(struct plan *plan, pid_t task, struct probes **out)
{
    for (;;) {
        bool lacks_memory = false;
        OWNED(error) *error = try_plan(plan, task, &lacks_memory, out);
        if (!lacks_memory || !plan_shrink(plan))
            return TAKE(error);
    }
}

void probes_free(struct probes *probes)
{
    if (!probes)
        return;
    VEC_FOR(ring, &probes->rings)
        ring_unmap(ring);
    VEC_FOR(probe, &probes->all)
        close(probe->fd);
    vec_clear(&probes->rings);
    vec_clear(&probes->all);
    recording_free(probes->recording);
    free(probes);
}

void probes_start(const struct probes *probes)
{
    VEC_FOR(probe, &probes->all)
        ioctl(probe->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/* The sideband comes last in a plan, so no sample outlives the record of its mappings. */
void probes_stop(const struct probes *probes)
{
    VEC_FOR(probe, &probes->all)
        ioctl(probe->fd, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t probes_lost(const struct probes *probes, const struct sampler *sampler)
{
    uint64_t total = 0;
    VEC_FOR(probe, &probes->all) {
        struct {
            uint64_t count, lost;
        } reading;
        if (probe->sampler == sampler && sampler->attr.read_format == PERF_FORMAT_LOST &&
            read(probe->fd, &reading, sizeof reading) == sizeof reading)
            total += reading.lost;
    }
    return total;
}
