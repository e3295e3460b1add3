#include "sample/jit_map.h"

#include "base/text.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_GENERATIONS 64

struct jit_maps jit_maps_make(void)
{
    return (struct jit_maps){.all = TABLE_OF(struct jit_map)};
}

void jit_maps_clear(struct jit_maps *maps)
{
    TABLE_FOR(struct jit_map, map, &maps->all)
        jit_map_clear(map);
    table_clear(&maps->all);
}

void jit_map_clear(struct jit_map *map)
{
    VEC_FOR(line, &map->lines)
        free(line->name);
    vec_clear(&map->lines);
}

/* A hexadecimal number, and the blanks that must follow it. */
static bool take_number(char **text, uint64_t *number)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks != 0;
}

/* "START SIZE NAME" */
static void add_line(struct jit_map *map, char *text, bool is_whole, struct time_bounds written)
{
    struct jit_line line = {.written = written, .number = map->lines.count};
    text += text_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    text += strspn(text, " \t");
    if (!take_number(&text, &line.start) || !take_number(&text, &line.size) ||
        line.start + line.size <= line.start)
        return;
    text[is_whole ? strcspn(text, "\r") : 0] = 0;
    line.name = string_copy(text);
    map->begun_ns = map->lines.count ? map->begun_ns : written.by_ns;
    vec_push(&map->lines, line);
}

void jit_map_parse(struct jit_map *map, struct span text, struct time_bounds written)
{
    SCOPED(buffer) line = {0};
    for (struct cursor in = cursor_over(text, false); in.left;) {
        /* A writer that goes on after its file was truncated leaves a hole. */
        if (!*in.next) {
            cursor_u8(&in);
            continue;
        }
        const uint8_t *end = memchr(in.next, '\n', in.left);
        struct span bytes = cursor_span(&in, end ? (size_t)(end - in.next) : in.left);
        cursor_u8(&in);
        line.size = 0;
        buffer_append(&line, bytes.bytes, bytes.size);
        buffer_u8(&line, 0);
        add_line(map, (char *)line.bytes, end != NULL, written);
    }
}

void jit_map_sort(struct jit_map *map)
{
    vec_sort_by_key(&map->lines);
    uint64_t furthest_end = 0;
    VEC_FOR(line, &map->lines) {
        furthest_end = MAX(furthest_end, line->start + line->size);
        line->furthest_end = furthest_end;
    }
}

/** Lines that may each be the right one. */
struct candidates {
    const struct jit_line *last; /* NULL if there are none */
    bool disagree;
};

static void add_candidate(struct candidates *set, const struct jit_line *line)
{
    if (!line)
        return;
    set->disagree |= set->last && strcmp(set->last->name, line->name) != 0;
    if (!set->last || line->number > set->last->number)
        set->last = line;
}

/** The lines of one map that hold an address, by when they were written. */
struct history {
    const struct jit_line *current; /* the last that was certainly before the time */
    struct candidates around, later;
};

static struct history history_of(const struct jit_map *map, uint64_t address, uint64_t time)
{
    struct history history = {0};
    for (size_t i = vec_count_up_to(&map->lines, address);
         i && map->lines.items[i - 1].furthest_end > address; i--) {
        const struct jit_line *line = &map->lines.items[i - 1];
        if (address - line->start >= line->size)
            continue;
        if (line->written.by_ns > time)
            add_candidate(line->written.after_ns < time ? &history.around : &history.later, line);
        else if (!history.current || line->number > history.current->number)
            history.current = line;
    }
    return history;
}

const struct jit_line *jit_map_find(const struct jit_map *map, const struct jit_maps *maps,
                                    uint64_t address, uint64_t time)
{
    struct candidates found = {0}, later = {0};
    /* Until a child has a line of its own, the code is what its parent had at the fork. */
    for (unsigned generation = 0; map && generation < MAX_GENERATIONS; generation++) {
        struct history history = history_of(map, address, time);
        /* Some compilers write their map only as they exit. In one that names code as it goes, a
         * later line is for later code. */
        if (!generation && time < map->begun_ns)
            later = history.later;
        found.disagree |= history.around.disagree;
        add_candidate(&found, history.around.last);
        add_candidate(&found, history.current);
        if (history.current || !time)
            break;
        time = map->key.started_ns;
        map = map->parent.pid ? table_find(&maps->all, &map->parent) : NULL;
    }
    found = found.last ? found : later;
    return found.last && !found.disagree && found.last->name[0] ? found.last : NULL;
}
