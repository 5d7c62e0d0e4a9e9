/* Gathers a run's points and notes in memory, thinned, until they are written to the spool. */
#pragma once

#include "base/map.h"
#include "job/curve.h"
#include "keeper/keeper.h"

/* Each is said once. */
enum curve_note {
    NOTE_MALFORMED,
    NOTE_NOT_A_NUMBER,
    NOTE_BAD_NAME,
    NOTE_TOO_MANY,
    NOTE_UNREADABLE,
    NOTE_REPLACED,
    NOTE_FILE_FLOOD,
    NOTE_OUTPUT_FLOOD,
    NOTE_LONG_LINE,
    NOTE_BAD_MATCH,
    NOTE_CUT_NUMBER,
    NOTE_SLOW_PATTERN,
    NOTE_NO_MATCH,
    CURVE_NOTE_COUNT
};

/* Start with {.keeper}. */
struct collector {
    struct keeper *keeper;
    struct series **series;
    size_t series_count;
    struct map by_name;
    bool has_noted[CURVE_NOTE_COUNT];
    struct buffer notes; /* As lines of the spool. */
    bool has_pending;
};

/* `step` is NaN if there is none. */
void collector_add(struct collector *collector, const char *name, double step, double value);
/* To the setup log and with the curves, masked. */
PRINTF_LIKE(3, 4)
void collector_note(struct collector *collector, enum curve_note kind, const char *format, ...);
/* The start of a job's text for a note: masked before it is cut, and safe to print. */
char *collector_excerpt(const struct collector *collector, const char *text);
/* False if the disk takes nothing; it all stays for the next try. */
bool collector_flush(struct collector *collector);
void collector_clear(struct collector *collector);
