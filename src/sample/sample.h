/* The sample: the one type that flows from the kernel or a file through to the report. */
#pragma once

#include "base/cursor.h"
#include "base/memory.h"

#include <stddef.h>

#define MAX_REGISTERS 33
#define NO_CPU UINT32_MAX
#define NO_TASK UINT32_MAX
#define CACHE_LINE_OF(address) ((address) & ~(uint64_t)(CACHE_LINE_BYTES - 1))

/** When the registers were read, relative to the instruction that made the access. */
enum register_state {
    REGISTERS_UNRELATED, /* some time later: they say nothing about the access */
    REGISTERS_BEFORE,
    REGISTERS_AFTER,
};

/** Registers in perf's numbering for the architecture. */
struct registers {
    uint64_t valid; /* a bit for each value that is known */
    enum register_state state;
    bool is_32_bit;
    uint64_t values[MAX_REGISTERS];
};

/* The numbers of these three enums are part of the recording format. */

enum access_status {
    ACCESS_UNEXAMINED = 0, /* the sample does not say, and nothing has looked */
    ACCESS_NONE = 1,
    ACCESS_MADE = 2, /* `method` says whether its address is known */
    ACCESS_CODE_UNAVAILABLE = 3,
    ACCESS_BINARY_MISSING = 4,
};

enum access_op {
    OP_UNKNOWN = 0,
    OP_LOAD = 1,
    OP_STORE = 2,
    OP_MODIFY = OP_LOAD | OP_STORE,
};

enum address_method {
    ADDRESS_UNKNOWN = 0,
    ADDRESS_EXACT = 1,    /* from the hardware or the kernel */
    ADDRESS_COMPUTED = 2, /* follows from the registers and the code */
    ADDRESS_INFERRED = 3, /* the likeliest of several, or the next one in a pointer chase */
};

/** An instruction may overwrite its own index register, as one that loads `i = a[i]` does. The
 * index is then lost, and the address is known only as start + displacement + n * stride. */
struct indexed_place {
    uint64_t start; /* the array's base */
    int64_t displacement;
    uint64_t stride;
};

/** A place in thread-local storage. */
struct tls_place {
    uint64_t module; /* an address in the image that owns the block; 0 if that is not known */
    uint64_t offset; /* into the block */
    bool is_exact;   /* if not, an index was lost and `offset` is where indexing starts */
};

/** The memory access that a sample is charged to. */
struct access {
    enum access_status status;
    enum access_op op;
    enum address_method method; /* ADDRESS_UNKNOWN where `address` is not valid */
    uint16_t width;             /* bytes; 0 if not known */
    bool has_base_only, is_tls;
    bool is_in_frame;        /* addressed from the stack or frame pointer */
    bool is_failed_exchange; /* as registers showed that the recording does not hold */
    uint64_t address;
    struct indexed_place base;
    struct tls_place tls;
};

enum cpu_mode {
    MODE_UNKNOWN,
    MODE_USER,
    MODE_KERNEL,
    MODE_GUEST, /* addresses of a virtual machine or hypervisor, which no mapping describes */
};

/** One real frame of a user call stack. Whatever is not known is 0. */
struct frame {
    uint64_t pc;         /* where it stands: a return address, unless `is_interrupted` */
    uint64_t sp, cfa;    /* it holds the addresses from sp up to its canonical frame address */
    uint64_t fp;         /* the frame pointer register, whatever it holds */
    bool is_interrupted; /* the innermost frame, or one that a signal stopped */
};

/* These numbers are part of the recording format. */
enum stack_status {
    STACK_ABSENT = 0,
    STACK_COMPLETE = 1,
    STACK_TRUNCATED = 2,
    STACK_UNRELIABLE = 3,
};

/** Innermost first; frame 0 is that of the sample's registers. It is there, with its CFA, even
 *  where no stack was sampled, and the outermost frame's CFA may lie beyond the stack dump. */
struct call_stack {
    const struct frame *frames;
    uint32_t count;
    enum stack_status status;
    struct span packed; /* as a recording has the frames; the completer unpacks them */
};

/** A word of the innermost frame, laid out as in a recording. */
struct __attribute__((packed)) frame_word {
    uint32_t offset; /* from the stack pointer */
    uint64_t value;
};

/** A call that has not returned yet, laid out as in a branch stack. */
struct lbr_entry {
    uint64_t from, to; /* the call instruction itself, and the callee's entry */
    uint64_t flags;
};

/** The allocation that held a sample's address, or its base, at the sample's moment. */
struct heap_block {
    uint64_t id; /* unique in its recording; 0 if the sample has no block */
    uint64_t start, size;
    bool is_mapping;         /* from mmap, not from an allocator */
    const uint64_t *callers; /* return addresses, from the allocator's caller outward */
    uint32_t caller_count;   /* a caller is 0 if its code was unloaded and replaced since */
    struct span packed;      /* as a recording has the callers; the completer unpacks them */
};

/** Spans and arrays are borrowed, and last as long as the record. */
struct sample {
    const struct evsel *evsel;
    uint64_t time;
    uint32_t pid, tid, cpu;
    enum cpu_mode mode;
    uint64_t ip;      /* once complete, the accessing instruction; `registers` has its own pc */
    bool is_ip_exact; /* the kernel vouches that `ip` is the sampled instruction */
    uint64_t branch_target; /* where a trace shows a branch at `ip` to have gone; else 0 */
    uint64_t period;
    uint64_t weight; /* as in perf: the low 32 bits are the latency */
    uint64_t data_source;
    uint64_t physical_address; /* 0 if not known */
    uint64_t data_page_size;   /* likewise */
    uint64_t cgroup;           /* its id; likewise */
    bool is_complete;          /* recovery has run, or has nothing to add */
    struct access access;
    struct call_stack calls;
    struct heap_block block;
    const struct estimate *estimate; /* when reading; NULL if the recording has none for it */
    struct span counts;              /* PERF_SAMPLE_READ, in the recording's byte order */
    struct span callchain;           /* the kernel's, as 64-bit words */
    struct span lbr_calls;           /* an LBR call stack, in such words: struct lbr_entry */
    struct span trace;               /* a tracepoint's record, in the recording's byte order */
    struct span stack;               /* user memory from the stack pointer up */
    struct span frame_words;         /* what scrubbing has left of that: struct frame_word */
    struct registers registers;      /* last: sample_reset() does not clear its values */
};

/** Empties the sample and gives it its evsel. */
static inline void sample_reset(struct sample *sample, const struct evsel *evsel)
{
    /* For memset, gcc would use `rep stos`, whose start costs as much as decoding a sample. */
    explicit_bzero(sample, offsetof(struct sample, registers.values));
    sample->evsel = evsel;
}

static inline bool registers_have(const struct registers *registers, unsigned number)
{
    return number < MAX_REGISTERS && registers->valid >> number & 1;
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->valid |= UINT64_C(1) << number;
    registers->values[number] = value;
}
