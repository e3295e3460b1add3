/* A little of each common way to reach memory, small enough to be single-stepped. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

enum {
    COUNT = 48,
    BUCKETS = 13,
    SIDE = 6
};

struct node {
    long key;
    struct node *next, *left, *right;
    char name[16];
};

struct record {
    long fields[40];
};

static struct node nodes[COUNT];
static struct node *buckets[BUCKETS];
static unsigned char program[COUNT];
static int order[COUNT], histogram[16];
static double left[SIDE][SIDE], right[SIDE][SIDE], product[SIDE][SIDE];
static struct record records[2];

NOINLINE static void fill(uint32_t seed)
{
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 1664525 + 1013904223;
        nodes[i].key = seed >> 20;
        program[i] = (unsigned char)(seed >> 29);
        order[i] = (i * 5 + 1) % COUNT;
        left[i % SIDE][i / SIDE % SIDE] = right[i / SIDE % SIDE][i % SIDE] = i;
        for (int j = 0; j < 3; j++)
            nodes[i].name[j] = (char)('a' + (seed >> (8 + 4 * j)) % 16);
    }
}

NOINLINE static long hash_table(void)
{
    long found = 0;
    for (struct node *node = nodes; node < nodes + COUNT; node++) {
        node->next = buckets[node->key % BUCKETS];
        buckets[node->key % BUCKETS] = node;
    }
    for (int i = 0; i < COUNT; i++) {
        const struct node *node = buckets[nodes[i].key % BUCKETS];
        while (node && node->key != nodes[i].key)
            node = node->next;
        found += node != NULL;
    }
    return found;
}

NOINLINE static long walk_list(const struct node *node)
{
    long sum = 0;
    for (; node; node = node->next)
        sum += node->key;
    return sum;
}

NOINLINE static void insert(struct node **link, struct node *node)
{
    while (*link)
        link = node->key < (*link)->key ? &(*link)->left : &(*link)->right;
    *link = node;
}

NOINLINE static long sum_tree(const struct node *node) /* NOLINT(misc-no-recursion) */
{
    return node ? sum_tree(node->left) + node->key + sum_tree(node->right) : 0;
}

NOINLINE static long interpret(const unsigned char *code, int length)
{
    long stack[4] = {1, 2, 3, 4};
    for (int pc = 0; pc < length; pc++) {
        switch (code[pc]) {
        case 0:
            stack[pc & 3] += nodes[pc].key;
            break;
        case 1:
            stack[0] ^= order[pc];
            break;
        case 2:
            histogram[stack[1] & 15]++;
            break;
        case 3:
            stack[2] -= nodes[order[pc]].name[1];
            break;
        case 4:
            stack[3] = stack[pc & 1];
            break;
        case 5:
            stack[1] += order[order[pc]];
            break;
        default:
            stack[1]++;
        }
    }
    return stack[0] + stack[1] + stack[2] + stack[3];
}

NOINLINE static long multiply(int side)
{
    double row[side];
    for (int i = 0; i < side; i++) {
        memcpy(row, left[i], sizeof row);
        for (int j = 0; j < side; j++) {
            for (int k = 0; k < side; k++)
                product[i][j] += row[k] * right[k][j];
        }
    }
    return (long)product[1][1];
}

/* gcc does both with string instructions. */
NOINLINE static void move_record(struct record *to, struct record *from)
{
    *to = *from;
    *from = (struct record){0};
}

NOINLINE static long use_strings(void)
{
    char text[4 * COUNT + 1] = "", copy[sizeof text];
    long sum = 0;
    for (int i = 0; i < COUNT; i++) {
        size_t length = strlen(text);
        memcpy(text + length, nodes[i].name, strlen(nodes[i].name) + 1);
        memmove(copy, text, length + 1);
        sum += (strchr(text, 'p') != NULL) + (memcmp(copy, text, length) == 0);
    }
    return sum + (strstr(text, "abc") != NULL) + (long)strspn(text, "abcdefgh") +
           snprintf(copy, sizeof copy, "%ld %.20s", sum, text);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(nodes[*(const int *)a].name, nodes[*(const int *)b].name);
}

int main(int argc, char **argv)
{
    struct node *root = NULL;
    fill((uint32_t)argc);
    long sum = hash_table() + interpret(program, COUNT) + multiply(SIDE - (argv[0] == NULL));
    for (int i = 0; i < COUNT; i++) {
        nodes[i].next = i + 1 < COUNT ? &nodes[i + 1] : NULL;
        insert(&root, &nodes[i]);
    }
    sum += walk_list(nodes) + sum_tree(root) + use_strings();
    move_record(&records[argc & 1], &records[~argc & 1]);
    qsort(order, COUNT, sizeof order[0], by_name);
    printf("%ld\n", sum + order[0] + histogram[0] + records[0].fields[3]);
    return 0;
}
