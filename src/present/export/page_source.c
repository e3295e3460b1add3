#include "present/export/page_source.h"

#include "base/text.h"
#include "base/word_list.h"
#include "present/annotate/source_files.h"
#include "present/readable.h"

#define MOST_LINES 100
#define WIDEST_LINE 160

struct cited_line {
    struct cited_key {
        const char *path;
        uint64_t number;
    } key;
    double share;
    char *text;
    const char *fault;
    bool is_quoted;
};

/* The path is from a binary, perhaps someone else's, and must not put just any file in a page. */
static bool is_source_file(const char *path)
{
    const char *dot = strrchr(path_base_name(path), '.');
    return dot && name_is_among(
                      dot + 1, "c,h,cc,cpp,cxx,c++,hh,hpp,hxx,h++,inc,inl,ipp,tcc,tpp,cu,cuh,rs,go,"
                               "f,for,f77,f90,f95,f03,f08,s,asm,y,l,m,mm,d,zig,swift,adb,ads");
}

static int by_falling_share(const void *left, const void *right)
{
    const struct cited_line *a = *(struct cited_line *const *)left,
                            *b = *(struct cited_line *const *)right;
    return a->share != b->share ? COMPARE(b->share, a->share) : COMPARE(a, b);
}

static void read_line(struct cited_line *line, const struct source_file *file, uint64_t recorded)
{
    if (!file->starts.count)
        line->fault = "missing";
    else if (recorded && file->modified > recorded)
        line->fault = "changed";
    const char *raw = line->fault ? NULL : source_file_line(file, (unsigned)line->key.number);
    if (!raw || !*raw)
        return;
    SCOPED(buffer) text = {0};
    text_append_printable(&text, raw);
    readable_cut_end(&text, WIDEST_LINE);
    line->text = string_copy(buffer_text(&text));
}

void page_source_read(struct page_source *source, const struct object_profile *profile,
                      const struct overview *overview, const char *directory)
{
    source->lines = TABLE_OF(struct cited_line);
    TABLE_FOR(struct object_use, use, &profile->uses.all) {
        if (!use->path || !is_source_file(use->path))
            continue;
        struct cited_line *line =
            table_insert(&source->lines, &(struct cited_key){use->path, use->line}, NULL);
        line->share += cell_ratio(use->row.totals->amount.cost,
                                  overview->events.items[use->row.event_index].kept.cost)
                           .real;
    }
    OWNED_VEC VEC(struct cited_line *) ranking = {0};
    TABLE_FOR(struct cited_line, line, &source->lines)
        vec_push(&ranking, line);
    vec_sort(&ranking, by_falling_share);
    ranking.count = MIN(ranking.count, MOST_LINES);
    SCOPED(source_files) files = source_files_make(directory);
    VEC_FOR(line, &ranking)
        read_line(*line, source_files_find(&files, (*line)->key.path), profile->recorded);
}

void page_source_clear(struct page_source *source)
{
    TABLE_FOR(struct cited_line, line, &source->lines)
        free(line->text);
    table_clear(&source->lines);
}

struct quote page_source_quote(struct page_source *source, const struct object_use *use)
{
    struct cited_line *line = table_find(&source->lines, &(struct cited_key){use->path, use->line});
    if (!line)
        return (struct quote){0};
    source->quoted += line->text && !line->is_quoted;
    line->is_quoted = true;
    return (struct quote){line->text, line->fault};
}
