/* Any text through the parser alone, which is far faster than looking up the names in it. */
#include "base/buffer.h"
#include "fuzz.h"
#include "record/events/syntax.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(buffer) given = {0};
    buffer_append(&given, bytes, size);
    OWNED_MEMORY char *text = string_copy(buffer_text(&given));
    SCOPED(event_specs) specs = {0};
    OWNED(error) *error = event_specs_parse(text, &specs);
    if (error)
        return 0;
    VEC_FOR(spec, &specs.all) {
        if (strncmp(text + spec->position, spec->name, strlen(spec->name)) != 0 ||
            !strstr(text, spec->label))
            abort();
    }
    return 0;
}
