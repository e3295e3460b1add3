#include "base/file_times.h"

#include "base/clock.h"

#include <fcntl.h>
#include <sys/stat.h>

static uint64_t ns_of(struct statx_timestamp time)
{
    return time.tv_sec > 0 ? (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec : 0;
}

struct file_times file_times_of(int fd)
{
    struct statx status;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0 ||
        !(S_ISREG(status.stx_mode) || S_ISDIR(status.stx_mode)))
        return (struct file_times){0};
    /* The kernel stamps files with the time of its last tick, which an idle CPU may leave one
     * behind. Some file systems keep whole seconds. */
    struct timespec tick = {0};
    clock_getres(CLOCK_REALTIME_COARSE, &tick);
    return (struct file_times){
        .created = status.stx_mask & STATX_BTIME ? ns_of(status.stx_btime) : 0,
        .modified = ns_of(status.stx_mtime),
        .changed = ns_of(status.stx_ctime),
        .granularity = 2 * (uint64_t)tick.tv_nsec + (status.stx_ctime.tv_nsec ? 0 : NS_PER_SECOND)};
}

uint64_t wall_time_of(uint64_t recording_ns)
{
    return clock_read_ns(CLOCK_REALTIME) - clock_now_ns() + recording_ns;
}
