/* Leaves children behind: record_children MODE.
 *
 * A child that is meant to outlive the program prints its pid, and runs until its input ends. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define CROWD 8

static int is_ready[2];

static void *stay(void *unused)
{
    printf("%d\n", (int)getpid());
    fflush(stdout);
    close(is_ready[1]);
    while (getchar() != EOF)
        continue;
    puts("unharmed");
    exit(0);
    return unused;
}

static void run_child(const char *mode)
{
    pthread_t thread;
    prctl(PR_SET_NAME, strcmp(mode, "odd") == 0 ? ") Z (\033[2J\n" : "left behind");
    if (strcmp(mode, "ended") == 0)
        exit(0);
    if (strcmp(mode, "daemon") == 0 && (setsid() < 0 || fork() != 0))
        exit(0);
    if (strcmp(mode, "thread") == 0 && pthread_create(&thread, NULL, stay, NULL) == 0)
        pthread_exit(NULL);
    stay(NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2 || pipe(is_ready) != 0)
        return 2;
    for (int i = 0; i < (strcmp(argv[1], "crowd") == 0 ? CROWD : 1); i++) {
        if (fork() == 0)
            run_child(argv[1]);
    }
    char nothing;
    close(is_ready[1]);
    if (read(is_ready[0], &nothing, 1) != 0)
        return 1;
    /* Whoever ended is left as a zombie. */
    siginfo_t ended;
    if (strcmp(argv[1], "ended") == 0 || strcmp(argv[1], "daemon") == 0)
        waitid(P_ALL, 0, &ended, WEXITED | WNOWAIT);
    return 0;
}
