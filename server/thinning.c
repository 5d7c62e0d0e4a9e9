#include "server/thinning.h"

#include "store/curves.h"

#define BATCH_SIZE 100
/* Half of what makes a curve due. Up to this many stay apart, which spares rewriting the rest. */
#define FEW_POINTS 20

static struct thinned_curve thin(const struct stored_curve *stored) {
    struct thinned_curve out = {.stored = stored};
    curve_unpack(stored->recent, &out.recent);
    int64_t stride = curve_stride(&out.recent.points[out.recent.count - 1]);
    curve_thin_by(&out.recent, stride);
    if (out.recent.count <= FEW_POINTS)
        return out;
    curve_clear(&out.recent);
    curve_unpack(stored->kept, &out.kept);
    curve_unpack(stored->recent, &out.kept);
    curve_thin_by(&out.kept, stride);
    return out;
}

bool thinning_step(struct store *store, bool *more, struct error *err) {
    OWNED(records_clear) struct stored_curves due = {0};
    if (!store_due_curves(store, BATCH_SIZE, &due, err))
        return false;
    struct thinned_curve thinned[BATCH_SIZE];
    for (size_t i = 0; i < due.count; i++)
        thinned[i] = thin(&due.items[i]);
    bool is_saved = due.count == 0 || store_save_thinned_curves(store, thinned, due.count, err);
    for (size_t i = 0; i < due.count; i++) {
        curve_clear(&thinned[i].kept);
        curve_clear(&thinned[i].recent);
    }
    *more = is_saved && due.count == BATCH_SIZE;
    return is_saved;
}
