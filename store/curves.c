#include "store/curves.h"

#include <endian.h>

#include "store/query.h"

/* As packed_point() writes it, in network byte order. */
struct __attribute__((packed)) packed_point {
    uint64_t number, time;
    uint32_t attempt;
    uint64_t step, value;
};

union double_bits {
    double number;
    uint64_t bits;
};

static const struct columns curve_columns = {
    COLUMNS(stored_curve, COLUMN(stored_curve, job), COLUMN(stored_curve, rank),
            COLUMN(stored_curve, thinnings), COLUMN(stored_curve, name), COLUMN(stored_curve, kept),
            COLUMN(stored_curve, recent))};
static const struct columns facts_columns = {
    COLUMNS(curve_facts, COLUMN(curve_facts, rank_count), COLUMN(curve_facts, ranks),
            COLUMN(curve_facts, notes), COLUMN(curve_facts, uncollected))};

void curve_unpack(struct bytes packed, struct curve *out) {
    struct packed_point point;
    for (size_t at = 0; at + sizeof point <= packed.size; at += sizeof point) {
        memcpy(&point, packed.data + at, sizeof point);
        *APPEND(out->points, out->count) =
            (struct curve_point){.number = (int64_t)be64toh(point.number),
                                 .time = (int64_t)be64toh(point.time),
                                 .attempt = be32toh(point.attempt),
                                 .step = (union double_bits){.bits = be64toh(point.step)}.number,
                                 .value = (union double_bits){.bits = be64toh(point.value)}.number};
    }
}

static void pack(const struct curve *curve, struct buffer *out) {
    for (size_t i = 0; i < curve->count; i++) {
        const struct curve_point *point = &curve->points[i];
        struct packed_point packed = {htobe64((uint64_t)point->number),
                                      htobe64((uint64_t)point->time),
                                      htobe32((uint32_t)point->attempt),
                                      htobe64((union double_bits){.number = point->step}.bits),
                                      htobe64((union double_bits){.number = point->value}.bits)};
        buffer_add(out, &packed, sizeof packed);
    }
}

bool store_read_curves(struct store *store, int64_t job, int64_t rank, const char *wanted,
                       struct stored_curves *out, struct error *err) {
    return query_all(store, SQL(read_curves, INTEGER(job), INTEGER(rank), TEXT(wanted)),
                     &curve_columns, out, err);
}

bool store_read_curve_facts(struct store *store, int64_t job, int64_t rank, int64_t attempt,
                            struct curve_facts_list *out, struct error *err) {
    return query_all(store, SQL(read_curve_facts, INTEGER(job), INTEGER(rank), INTEGER(attempt)),
                     &facts_columns, out, err);
}

bool store_due_curves(struct store *store, int64_t limit, struct stored_curves *out,
                      struct error *err) {
    return query_all(store, SQL(due_curves, INTEGER(limit)), &curve_columns, out, err);
}

static void add_part(struct buffer *json, const char *at_key, const char *size_key,
                     const struct curve *curve, struct buffer *points) {
    size_t at = points->size;
    pack(curve, points);
    member_add_integer(json, at_key, (int64_t)at);
    member_add_integer(json, size_key, (int64_t)(points->size - at));
}

bool store_save_thinned_curves(struct store *store, const struct thinned_curve *curves,
                               size_t count, struct error *err) {
    OWNED(buffer_clear) struct buffer json = {0}, points = {0};
    buffer_add_byte(&json, '[');
    for (size_t i = 0; i < count; i++) {
        const struct stored_curve *stored = curves[i].stored;
        buffer_add_text(&json, i ? ",{\"job\":" : "{\"job\":");
        buffer_add_integer(&json, stored->job);
        member_add_integer(&json, "rank", stored->rank);
        member_add_text(&json, "name", stored->name);
        member_add_integer(&json, "thinnings", stored->thinnings);
        member_add_integer(&json, "replaced", (int64_t)stored->recent.size);
        add_part(&json, "kept_at", "kept_size", &curves[i].kept, &points);
        add_part(&json, "recent_at", "recent_size", &curves[i].recent, &points);
        buffer_add_byte(&json, '}');
    }
    buffer_add_byte(&json, ']');
    return query_run(
        store, SQL(save_thinned_curves, TEXT(json.data), BYTES(buffer_text(&points), points.size)),
        err);
}
