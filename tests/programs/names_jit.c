/* A JIT compiler that obeys its arguments. Its one function stores to the page that it is given.
 *
 *   run:N      calls it on pages[N]            name:TEXT  adds a line for it to the map
 *   open:MODE  opens the map, as fopen does    text:TEXT  writes to the map
 *   await      waits until the recorder holds the map open
 *   fork       goes on in the child            join       ends the child, and goes on in the parent
 *   sleep, truncate, unlink, stop, path */
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define ADDRESS 0x7000000
#define PAUSE_US 200000

_Alignas(PAGE) char pages[8][PAGE];

static FILE *map;
static char path[64];

static int open_map(const char *mode)
{
    (void)snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (map)
        (void)fclose(map);
    map = fopen(path, mode);
    return !map;
}

/* Only a file that nobody else has open can be leased. A recorder that is starting opens every map,
 * but briefly. */
static void await_reader(void)
{
    (void)signal(SIGIO, SIG_IGN);
    for (int held = 0, i = 0; held < 4 && i < 1000; i++) {
        held = fcntl(fileno(map), F_SETLEASE, F_WRLCK) < 0 ? held + 1 : 0;
        fcntl(fileno(map), F_SETLEASE, F_UNLCK);
        usleep(PAUSE_US / 4);
    }
}

static int obey(const char *verb, const char *value, void (*function)(char *))
{
    if (strcmp(verb, "run") == 0)
        function(pages[strtol(value, NULL, 10)]);
    else if (strcmp(verb, "open") == 0)
        return open_map(value);
    else if (strcmp(verb, "name") == 0)
        return fprintf(map, "%x 4 %s\n", ADDRESS, value) < 0 || fflush(map);
    else if (strcmp(verb, "text") == 0)
        return fputs(value, map) < 0 || fflush(map);
    else if (strcmp(verb, "await") == 0)
        await_reader();
    else if (strcmp(verb, "sleep") == 0)
        return usleep(PAUSE_US);
    else if (strcmp(verb, "truncate") == 0)
        return truncate(path, 0);
    else if (strcmp(verb, "unlink") == 0)
        return unlink(path);
    else if (strcmp(verb, "stop") == 0)
        return raise(SIGSTOP);
    else if (strcmp(verb, "path") == 0)
        return printf("/tmp/perf-%d.map\n", getpid()) < 0 || fflush(stdout);
    else
        _exit(strcmp(verb, "join") != 0);
    return 0;
}

int main(int argc, char **argv)
{
    /* movb $1,(%rdi); ret */
    static const unsigned char store[] = {0xc6, 0x07, 0x01, 0xc3};
    void *code = mmap((void *)ADDRESS, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    void (*function)(char *) = (void (*)(char *))memcpy(code, store, sizeof store);
    for (int i = 1; i < argc; i++) {
        const char *verb = strsep(&argv[i], ":");
        if (strcmp(verb, "fork") != 0) {
            if (obey(verb, argv[i] ? argv[i] : "", function))
                return 1;
        } else if (fork()) {
            wait(NULL);
            while (i < argc && strcmp(argv[i] ? argv[i] : "", "join") != 0)
                i++;
        }
    }
    return 0;
}
