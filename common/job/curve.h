/* A curve is the points of one named series of a job. Nodes, storage and replies all thin it by the
 * functions here. Pure. */
#pragma once

#include "base/units.h"

#define SYSTEM_SERIES "system/"
/* jobsubmit.report puts the series of all but a node's first process under this. */
#define LOCAL_RANK_SERIES "local-rank-"
/* As a key of a reported line, or as the name of a pattern. */
#define STEP_KEY "step"

enum {
    MAX_SERIES_NAME = 128,
    MAX_SERIES = 200,      /* Of one rank, without those under SYSTEM_SERIES. */
    CURVE_CAPACITY = 2000, /* A curve is whole up to so many points. */
};

struct curve_point {
    /* It grows along the curve, and has gaps after thinning: the count of earlier points, or for a
     * system series the seconds that the job has run. */
    int64_t number;
    int64_t time, attempt;
    double step; /* NaN if none was given. */
    double value;
};

struct curve {
    struct curve_point *points;
    size_t count;
};

void curve_clear(struct curve *curve);

/* Of each `stride` numbers, keeps the least value, the greatest, and the first that is not finite;
 * and of the whole, the first and last point. Thinning by a stride and then by a multiple of it
 * keeps the same as thinning by that multiple alone. */
void curve_thin_by(struct curve *curve, int64_t stride);
/* The stride that keeps about CURVE_CAPACITY points of all that have been up to this one. */
int64_t curve_stride(const struct curve_point *last);
/* By the least stride that leaves at most `most` points. The last always stays. */
void curve_thin_to(struct curve *curve, size_t most);

/* Removes the points whose step a later attempt has gone back to, or beyond. Returns how many. */
size_t curve_drop_superseded(struct curve *curve);
void curve_keep_attempt(struct curve *curve, int64_t attempt);

/* The shortest text that reads back the same; "NaN", "Infinity" or "-Infinity" if not finite. */
struct short_text format_curve_value(double value);
/* A decimal number, or nan, inf or infinity in any letter case, and nothing else. */
bool parse_curve_value(const char *text, double *out);
/* NULL if a job may give a series this name; else the rest of a sentence that begins with it. */
const char *series_name_problem(const char *name);
