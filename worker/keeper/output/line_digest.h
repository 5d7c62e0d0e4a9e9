/* What a line of output says, without its times, counters of time, rates and drawing. Pure. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct line_digest {
    uint64_t content; /* Of its words and other numbers. */
    uint64_t wording; /* Of its words alone, which the lines of one print statement share. */
};

/* Removes escape sequences and outer spaces in place, and ends the line with a NUL, for which it
 * must have room. Returns its new size. */
size_t line_clean(char *line, size_t size);
/* Likewise, but every space stays. A NUL becomes one. */
size_t line_strip_escapes(char *line, size_t size);
/* `unix_time` is the present, in seconds. */
struct line_digest line_digest(const char *line, int64_t unix_time);
