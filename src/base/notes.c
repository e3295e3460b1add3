#include "base/notes.h"

#include "base/buffer.h"
#include "base/error.h"

#include <string.h>

void notes_clear(struct notes *notes)
{
    VEC_FOR(note, &notes->all)
        free(*note);
    vec_clear(&notes->all);
}

bool notes_add(struct notes *notes, const char *text)
{
    bool is_new = true;
    pthread_mutex_lock(&notes->lock);
    VEC_FOR(note, &notes->all)
        is_new &= strcmp(*note, text) != 0;
    if (is_new)
        vec_push(&notes->all, string_copy(text));
    pthread_mutex_unlock(&notes->lock);
    return is_new;
}

void notes_warn(struct notes *notes, const char *format, ...)
{
    SCOPED(buffer) text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    if (notes_add(notes, buffer_text(&text)))
        warning("%s", buffer_text(&text));
}
