#include "binary/go_table.h"

#include "base/arena.h"
#include "base/table.h"
#include "base/text.h"

#define MAGIC_1_16 0xfffffffa /* functions and their data are at absolute addresses */
#define MAGIC_1_18 0xfffffff0 /* they are at offsets from addresses in the moduledata */
#define MAGIC_1_20 0xfffffff1 /* functions have a start line, and inlined calls are shorter */

#define POINTER_BYTES UINT64_C(8)
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define FLAG_WRITES_SP 2
#define NO_ENTRY UINT32_MAX
#define MAX_INLINE_DEPTH 128
#define MAX_FRAME_BYTES (INT32_C(1) << 30)

/* Words of the moduledata. The base of the funcdata moves from release to release. */
#define WORD_OF_TEXT 22
#define FIRST_WORD_OF_FUNCDATA 38
#define LAST_WORD_OF_FUNCDATA 48
/* So many inlined calls must make sense for a word to be taken for that base. */
#define CALLS_CHECKED 32

struct known_call {
    struct call_key {
        uint64_t function_start;
        int64_t index; /* in its inline tree; -1 for the function itself */
    } key;
    struct dwarfvars_function *call;
};

struct go_table {
    struct go_memory memory;
    uint32_t magic;
    uint8_t pc_quantum;
    struct span names, units, files, values, records;
    uint64_t records_address;
    uint64_t funcdata_base; /* 0 if it was not found */
    VEC(struct go_function) functions;
    unsigned all_traits;
    const char *library_root; /* the start of the standard library's paths */
    size_t root_length;
    struct table calls;
    struct arena arena;
};

/** The runtime's _func. Its tables of values by pc are offsets into `values`, or 0. */
struct record {
    uint32_t name, argument_bytes, frame_bytes, file, line, inline_index, unit;
    uint8_t flags;
    uint64_t inline_tree_at; /* the offset of that funcdata in `records`, or 0 */
};

struct inlined_call {
    const char *name; /* NULL if the entry makes no sense */
    uint64_t site;    /* an address that has the caller's line and index */
};

static const struct {
    const char *name;
    unsigned traits;
} runtime_functions[] = {
    {"goexit", GO_IS_OUTERMOST},
    {"mstart", GO_IS_OUTERMOST},
    {"rt0_go", GO_IS_OUTERMOST},
    {"mcall", GO_WRITES_SP | GO_STARTS_STACK},
    {"clone", GO_WRITES_SP | GO_STARTS_STACK},
    {"systemstack", GO_WRITES_SP | GO_IS_SYSTEMSTACK},
    {"morestack", GO_WRITES_SP | GO_STARTS_STACK | GO_IS_MORESTACK},
    {"morestack_noctxt", GO_IS_MORESTACK},
    {"morestackc", GO_IS_MORESTACK},
    {"asyncPreempt", GO_IS_INJECTED},
    {"sigpanic", GO_IS_INJECTED},
    {"sigpanic0", GO_IS_INJECTED},
    {"sigtramp", GO_HANDLES_SIGNAL},
    {"duffzero", GO_IS_DUFF},
    {"duffcopy", GO_IS_DUFF},
    {"scanstack", GO_VISITS_STACKS},
    {"copystack", GO_VISITS_STACKS},
    {"stackalloc", GO_VISITS_STACKS},
    {"stackfree", GO_VISITS_STACKS},
    {"sendDirect", GO_VISITS_STACKS},
    {"recvDirect", GO_VISITS_STACKS},
    {"spillArgs", GO_SPILLS_ARGUMENTS},
    /* Go 1.16 has no flag for these. */
    {"asmcgocall", GO_WRITES_SP},
    {"cgocallback", GO_WRITES_SP},
    {"callCgoMmap", GO_WRITES_SP},
    {"callCgoMunmap", GO_WRITES_SP},
    {"callCgoSigaction", GO_WRITES_SP},
    {"gogo", GO_WRITES_SP},
    {"jmpdefer", GO_WRITES_SP},
    {"nanotime1", GO_WRITES_SP},
    {"sigfwd", GO_WRITES_SP},
    {"walltime1", GO_WRITES_SP},
};

/* With -trimpath nothing else tells the standard library's folders from those of the user. */
static const char *const standard_folders[] = {
    "archive/",  "bufio/",    "bytes/",   "cmp/",     "compress/", "container/", "context/",
    "crypto/",   "database/", "debug/",   "embed/",   "encoding/", "errors/",    "expvar/",
    "flag/",     "fmt/",      "go/",      "hash/",    "html/",     "image/",     "index/",
    "internal/", "io/",       "iter/",    "log/",     "maps/",     "math/",      "mime/",
    "net/",      "os/",       "path/",    "plugin/",  "reflect/",  "regexp/",    "runtime/",
    "slices/",   "sort/",     "strconv/", "strings/", "sync/",     "syscall/",   "testing/",
    "text/",     "time/",     "unicode/", "unique/",  "vendor/",   "weak/"};

static struct cursor cursor_at(struct span span, uint64_t offset)
{
    struct cursor in = cursor_over(span, false);
    cursor_span(&in, offset);
    return in;
}

static struct span span_from(struct span span, uint64_t offset)
{
    struct cursor in = cursor_at(span, offset);
    return cursor_span(&in, in.left);
}

/* NULL unless a string that is not empty starts there. */
static const char *string_at(struct span strings, uint32_t offset)
{
    struct cursor in = cursor_at(strings, offset ? offset - 1 : 0);
    if (offset && cursor_u8(&in))
        return NULL;
    const char *string = cursor_string(&in, in.left);
    return *string ? string : NULL;
}

static uint64_t pointer_at(const struct go_table *table, uint64_t address)
{
    return table->memory.pointer_at(table->memory.context, address);
}

static uint32_t read_varint(struct cursor *in)
{
    uint32_t value = 0;
    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint32_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return value;
}

/** A table of values by pc: pairs of a change in the value and the code that it then holds for. */
struct value_run {
    struct cursor in;
    uint64_t end;
    uint32_t value;
    bool has_started;
};

static struct value_run runs_of(const struct go_table *table, const struct go_function *function,
                                uint32_t offset)
{
    return (struct value_run){cursor_at(table->values, offset ? offset : UINT64_MAX),
                              function->start, .value = NO_ENTRY};
}

static bool next_run(const struct go_table *table, struct value_run *run)
{
    uint32_t change = read_varint(&run->in);
    if (!change && run->has_started)
        return false;
    uint64_t bytes = (uint64_t)read_varint(&run->in) * table->pc_quantum;
    run->value += change & 1 ? ~(change >> 1) : change >> 1;
    run->end += bytes;
    run->has_started = true;
    return bytes != 0;
}

/* -1 if there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        uint32_t offset, uint64_t address)
{
    for (struct value_run run = runs_of(table, function, offset); next_run(table, &run);) {
        if (address < run.end)
            return (int32_t)run.value;
    }
    return -1;
}

static struct record record_of(const struct go_table *table, const struct go_function *function)
{
    bool has_pointers = table->magic == MAGIC_1_16;
    struct cursor in = cursor_at(table->records, function->offset);
    struct record record = {0};
    cursor_span(&in, has_pointers ? POINTER_BYTES : sizeof(uint32_t)); /* entry */
    record.name = cursor_u32(&in);
    record.argument_bytes = cursor_u32(&in);
    cursor_u32(&in); /* deferreturn */
    record.frame_bytes = cursor_u32(&in);
    record.file = cursor_u32(&in);
    record.line = cursor_u32(&in);
    uint32_t pcdata_count = cursor_u32(&in);
    record.unit = cursor_u32(&in);
    cursor_array(&in, table->magic == MAGIC_1_20, sizeof(uint32_t)); /* startLine */
    cursor_u8(&in);                                                  /* funcID */
    record.flags = cursor_u8(&in);
    cursor_u8(&in);
    uint8_t funcdata_count = cursor_u8(&in);
    struct cursor pcdata = cursor_at(cursor_array(&in, pcdata_count, sizeof(uint32_t)),
                                     PCDATA_INLINE_INDEX * sizeof(uint32_t));
    record.inline_index = cursor_u32(&pcdata);
    uint64_t funcdata = table->records.size - in.left;
    if (has_pointers)
        funcdata += -(table->records_address + funcdata) % POINTER_BYTES;
    if (funcdata_count > FUNCDATA_INLINE_TREE)
        record.inline_tree_at =
            funcdata + FUNCDATA_INLINE_TREE * (has_pointers ? POINTER_BYTES : sizeof(uint32_t));
    return in.overrun ? (struct record){0} : record;
}

static struct span inline_tree_of(const struct go_table *table, const struct record *record)
{
    struct cursor in = cursor_at(table->records, record->inline_tree_at);
    uint32_t offset = cursor_u32(&in);
    uint64_t address =
        offset != NO_ENTRY && table->funcdata_base ? table->funcdata_base + offset : 0;
    if (table->magic == MAGIC_1_16)
        address = pointer_at(table, table->records_address + record->inline_tree_at);
    return record->inline_tree_at && address
               ? table->memory.bytes_at(table->memory.context, address)
               : (struct span){0};
}

static struct inlined_call inlined_call_at(const struct go_table *table,
                                           const struct go_function *function,
                                           const struct record *record, int32_t index)
{
    bool is_short = table->magic == MAGIC_1_20;
    uint64_t entry_bytes = is_short ? 16 : 20, before_name = is_short ? 4 : 12;
    struct cursor in =
        cursor_at(inline_tree_of(table, record), (uint64_t)index * entry_bytes + before_name);
    const char *name = string_at(table->names, cursor_u32(&in));
    uint64_t site = function->start + cursor_u32(&in);
    /* A caller comes before its callees, so that the way out of them has an end. */
    bool is_sound = !in.overrun && site < function->end &&
                    value_at(table, function, record->inline_index, site) < index;
    return (struct inlined_call){is_sound ? name : NULL, site};
}

/* The first index in the function that is one of an inlined call, or -1. */
static int32_t some_inline_index(const struct go_table *table, const struct go_function *function,
                                 const struct record *record)
{
    struct value_run run = runs_of(table, function, record->inline_index);
    while (run.end < function->end && next_run(table, &run)) {
        if ((int32_t)run.value >= 0)
            return (int32_t)run.value;
    }
    return -1;
}

static bool has_sound_inline_trees(const struct go_table *table)
{
    unsigned checked = 0;
    for (size_t i = 0; i < table->functions.count && checked < CALLS_CHECKED; i++) {
        const struct go_function *function = &table->functions.items[i];
        struct record record = record_of(table, function);
        int32_t index = some_inline_index(table, function, &record);
        if (index >= 0 && !inlined_call_at(table, function, &record, index).name)
            return false;
        checked += index >= 0;
    }
    return true;
}

static void find_funcdata(struct go_table *table, uint64_t module)
{
    for (uint64_t word = FIRST_WORD_OF_FUNCDATA; word <= LAST_WORD_OF_FUNCDATA; word++) {
        table->funcdata_base = pointer_at(table, module + word * POINTER_BYTES);
        if (has_sound_inline_trees(table))
            return;
    }
    table->funcdata_base = 0;
}

static unsigned traits_of(const char *name)
{
    static const char package[] = "runtime.";
    /* The variants jump to a body that has no package. */
    if (text_starts_with(name, "runtime.gcWriteBarrier") || strcmp(name, "gcWriteBarrier") == 0)
        return GO_IS_BARRIER;
    for (size_t i = 0; text_starts_with(name, package) && i < COUNT_OF(runtime_functions); i++) {
        if (strcmp(name + strlen(package), runtime_functions[i].name) == 0)
            return runtime_functions[i].traits;
    }
    return 0;
}

/* The next function starts after some padding. C code that Go's linker took in has no sizes, and is
 * left to the symbols and the call-frame information. */
static void add_function(struct go_table *table, struct go_function function)
{
    struct record record = record_of(table, &function);
    struct value_run run = runs_of(table, &function, record.frame_bytes);
    while (run.end < function.end && next_run(table, &run))
        continue;
    function.end = MIN(function.end, run.end);
    function.name = string_at(table->names, record.name);
    uint64_t earliest = table->functions.count ? vec_last(&table->functions)->end : 0;
    if (!function.name || function.start < earliest || function.end <= function.start)
        return;
    function.traits = traits_of(function.name) | (record.flags & FLAG_WRITES_SP ? GO_WRITES_SP : 0);
    function.argument_bytes = record.argument_bytes <= MAX_FRAME_BYTES ? record.argument_bytes : 0;
    table->all_traits |= function.traits;
    vec_push(&table->functions, function);
}

/* The list has a start and a record for each function, and then the end of the last. */
static void read_functions(struct go_table *table, uint64_t count, uint64_t text)
{
    bool has_pointers = table->magic == MAGIC_1_16;
    struct cursor in = cursor_over(table->records, false);
    struct go_function last = {0};
    for (uint64_t i = 0; i <= count && in.left; i++) {
        struct go_function next = {0};
        if (has_pointers) {
            next.start = pointer_at(table, table->records_address + table->records.size - in.left);
            cursor_u64(&in);
            next.offset = cursor_u64(&in);
        } else {
            next.start = text + cursor_u32(&in);
            next.offset = cursor_u32(&in);
        }
        last.end = next.start;
        if (i)
            add_function(table, last);
        last = next;
    }
}

static void find_library_root(struct go_table *table)
{
    VEC_FOR(function, &table->functions) {
        unsigned line = 0;
        const char *path = function->traits & GO_IS_OUTERMOST
                               ? go_table_line(table, function, function->start, &line)
                               : NULL;
        size_t folder = path ? (size_t)(path_base_name(path) - path) : 0;
        size_t package = strlen("runtime/");
        if (folder >= package && text_starts_with(path + folder - package, "runtime/")) {
            table->library_root = path;
            table->root_length = folder - package;
            return;
        }
    }
}

/* A moduledata starts with pointers to the table's header and to its first part. */
static bool read_header(struct go_table *table, uint64_t module, uint64_t *function_count)
{
    uint64_t header = pointer_at(table, module);
    struct span all = table->memory.bytes_at(table->memory.context, header);
    struct cursor in = cursor_over(all, false);
    table->magic = cursor_u32(&in);
    if (table->magic != MAGIC_1_16 && table->magic != MAGIC_1_18 && table->magic != MAGIC_1_20)
        return false;
    cursor_u16(&in);
    table->pc_quantum = cursor_u8(&in);
    uint8_t pointer_bytes = cursor_u8(&in);
    *function_count = cursor_u64(&in);
    cursor_array(&in, table->magic == MAGIC_1_16 ? 1 : 2, POINTER_BYTES); /* nfiles, textStart */
    uint64_t names = cursor_u64(&in);
    table->names = span_from(all, names);
    table->units = span_from(all, cursor_u64(&in));
    table->files = span_from(all, cursor_u64(&in));
    table->values = span_from(all, cursor_u64(&in));
    uint64_t records = cursor_u64(&in);
    table->records = span_from(all, records);
    table->records_address = header + records;
    return !in.overrun && pointer_bytes == POINTER_BYTES &&
           pointer_at(table, module + POINTER_BYTES) == header + names;
}

struct go_table *go_table_find(struct go_memory memory, uint64_t start, uint64_t end)
{
    struct go_table found = {memory, .library_root = "", .calls = TABLE_OF(struct known_call)};
    uint64_t words = MIN(end - start, memory.bytes_at(memory.context, start).size) / POINTER_BYTES;
    for (uint64_t i = 0; i < words; i++) {
        uint64_t module = start + i * POINTER_BYTES, count = 0;
        if (!read_header(&found, module, &count))
            continue;
        read_functions(&found, count, pointer_at(&found, module + WORD_OF_TEXT * POINTER_BYTES));
        if (found.magic != MAGIC_1_16)
            find_funcdata(&found, module);
        find_library_root(&found);
        return duplicate(&found, sizeof found);
    }
    return NULL;
}

void go_table_free(struct go_table *table)
{
    if (!table)
        return;
    vec_clear(&table->functions);
    table_clear(&table->calls);
    arena_clear(&table->arena);
    free(table);
}

const struct go_function *go_table_function(const struct go_table *table, size_t index)
{
    return index < table->functions.count ? &table->functions.items[index] : NULL;
}

const struct go_function *go_table_function_at(const struct go_table *table, uint64_t address)
{
    return table ? vec_range_at(&table->functions, address) : NULL;
}

bool go_table_has_register_abi(const struct go_table *table)
{
    return table->magic != MAGIC_1_16 || table->all_traits & GO_SPILLS_ARGUMENTS;
}

const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, unsigned *line)
{
    struct record record = record_of(table, function);
    int32_t file = value_at(table, function, record.file, address);
    int32_t number = value_at(table, function, record.line, address);
    if (file < 0 || number <= 0)
        return NULL;
    struct cursor in =
        cursor_at(table->units, ((uint64_t)record.unit + (uint64_t)file) * sizeof(uint32_t));
    uint32_t path = cursor_u32(&in);
    *line = (unsigned)number;
    return in.overrun ? NULL : string_at(table->files, path);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_INLINE_DEPTH bounds it */
static const struct dwarfvars_function *call_at(struct go_table *table,
                                                const struct go_function *function,
                                                uint64_t address, unsigned depth)
{
    struct record record = record_of(table, function);
    int32_t index = value_at(table, function, record.inline_index, address);
    struct inlined_call inlined = {0};
    if (index >= 0 && depth < MAX_INLINE_DEPTH)
        inlined = inlined_call_at(table, function, &record, index);
    struct call_key key = {function->start, inlined.name ? index : -1};
    struct known_call *known = table_insert(&table->calls, &key, NULL);
    if (known->call)
        return known->call;
    struct dwarfvars_function *call = known->call =
        ARENA_NEW(&table->arena, struct dwarfvars_function);
    unsigned line = 0;
    call->name = inlined.name ? inlined.name : function->name;
    call->file = go_table_line(table, function, inlined.name ? address : function->start, &line);
    call->entry = function->start;
    if (inlined.name) {
        call->call_file = go_table_line(table, function, inlined.site, &call->call_line);
        call->caller = call_at(table, function, inlined.site, depth + 1);
    }
    return call;
}

const struct dwarfvars_function *go_table_call(struct go_table *table,
                                               const struct go_function *function, uint64_t address)
{
    return call_at(table, function, address, 0);
}

int32_t go_table_frame_bytes(const struct go_table *table, const struct go_function *function,
                             uint64_t address)
{
    int32_t bytes = value_at(table, function, record_of(table, function).frame_bytes, address);
    return bytes <= MAX_FRAME_BYTES ? bytes : -1;
}

static bool is_standard(const struct go_table *table, const char *path)
{
    /* The tools of the distribution are programs like any other. */
    if (table->root_length)
        return strncmp(path, table->library_root, table->root_length) == 0 &&
               !text_starts_with(path + table->root_length, "cmd/");
    for (size_t i = 0; i < COUNT_OF(standard_folders); i++) {
        if (text_starts_with(path, standard_folders[i]))
            return true;
    }
    return false;
}

/* A module that was downloaded has its version in its path, as in "golang.org/x/text@v0.3.7". */
bool go_table_is_library(const struct go_table *table, const char *path)
{
    const char *name = path_base_name(path);
    return is_standard(table, path) || strstr(path, "@v") || strstr(path, "/vendor/") ||
           strcmp(name, "<autogenerated>") == 0 || text_starts_with(name, "_cgo_");
}
