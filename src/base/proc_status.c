#include "base/proc_status.h"

#include "base/clock.h"
#include "base/file.h"

#include <inttypes.h>
#include <unistd.h>

/* Among the fields of /proc/PID/stat that follow the name. */
#define START_TIME_FIELD 20

uint64_t process_start_time(uint32_t pid)
{
    OWNED_MEMORY char *path = string_format("/proc/%" PRIu32 "/stat", pid);
    SCOPED(buffer) text = {0};
    const char *field = file_read_all(path, &text) ? strrchr(buffer_text(&text), ')') : NULL;
    for (int i = 0; field && i < START_TIME_FIELD; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return 0;
    uint64_t since_boot = strtoull(field, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME) + since_boot;
}

uint32_t process_own_pid(uint32_t pid)
{
    static const char label[] = "\nNSpid:";
    OWNED_MEMORY char *path = string_format("/proc/%" PRIu32 "/status", pid);
    SCOPED(buffer) text = {0};
    char *next = file_read_all(path, &text) ? strstr(buffer_text(&text), label) : NULL;
    for (next = next ? next + strlen(label) : NULL; next && *next == '\t';)
        pid = (uint32_t)strtoul(next, &next, 10);
    return pid;
}
