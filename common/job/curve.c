#include "job/curve.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "job/fields.h"

void curve_clear(struct curve *curve) {
    free(curve->points);
    *curve = (struct curve){0};
}

/* The points of one stride, and which of them stay. */
struct bucket {
    size_t end, least, greatest, not_finite;
};

static struct bucket bucket_at(const struct curve *curve, size_t start, int64_t stride) {
    const struct curve_point *points = curve->points;
    struct bucket bucket = {start, SIZE_MAX, SIZE_MAX, SIZE_MAX};
    int64_t limit = (points[start].number / stride + 1) * stride;
    for (; bucket.end < curve->count && points[bucket.end].number < limit; bucket.end++) {
        double value = points[bucket.end].value;
        if (!isfinite(value)) {
            bucket.not_finite = bucket.not_finite == SIZE_MAX ? bucket.end : bucket.not_finite;
            continue;
        }
        if (bucket.least == SIZE_MAX || value < points[bucket.least].value)
            bucket.least = bucket.end;
        if (bucket.greatest == SIZE_MAX || value > points[bucket.greatest].value)
            bucket.greatest = bucket.end;
    }
    return bucket;
}

/* Returns how many points stay, and copies them to `out` unless that is NULL. */
static size_t choose(const struct curve *curve, int64_t stride, struct curve_point *out) {
    size_t kept = 0;
    for (size_t i = 0; i < curve->count;) {
        for (struct bucket bucket = bucket_at(curve, i, stride); i < bucket.end; i++) {
            bool stays = i == 0 || i == curve->count - 1 || i == bucket.least ||
                         i == bucket.greatest || i == bucket.not_finite;
            if (stays && out)
                out[kept] = curve->points[i];
            kept += stays;
        }
    }
    return kept;
}

void curve_thin_by(struct curve *curve, int64_t stride) {
    curve->count = choose(curve, stride, curve->points);
}

int64_t curve_stride(const struct curve_point *last) {
    int64_t stride = 1;
    while (last->number >= CURVE_CAPACITY && last->number / stride >= CURVE_CAPACITY / 2)
        stride *= 2;
    return stride;
}

/* Of a few points that one stride has left: a finite one goes before one that is not, and the
 * first and the last after those. */
static void drop_least_telling(struct curve *curve) {
    size_t victim = curve->count > 2 ? 1 : 0;
    if (curve->count > 3 && !isfinite(curve->points[victim].value))
        victim++;
    memmove(&curve->points[victim], &curve->points[victim + 1],
            (--curve->count - victim) * sizeof *curve->points);
}

void curve_thin_to(struct curve *curve, size_t most) {
    if (curve->count <= most)
        return;
    int64_t stride = 2, last = curve->points[curve->count - 1].number;
    while (stride <= last && choose(curve, stride, NULL) > most)
        stride *= 2;
    curve_thin_by(curve, stride);
    while (curve->count > most)
        drop_least_telling(curve);
}

size_t curve_drop_superseded(struct curve *curve) {
    /* The least step of all later attempts, and likewise with this one. */
    double later = INFINITY, least = INFINITY;
    int64_t attempt = 0;
    size_t start = curve->count;
    for (size_t i = curve->count; i-- > 0;) {
        struct curve_point point = curve->points[i];
        if (point.attempt != attempt)
            later = least;
        attempt = point.attempt;
        least = fmin(least, point.step);
        if (isnan(point.step) || point.step < later)
            curve->points[--start] = point;
    }
    curve->count -= start;
    if (start)
        memmove(curve->points, curve->points + start, curve->count * sizeof *curve->points);
    return start;
}

void curve_keep_attempt(struct curve *curve, int64_t attempt) {
    size_t kept = 0;
    for (size_t i = 0; i < curve->count; i++)
        if (curve->points[i].attempt == attempt)
            curve->points[kept++] = curve->points[i];
    curve->count = kept;
}

struct short_text format_curve_value(double value) {
    if (isnan(value))
        return (struct short_text){"NaN"};
    if (isinf(value))
        return value > 0 ? (struct short_text){"Infinity"} : (struct short_text){"-Infinity"};
    struct short_text out;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, value);
        if (strtod(out.text, NULL) == value)
            break;
    }
    return out;
}

bool parse_curve_value(const char *text, double *out) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX("))
        return false;
    *out = value;
    return true;
}

const char *series_name_problem(const char *name) {
    if (!text_is_label(name, MAX_SERIES_NAME))
        return "must have 1 to 128 bytes, and no control characters";
    if (text_starts_with(name, SYSTEM_SERIES))
        return "begins with " SYSTEM_SERIES ", which is kept for what jobsubmit measures";
    return NULL;
}
