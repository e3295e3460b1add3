/* Values as people read them: rounded, with units, and safe to print on a terminal. */
#pragma once

#include "analyze/cell.h"
#include "sample/evsel.h"

/** Appends nothing for null. True if all is ASCII, so that each byte is a column. */
bool readable_append(struct buffer *out, enum cell_format format, struct cell cell);
/** The format for a cost in this unit. */
enum cell_format readable_cost_format(enum cost_unit unit);

/** Short text by value, for use in a sentence. */
struct phrase {
    char text[48];
};
/** 5,602 */
struct phrase phrase_count(uint64_t count);
/** 5.60 s, 1.20 M cycles, 781 events */
struct phrase phrase_cost(uint64_t cost, enum cost_unit unit);
/** A number as its column would show it: 288 MB, 1.5 ns */
struct phrase phrase_cell(enum cell_format format, struct cell cell);
/** 30.1%, of a whole that may be 0 */
struct phrase phrase_share(uint64_t part, uint64_t whole);

/** Leaves out what a name can most easily do without: a range of offsets, default template
 *  arguments and namespaces. */
void readable_strip(struct buffer *text);
/** Makes printable text fit the columns, in time linear in its length. Those parts go first, then
 *  arguments from the innermost, then the middle of a path, and last the middle of its last name.
 */
void readable_shorten(struct buffer *text, size_t columns);
/** Makes printable text fit the columns by cutting its end, as suits a sentence or a line of code.
 */
void readable_cut_end(struct buffer *text, size_t columns);
