/* libtraceevent trusts its input: a damaged format can crash it, and it leaks after any that it
 * does not understand. So it runs in a child process, which leaves its result in shared memory. */
#include "tracepoint/format.h"

#include "tracepoint/traceevent.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define PARSER_CPU_SECONDS 2

/* A crash is to end the child and nothing else, without a word or a core dump. */
static void isolate_child(void)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        signal(crashes[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CPU, &(struct rlimit){PARSER_CPU_SECONDS, PARSER_CPU_SECONDS});
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

struct trace_format *trace_format_parse(const struct tracing_data *data,
                                        const struct format_file *file)
{
    struct parsed_format *parsed =
        mmap(NULL, sizeof *parsed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (parsed == MAP_FAILED)
        abort();
    pid_t child = fork();
    if (child == 0) {
        isolate_child();
        traceevent_parse(data, file, parsed);
        _exit(0);
    }
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    if (parsed->has_fields)
        return &parsed->format;
    trace_format_free(&parsed->format);
    return NULL;
}

void trace_format_free(struct trace_format *format)
{
    if (format)
        munmap(format, sizeof(struct parsed_format));
}

const struct trace_field *trace_format_field(const struct trace_format *format, const char *name)
{
    for (size_t i = 0; i < format->field_count; i++) {
        if (strcmp(format->fields[i].name, name) == 0)
            return &format->fields[i];
    }
    return NULL;
}
