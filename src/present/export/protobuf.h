/* Writes the wire format of Protocol Buffers. A message is a buffer of fields, in any order. */
#pragma once

#include "base/buffer.h"

/** A bare number, as an item of a packed list. */
void protobuf_varint(struct buffer *out, uint64_t value);
void protobuf_number(struct buffer *message, unsigned field, uint64_t value);
/** A string, a packed list or an inner message. Leaves `content` empty for the next. */
void protobuf_move_bytes(struct buffer *message, unsigned field, struct buffer *content);
/** Appends the finished message as a gzip file. */
void protobuf_gzip(struct buffer *out, const struct buffer *message);
/** Appends the first few KB of the message in a gzip file, or nothing if it is no such file. */
void protobuf_gunzip_start(struct buffer *out, int fd);
