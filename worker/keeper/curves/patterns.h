/* Finds points in lines of output, by the spec's `metrics`. */
#pragma once

#include "keeper/curves/collector.h"
#include "keeper/curves/line_queue.h"

struct patterns {
    struct named_pattern *items; /* The one for the step is first. */
    size_t count;
    double step; /* The latest that it has found, or NaN. */
};

struct patterns patterns_compile(struct collector *collector, const json_t *metrics);
void patterns_match(struct patterns *patterns, struct collector *collector,
                    const struct queued_line *line);
/* After the last line. */
void patterns_note_unmatched(const struct patterns *patterns, struct collector *collector);
void patterns_clear(struct patterns *patterns);
