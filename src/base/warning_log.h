/* Keeps the warnings that go to stderr, for output that is read elsewhere. */
#pragma once

#include "base/buffer.h"

/** From now on, each warning of this thread is also a line of `log`. NULL ends that. */
void warnings_copy_to(struct buffer *log);
