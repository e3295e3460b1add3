#include "binary/compressed.h"

#include "base/buffer.h"
#include "base/text.h"
#include "binary/kept_sections.h"

#include <lzma.h>
#include <zstd.h>

/* A block of zstd takes at least 4 bytes. */
#define MAX_ZSTD_RATIO (ZSTD_BLOCKSIZE_MAX / 4)
#define MAX_MINI_DEBUG_INFO_BYTES (UINT64_C(1) << 30)
#define XZ_STEP_BYTES (64 << 10)

static bool is_zstd(Elf_Scn *section, GElf_Chdr *compression)
{
    return gelf_getchdr(section, compression) && compression->ch_type == COMPRESS_ZSTD;
}

bool has_zstd_sections(const struct elf_file *file)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, &header));) {
        if (is_zstd(at, &compression))
            return true;
    }
    return false;
}

static bool expand_zstd(struct elf_file *file, Elf_Scn *section)
{
    GElf_Chdr compression;
    Elf_Data *data = is_zstd(section, &compression) ? elf_getdata(section, NULL) : NULL;
    if (!data || compression.ch_size / MAX_ZSTD_RATIO > data->d_size)
        return false;
    /* libelf can from elfutils 0.189, if it was built with zstd. */
    if (elf_compress(section, 0, 0) >= 0)
        return true;
    size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    OWNED_MEMORY void *bytes = malloc(MAX(compression.ch_size, 1));
    if (!bytes)
        return false;
    size_t size = ZSTD_decompress(bytes, compression.ch_size, (char *)data->d_buf + skipped,
                                  data->d_size - skipped);
    return size == compression.ch_size &&
           elf_file_replace_section(file, section,
                                    (struct expanded_section){TAKE(bytes), .size = size});
}

/* libdw would go on without the section, and say nothing. It is left to expand those that zlib
 * compressed, since it passes over the ones that it has no use for. */
static struct error *expand_sections(struct elf_file *file)
{
    GElf_Shdr header;
    GElf_Chdr compression;
    for (Elf_Scn *at = NULL; (at = elf_file_next_section(file, at, &header));) {
        const char *name = elf_file_section_name(file, &header);
        if (!text_starts_with(name, ".debug_") || !gelf_getchdr(at, &compression) ||
            compression.ch_type == ELFCOMPRESS_ZLIB)
            continue;
        if (!expand_zstd(file, at))
            return error_new("%s is damaged, or compressed with neither zlib nor zstd", name);
    }
    return NULL;
}

struct error *dwarf_open(struct elf_file *file, const struct store *store, Dwarf **out)
{
    kept_sections_attach(file, store);
    TRY(expand_sections(file));
    *out = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    GElf_Shdr header;
    if (elf_file_section(file, ".debug_info", &header) && header.sh_flags & SHF_COMPRESSED)
        return error_new(".debug_info is damaged");
    return *out ? NULL : error_new("%s", dwarf_errmsg(-1));
}

static bool expand_xz(const Elf_Data *data, struct buffer *out)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret status = lzma_stream_decoder(&stream, MAX_MINI_DEBUG_INFO_BYTES, 0);
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;
    while (status == LZMA_OK && out->size < MAX_MINI_DEBUG_INFO_BYTES) {
        stream.next_out = buffer_room(out, XZ_STEP_BYTES);
        stream.avail_out = XZ_STEP_BYTES;
        status = lzma_code(&stream, LZMA_FINISH);
        out->size = stream.total_out;
    }
    lzma_end(&stream);
    return status == LZMA_STREAM_END;
}

struct elf_file *mini_debug_info_open(const struct elf_file *file, const char *path)
{
    GElf_Shdr header;
    Elf_Scn *section = elf_file_section(file, ".gnu_debugdata", &header);
    if (!section)
        return NULL;
    const Elf_Data *data = elf_getdata(section, NULL);
    SCOPED(buffer) contents = {0};
    struct elf_file *mini = data && expand_xz(data, &contents)
                                ? elf_file_from_bytes((struct span){contents.bytes, contents.size})
                                : NULL;
    if (!mini)
        warning("the .gnu_debugdata of %s is damaged, so its symbols have no names", path);
    return mini;
}
