/* Prints the notes of recordings: what they lack, and why. */
#pragma once

#include "analyze/overview.h"
#include "present/output.h"
#include "present/sheet.h"

/** Lines that start with #. Where there are several recordings, each says whose it is. */
void notes_write_text(struct output *out, const struct recording_notes *notes,
                      size_t recording_count);
/** A row for each note, which borrows from them. */
struct sheet notes_sheet(const struct recording_notes *notes);
