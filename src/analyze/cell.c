#include "analyze/cell.h"

#include "base/clock.h"

#include <inttypes.h>

const char cell_number_mark[] = "";
const char cell_ns_mark[] = "ns", cell_bucket_mark[] = "bucket";

struct latency_bucket latency_bucket_of(double ns)
{
    /* Whole picoseconds keep the bounds exact. */
    double from_ps = 1, below_ps = 2;
    for (unsigned step = 1; ns >= below_ps / PS_PER_NS; step++) {
        from_ps = below_ps;
        below_ps *= step % 3 == 1 ? 2.5 : 2;
    }
    return (struct latency_bucket){from_ps / PS_PER_NS, below_ps / PS_PER_NS};
}

bool cell_format_is_string(enum cell_format format)
{
    return format == FORMAT_TEXT || format == FORMAT_ADDRESS || format == FORMAT_PLACE;
}

static void append_place(struct buffer *out, struct cell cell)
{
    if (cell.text != cell_number_mark) {
        buffer_puts(out, cell.text);
        if (cell.number == NO_PLACE_OFFSET)
            return;
        buffer_u8(out, '+');
    }
    buffer_hex(out, cell.number);
}

void cell_append_exact(struct buffer *out, enum cell_format format, struct cell cell)
{
    if (!cell.text)
        return;
    switch (cell_is_ns(cell) ? FORMAT_REAL : format) {
    case FORMAT_TEXT:
    case FORMAT_JSON:
    case FORMAT_FIGURE:
        buffer_puts(out, cell.text);
        break;
    case FORMAT_SIGNED:
        buffer_printf(out, "%" PRId64, (int64_t)cell.number);
        break;
    case FORMAT_FLAG:
        buffer_puts(out, cell.number ? "true" : "false");
        break;
    case FORMAT_ADDRESS:
        buffer_hex(out, cell.number);
        break;
    case FORMAT_PLACE:
        append_place(out, cell);
        break;
    case FORMAT_REAL:
    case FORMAT_SHARE:
        buffer_printf(out, "%.15g", cell.real);
        break;
    default:
        buffer_decimal(out, cell.number);
    }
}
