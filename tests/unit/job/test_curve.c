#include "scratch.h"

#include <math.h>

#include "job/curve.h"

static void add(struct curve *curve, int64_t number, int64_t attempt, double step, double value) {
    *APPEND(curve->points, curve->count) =
        (struct curve_point){.number = number, .attempt = attempt, .step = step, .value = value};
}

static double noise(int64_t number) {
    return number == 300001 ? NAN : number == 1234 ? 50 : sin((double)number * 12.9898);
}

/* A point a second for a week, thinned every so often, as nodes and the server do. */
static void test_thinning_as_it_grows_keeps_what_thinning_once_would(void **state) {
    (void)state;
    OWNED(curve_clear) struct curve growing = {0}, whole = {0};
    for (int64_t number = 0; number < 7 * DAY / SECOND; number++) {
        add(&growing, number, 1, NAN, noise(number));
        add(&whole, number, 1, NAN, noise(number));
        if (number % 997 != 0)
            continue;
        curve_thin_by(&growing, curve_stride(&growing.points[growing.count - 1]));
        assert_in_range(growing.count, min_i64(number, CURVE_CAPACITY / 2), CURVE_CAPACITY + 3);
    }
    int64_t stride = curve_stride(&whole.points[whole.count - 1]);
    curve_thin_by(&growing, stride);
    curve_thin_by(&whole, stride);
    assert_int_equal(growing.count, whole.count);
    assert_memory_equal(growing.points, whole.points, whole.count * sizeof *whole.points);
    for (size_t i = 1; i < whole.count; i++)
        assert_in_range(whole.points[i].number - whole.points[i - 1].number, 1, 2 * stride);
}

static void test_the_fewest_points_are_the_most_telling(void **state) {
    (void)state;
    static const int64_t in_order[] = {9, 0, 2};
    for (size_t most = 1; most <= 10; most++) {
        OWNED(curve_clear) struct curve curve = {0};
        for (int64_t number = 0; number < 10; number++)
            add(&curve, number, 1, NAN, number == 2 ? INFINITY : noise(number));
        curve_thin_to(&curve, most);
        assert_in_range(curve.count, 1, most);
        for (size_t i = 0; i < most && i < COUNT_OF(in_order); i++) {
            size_t at = 0;
            while (at < curve.count && curve.points[at].number != in_order[i])
                at++;
            assert_true(at < curve.count);
        }
    }
}

static void test_an_attempt_supersedes_all_earlier_ones_from_its_least_step(void **state) {
    (void)state;
    static const struct {
        int64_t attempt;
        double step;
        bool stays;
    } points[] = {{1, 1, true},   {1, 2, false}, {1, NAN, true}, {1, 3, false}, {2, 4, false},
                  {3, NAN, true}, {4, 5, true},  {4, 2, true},   {4, 2, true},  {5, 6, true}};
    OWNED(curve_clear) struct curve curve = {0};
    for (size_t i = 0; i < COUNT_OF(points); i++)
        add(&curve, (int64_t)i, points[i].attempt, points[i].step, 0);
    assert_int_equal(curve_drop_superseded(&curve), 3);
    for (size_t i = 0; i < curve.count; i++)
        assert_true(points[curve.points[i].number].stays);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_thinning_as_it_grows_keeps_what_thinning_once_would),
        cmocka_unit_test(test_the_fewest_points_are_the_most_telling),
        cmocka_unit_test(test_an_attempt_supersedes_all_earlier_ones_from_its_least_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
