/* Shortens the names of C, C++, Rust, Go and Fortran. A name does not say which language it is in,
 * so each step goes by its punctuation, and leaves other text as it is. */
#include "present/readable.h"

#include "base/text.h"
#include "base/vec.h"

#include <ctype.h>

#define ELLIPSIS "\u2026"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define HOLDER_MARK " @ "
#define CALLER_MARK " from "
/* Arguments of up to so many bytes, as in (:) and <u8>, are not worth an ellipsis. */
#define SHORT_ARGUMENTS 3
/* Fewer columns than these say nothing of a name's start, of a variable and of a holder. */
#define LEAST_HEAD 4
#define LEAST_BEFORE_OFFSET 6
#define LEAST_HOLDER 24
#define DEEPEST_ARGUMENTS 3

static bool fits(const char *name, size_t columns)
{
    return !name[text_prefix_fitting(name, columns)];
}

/* Empties the text, and returns what it held. */
static char *take_name(struct buffer *text)
{
    char *name = string_copy(buffer_text(text));
    text->size = 0;
    return name;
}

static bool is_line_number(const char *name, const char *end)
{
    const char *digits = end;
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && digits > name && digits[-1] == ':';
}

/* Where "+0x10" or "+0x10..0x38" ends the name, or NULL. */
static const char *offset_in(const char *name)
{
    const char *offset = strrchr(name, '+');
    return offset && text_starts_with(offset, "+0x") && !offset[strspn(offset, "+.xabcdef" DIGITS)]
               ? offset
               : NULL;
}

/* A range of offsets, or an offset after a line number, says less than the name before it. */
static void drop_offsets(struct buffer *text)
{
    const char *name = buffer_text(text), *offset = offset_in(name);
    if (offset && (strstr(offset, "..") || is_line_number(name, offset)))
        text->size = (size_t)(offset - name);
}

/* The brackets in operator<, Rust's <T as Trait>, Go's (*T) and "(address lost)" follow no name,
 * and 0x8(%reg) is an operand. */
static bool opens_arguments(const char *name, const char *at, size_t depth)
{
    if (*at != '<' && *at != '(' && *at != '[')
        return false;
    size_t before = (size_t)(at - name);
    if (depth || !before)
        return depth;
    return !strchr("< :(&.", at[-1]) && at[1] != '%' && at[1] != ',' &&
           !(*at == '<' && before >= 8 && memcmp(at - 8, "operator", 8) == 0);
}

static bool closes_arguments(const char *at, size_t depth)
{
    return depth && (*at == ')' || *at == ']' || (*at == '>' && at[-1] != '-'));
}

/* Replaces what only the linker or the library needs. */
static void respell(struct buffer *text)
{
    static const char *const spellings[][2] = {
        {"::__cxx11::", "::"},
        {"::__1::", "::"},
        {"::__ndk1::", "::"},
        {"(anonymous namespace)::", ""},
        {"[abi:cxx11]", ""},
        {"basic_string<char>::", "basic_string<char>::"}, /* or it would pass for a namespace */
        {"basic_string<char>", "string"},
        {"basic_string_view<char>", "string_view"},
        {"go.shape.", ""}};
    OWNED_MEMORY char *name = take_name(text);
    for (const char *at = name; *at;) {
        size_t i = 0;
        while (i < COUNT_OF(spellings) &&
               (*at != *spellings[i][0] || !text_starts_with(at, spellings[i][0])))
            i++;
        if (i == COUNT_OF(spellings)) {
            buffer_u8(text, (uint8_t)*at++);
        } else {
            buffer_puts(text, spellings[i][1]);
            at += strlen(spellings[i][0]);
        }
    }
}

static bool is_default_argument(const char *argument, const char *end)
{
    static const char *const defaults[] = {"std::allocator<",
                                           "std::char_traits<",
                                           "std::default_delete<",
                                           "std::equal_to<",
                                           "std::hash<",
                                           "std::less<",
                                           "(__gnu_cxx::_Lock_policy)",
                                           "alloc::alloc::Global",
                                           "std::hash::random::RandomState",
                                           "std::collections::hash::map::RandomState"};
    argument += strspn(argument, ", ");
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        if (text_starts_with(argument, defaults[i]))
            return !text_ends_with(defaults[i], "<") ||
                   (end[-1] == '>' && !text_starts_with(argument, "std::less<void>"));
    }
    return false;
}

static void drop_last_spaces(struct buffer *text)
{
    while (text->size && text->bytes[text->size - 1] == ' ')
        text->size--;
}

/* Only those that end a list, as in source code. */
static void drop_default_arguments(struct buffer *text)
{
    OWNED_MEMORY char *name = take_name(text);
    OWNED_VEC VEC(size_t) commas = {0}; /* of the open lists, each of which starts with a 0 */
    for (const char *at = name; *at; at++) {
        if (opens_arguments(name, at, commas.count)) {
            vec_push(&commas, 0);
        } else if (*at == ',' && commas.count) {
            vec_push(&commas, text->size);
        } else if (closes_arguments(at, commas.count)) {
            drop_last_spaces(text);
            for (bool is_last = *at == '>'; *vec_last(&commas); commas.count--) {
                const char *kept = buffer_text(text);
                is_last =
                    is_last && is_default_argument(kept + *vec_last(&commas), kept + text->size);
                text->size = is_last ? *vec_last(&commas) : text->size;
            }
            commas.count--;
        }
        buffer_u8(text, (uint8_t)*at);
    }
}

/* Go's "github.com/user/repo/" before "package.Name", or "package." before "(*Type)". */
static size_t package_length(const char *at)
{
    size_t length = 0, path = 0;
    for (; isalnum((unsigned char)at[length]) || (at[length] && strchr("_.-~/", at[length]));
         length++)
        path = at[length] == '/' ? length + 1 : path;
    if (!islower((unsigned char)*at))
        return 0;
    if (path)
        return memchr(at + path, '.', length - path) ? path : 0;
    return text_starts_with(at + length - 1, ".(*") ? length : 0;
}

/* Namespaces and modules are named in lower case, unlike most classes. A closure or an operator
 * means nothing without the name before it. */
static size_t namespace_length(const char *at)
{
    static const char impl[] = "{impl#";
    size_t length = text_starts_with(at, impl)
                        ? strlen(impl) + strspn(at + strlen(impl), DIGITS "}")
                        : strspn(at, LOWER_CASE DIGITS "_");
    if (!length || !text_starts_with(at + length, "::"))
        return package_length(at);
    const char *next = at + length + 2;
    bool is_needed =
        text_starts_with(next, "operator") || (*next == '{' && !text_starts_with(next, impl));
    return is_needed ? 0 : length + 2;
}

static void drop_inner_namespaces(struct buffer *text)
{
    OWNED_MEMORY char *name = take_name(text);
    for (const char *at = name; *at;) {
        bool starts_name = strchr("<,([] &*", *at);
        buffer_u8(text, (uint8_t)*at++);
        for (size_t length; starts_name && (length = namespace_length(at));)
            at += length;
    }
}

/* From the outermost, and no more than it takes. */
static void drop_own_namespaces(struct buffer *text, size_t columns)
{
    OWNED_MEMORY char *name = take_name(text);
    const char *at = name;
    for (size_t length, width = text_width(name);
         width > columns && (length = namespace_length(at)); at += length)
        width -= length;
    buffer_puts(text, at);
}

/* Rust's <Type as Trait>::method and <impl Trait for Type>::method become Type::method. */
static void drop_trait(struct buffer *text)
{
    if (*buffer_text(text) != '<')
        return;
    OWNED_MEMORY char *name = take_name(text);
    const char *start = name + 1, *end = NULL, *at = start;
    for (size_t depth = 1; *at && depth; at++) {
        if (depth == 1 && !end && text_starts_with(at, " for "))
            start = at + strlen(" for ");
        if (depth == 1 && !end && at >= start && text_starts_with(at, " as "))
            end = at;
        depth += (size_t)opens_arguments(name, at, depth) - closes_arguments(at, depth);
    }
    bool has_trait = *at && (end || start > name + 1);
    if (has_trait)
        buffer_append(text, start, (size_t)((end ? end : at - 1) - start));
    buffer_puts(text, has_trait ? at : name);
}

/* An ellipsis stands for each list that is nested in `limit` others, or for all but its first
 * argument. */
static void collapse_arguments(struct buffer *text, size_t limit, bool keeps_first)
{
    OWNED_MEMORY char *name = take_name(text);
    size_t depth = 0, cut = 0;
    for (const char *at = name; *at; at++) {
        if (closes_arguments(at, depth) && --depth == limit && cut) {
            if (text->size - cut > SHORT_ARGUMENTS) {
                text->size = cut;
                buffer_puts(text, ELLIPSIS);
            }
            cut = 0;
        }
        buffer_u8(text, (uint8_t)*at);
        bool opens = opens_arguments(name, at, depth);
        depth += opens;
        if (depth == limit + 1 && !cut && (keeps_first ? *at == ',' : opens))
            cut = text->size;
    }
}

static void cut_middle(struct buffer *text, const char *name, size_t columns)
{
    size_t head = (columns - 1) * 2 / 5, tail = columns - 1 - head;
    const char *end = name + text_prefix_fitting(name, text_width(name) - tail);
    if (text_width(end) > tail)
        end += text_prefix_fitting(end, 2);
    buffer_append(text, name, text_prefix_fitting(name, head));
    buffer_puts(text, ELLIPSIS);
    buffer_puts(text, end);
}

static size_t separator_length(const char *at)
{
    if (text_starts_with(at, "::") || text_starts_with(at, "->"))
        return 2;
    return *at == '.' || *at == '%' || *at == '/';
}

static size_t identifier_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

/* The separator before the longest tail of whole names that fits, or else the last one; or NULL. */
static const char *start_of_tail(const char *name, size_t columns)
{
    const char *start = NULL;
    for (size_t at = strlen(name); at-- > 1;) {
        size_t length = separator_length(name + at);
        if (!length || !name[at + length])
            continue;
        if (start && !fits(name + at, columns))
            break;
        start = name + at;
    }
    return start;
}

/* The last names of a path or of a scope say most, and then the first, unless it is a library's. */
static void cut_path(struct buffer *text, size_t columns)
{
    OWNED_MEMORY char *name = take_name(text);
    size_t first = *name == '_' ? 0 : MAX(strcspn(name, ":-.%/"), LEAST_HEAD);
    bool is_path = !strchr(name, ' ') && !is_line_number(name, name + strlen(name));
    const char *start = is_path ? start_of_tail(name, columns - 1 - MIN(first, columns / 3)) : NULL;
    const char *tail = start ? start + separator_length(start) : name;
    if (start && first && text_width(start) + 1 + LEAST_HEAD <= columns) {
        size_t head = text_prefix_fitting(name, columns - 1 - text_width(start));
        for (size_t end = head; end >= LEAST_HEAD; end--) {
            if (separator_length(name + end)) {
                head = end;
                break;
            }
        }
        while (head && strchr(":-.%/(<[", name[head - 1]))
            head--;
        buffer_append(text, name, head);
        buffer_puts(text, text_ends_with(buffer_text(text), ELLIPSIS) ? "" : ELLIPSIS);
        buffer_puts(text, start);
    } else if (fits(tail, columns)) {
        buffer_puts(text, text_width(tail) < columns ? ELLIPSIS : "");
        buffer_puts(text, tail);
    } else {
        cut_middle(text, tail, columns);
    }
}

/* A scope in capitals may be a namespace too. It says less than any two names after it. */
static void drop_outer_scopes(struct buffer *text, size_t columns)
{
    OWNED_MEMORY char *name = take_name(text);
    const char *at = name;
    for (size_t width = text_width(name); width > columns;) {
        size_t length = identifier_length(at);
        if (!length || !text_starts_with(at + length, "::"))
            break;
        const char *inner = at + length + 2, *after = inner + identifier_length(inner);
        if (!separator_length(after) && !text_starts_with(after, "<" ELLIPSIS ">::"))
            break;
        width -= length + 2;
        at = inner;
    }
    buffer_puts(text, at);
}

static void drop_tag(struct buffer *text)
{
    static const char *const tags[] = {"struct ", "union ", "enum ", "class "};
    OWNED_MEMORY char *name = take_name(text);
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(tags); i++)
        length = text_starts_with(name, tags[i]) ? strlen(tags[i]) : length;
    buffer_puts(text, name + length);
}

static void drop_defaults(struct buffer *text)
{
    respell(text);
    drop_default_arguments(text);
    respell(text);
}

void readable_strip(struct buffer *text)
{
    drop_offsets(text);
    if (!strpbrk(buffer_text(text), ":/*"))
        return;
    drop_defaults(text);
    drop_inner_namespaces(text);
    drop_own_namespaces(text, 0);
}

static void shorten_name(struct buffer *text, size_t columns)
{
    if (!fits(buffer_text(text), columns))
        drop_defaults(text);
    if (!fits(buffer_text(text), columns))
        drop_tag(text);
    if (!fits(buffer_text(text), columns))
        drop_inner_namespaces(text);
    drop_own_namespaces(text, columns);
    if (!fits(buffer_text(text), columns))
        drop_trait(text);
    for (size_t limit = DEEPEST_ARGUMENTS; limit-- > 0 && !fits(buffer_text(text), columns);) {
        collapse_arguments(text, limit, true);
        if (!fits(buffer_text(text), columns))
            collapse_arguments(text, limit, false);
    }
    drop_outer_scopes(text, columns);
    if (!fits(buffer_text(text), columns))
        cut_path(text, columns);
}

void readable_cut_end(struct buffer *text, size_t columns)
{
    if (!columns || fits(buffer_text(text), columns))
        return;
    text->size = text_prefix_fitting(buffer_text(text), columns - 1);
    drop_last_spaces(text);
    buffer_puts(text, ELLIPSIS);
}

static bool is_in_parentheses(const char *name)
{
    return *name == '(' && strpbrk(name + 1, "()") == name + strlen(name) - 1;
}

/* They hold a type, or words such as "no memory access", which are read from their start. */
static void shorten_in_parentheses(struct buffer *text, size_t columns)
{
    SCOPED(buffer) inside = {0};
    buffer_append(&inside, text->bytes + 1, text->size - 2);
    drop_tag(&inside);
    const char *name = buffer_text(&inside);
    if (name[strspn(name, LOWER_CASE)] == ' ')
        readable_cut_end(&inside, columns - 2);
    else
        shorten_name(&inside, columns - 2);
    text->size = 0;
    buffer_printf(text, "(%s)", buffer_text(&inside));
}

static void shorten_label(struct buffer *text, size_t columns)
{
    if (!fits(buffer_text(text), columns))
        drop_offsets(text);
    if (fits(buffer_text(text), columns))
        return;
    const char *name = buffer_text(text), *site = strstr(name, HOLDER_MARK);
    if (columns > LEAST_HEAD && is_in_parentheses(name)) {
        shorten_in_parentheses(text, columns);
        return;
    }
    /* A holder's allocation site or a variable's offset stays whole, if that leaves a name. A
     * caller outlasts the site, as it is only given to tell namesakes apart. */
    size_t least = site ? MIN(LEAST_HOLDER, MAX((size_t)(site - name), 1)) : LEAST_BEFORE_OFFSET;
    const char *end = site ? site : offset_in(name);
    const char *caller = site ? strstr(site, CALLER_MARK) : NULL;
    if (caller && text_width(site) + least > columns)
        end = caller;
    bool keeps_end = end && text_width(end) + least <= columns;
    OWNED_MEMORY char *kept = string_copy(keeps_end ? end : "");
    if (keeps_end || site)
        text->size = (size_t)((site ? site : end) - name);
    shorten_name(text, columns - text_width(kept));
    buffer_puts(text, kept);
}

void readable_shorten(struct buffer *text, size_t columns)
{
    if (!columns || fits(buffer_text(text), columns))
        return;
    /* A nested member keeps its indent, as far as that leaves room. */
    SCOPED(buffer) label = {0};
    size_t indent = strspn(buffer_text(text), " ");
    buffer_puts(&label, buffer_text(text) + indent);
    text->size = MIN(indent, columns / 2);
    shorten_label(&label, columns - text->size);
    buffer_append(text, label.bytes, label.size);
}
