/* How curves leave a node. The keeper and the worker append pieces to the spool, a file in the
 * run's folder, and the worker's reports carry them on. The server ignores a point whose number it
 * has passed, so sending a piece twice does no harm. */
#pragma once

#include "job/curve.h"
#include "protocol/message.h"

#define CURVE_SPOOL_NAME "curves.spool"

/* Points of one series, or else a note. */
struct curve_piece {
    const char *name; /* Of the series; or the kind of the note, of which a job keeps one. */
    struct integers numbers, times;
    struct strings steps, values; /* As format_curve_value() writes them. */
    const char *note;             /* A sentence on what the curves lack. */
};

struct curve_pieces {
    struct curve_piece *items;
    size_t count;
};

extern const struct message_type curve_piece_message;

/* Of one that has come over the network. It also writes each number in our own way. */
bool curve_piece_check(struct curve_piece *piece, struct error *err);

/* These add lines for curve_spool_append(). */
void curve_spool_add_points(struct buffer *lines, const char *name, const struct curve *curve);
void curve_spool_add_note(struct buffer *lines, const char *kind, const char *note);
/* After a failure, the same lines may be appended again. */
bool curve_spool_append(const char *folder, const struct buffer *lines);
/* Adds the next pieces from *offset on, and moves it past them. Returns whether there are more. */
bool curve_spool_read(int folder, int64_t *offset, struct curve_pieces *out);
/* Frees the room of older pieces, now that the server has moved from `before` to `offset`. */
void curve_spool_discard(const char *folder, int64_t before, int64_t offset);
