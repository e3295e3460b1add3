#include "record/targets.h"

#include "base/text.h"
#include "base/word_list.h"

#include <dirent.h>

void task_list_clear(struct task_list *tasks)
{
    vec_clear(&tasks->ids);
}

static void add_numbered_entries(struct task_list *tasks, const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    uint64_t id = 0;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (text_to_number(entry->d_name, &id))
            vec_push(&tasks->ids, (pid_t)id);
    }
    closedir(directory);
}

void task_list_add_processes(struct task_list *tasks)
{
    add_numbered_entries(tasks, "/proc");
}

void task_list_add_threads(struct task_list *tasks, pid_t process)
{
    OWNED_MEMORY char *path = string_format("/proc/%d/task", (int)process);
    add_numbered_entries(tasks, path);
}

void targets_clear(struct targets *targets)
{
    task_list_clear(&targets->processes);
    cpu_list_clear(&targets->cpus);
}

static char *status_field(pid_t task, const char *key)
{
    OWNED_MEMORY char *path = string_format("/proc/%d/status", (int)task);
    return host_proc_field(path, key);
}

/* A main thread that ends before the others is a zombie too. */
static bool has_ended(pid_t process)
{
    OWNED_MEMORY char *state = status_field(process, "State");
    if (!state || !strchr("ZX", state[0]))
        return !state;
    OWNED_MEMORY char *threads = status_field(process, "Threads");
    return !threads || strtol(threads, NULL, 10) <= 1;
}

static struct error *add_process(struct targets *targets, const char *word)
{
    uint64_t id = 0;
    if (!text_to_number(word, &id) || !id || id > INT32_MAX)
        return error_usage("-p takes process ids, as in `-p $(pgrep -d, NAME)`, not '%s'; perf "
                           "mem's -p is --phys-data",
                           word);
    OWNED_MEMORY char *group = status_field((pid_t)id, "Tgid");
    if (!group || !text_to_number(group, &id) || has_ended((pid_t)id))
        return error_new("no process %s is running", word);
    VEC_FOR(known, &targets->processes.ids) {
        if (*known == (pid_t)id)
            return NULL;
    }
    vec_push(&targets->processes.ids, (pid_t)id);
    return NULL;
}

struct error *targets_add_processes(struct targets *targets, const char *text)
{
    /* pidof and pgrep put spaces and line ends between the ids. */
    OWNED_MEMORY char *list = string_copy(text);
    for (char *space; (space = strpbrk(list, " \n"));)
        *space = ',';
    SCOPED(word_list) words = {0};
    word_list_split(&words, list);
    if (!words.all.count)
        return add_process(targets, text);
    VEC_FOR(word, &words.all)
        TRY(add_process(targets, *word));
    return NULL;
}

static bool has_cpu(const struct cpu_list *cpus, unsigned cpu)
{
    VEC_FOR(number, &cpus->numbers) {
        if (*number == cpu)
            return true;
    }
    return false;
}

struct error *targets_add_cpus(struct targets *targets, const char *text)
{
    if (!cpu_list_parse(text, &targets->cpus))
        return error_usage("-C takes CPUs such as 0-3,8, not '%s'", text);
    SCOPED(cpu_list) online = {0};
    host_online_cpus(&online);
    VEC_FOR(cpu, &targets->cpus.numbers) {
        if (!has_cpu(&online, *cpu))
            return error_usage("-C names CPU %u, which is not online", *cpu);
    }
    return NULL;
}

bool targets_are_running(const struct targets *targets)
{
    return targets->is_everything || targets->processes.ids.count;
}

bool targets_have_cpu(const struct targets *targets, unsigned cpu)
{
    return !targets->cpus.numbers.count || has_cpu(&targets->cpus, cpu);
}

bool targets_have_ended(const struct targets *targets)
{
    VEC_FOR(process, &targets->processes.ids) {
        if (!has_ended(*process))
            return false;
    }
    return targets->processes.ids.count;
}
