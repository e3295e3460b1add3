/* A short path with each kind of branch, for single_step. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NODES 50
#define OWN __attribute__((noipa))

struct node {
    long weight;
    struct node *next;
};

struct point {
    int x, y;
} points[NODES];
long total;
static jmp_buf escape;

OWN long sum_list(const struct node *node)
{
    long sum = 0;
    for (; node; node = node->next)
        sum += node->weight;
    return sum;
}

OWN void move_point(int index)
{
    points[index].y = index * 37 % 11;
}

OWN void add_to_total(long value)
{
    total += value;
}

OWN int compare(const void *left, const void *right)
{
    return ((const struct point *)left)->y - ((const struct point *)right)->y;
}

OWN long descend(int depth)
{
    if (!depth)
        return getppid();
    long below = descend(depth - 1);
    add_to_total(below);
    return below;
}

OWN void jump_out(void)
{
    longjmp(escape, 1);
}

OWN void after_jump(void)
{
    total++;
}

OWN void work(struct node *nodes)
{
    for (int i = 0; i < NODES; i++) {
        nodes[i] = (struct node){i, i + 1 < NODES ? &nodes[i + 1] : NULL};
        move_point(i);
    }
    add_to_total(sum_list(nodes));
    qsort(points, 12, sizeof *points, compare);
    descend(20);
    if (!setjmp(escape))
        jump_out();
    after_jump();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
}

int main(int argc, char **argv)
{
    struct node *nodes = calloc(NODES, sizeof *nodes);
    raise(SIGSTOP);
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1; rounds > 0; rounds--)
        work(nodes);
    _exit(0);
}
