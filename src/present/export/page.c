#include "present/export/page.h"

#include "base/text.h"
#include "present/export/page_parts.h"

#include <sys/stat.h>
#include <unistd.h>

/* The build makes them from page.html: what stands before its data, and after. */
extern const unsigned char page_head[], page_tail[];

void page_write(struct output *out, const struct page *page)
{
    buffer_puts(&out->text, (const char *)page_head);
    buffer_u8(&out->text, '{');
    page_append_heading(&out->text, page);
    page_append_objects(&out->text, page);
    page_append_sharing(&out->text, page);
    buffer_printf(&out->text, ",\"quoted_lines\":%zu}", page->source->quoted);
    buffer_puts(&out->text, (const char *)page_tail);
}

/* Every release's page.html starts so. */
static bool is_page(int fd)
{
    char start[1024] = "";
    return read(fd, start, sizeof start - 1) > 0 && text_starts_with(start, "<!DOCTYPE html>") &&
           strstr(start, "<title>memprof</title>") && strstr(start, "default-src 'none'");
}

const struct file_kind page_kind = {"a page that memprof exported", DEFFILEMODE, is_page};
