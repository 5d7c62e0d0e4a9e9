#include "scratch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "protocol/curve_spool.h"

#define POINTS 150000

static void pieces_clear(struct curve_pieces *pieces) {
    for (size_t i = 0; i < pieces->count; i++)
        message_clear(&curve_piece_message, &pieces->items[i]);
    free(pieces->items);
}

/* As a worker whose server takes everything. */
static int64_t send_all(int folder, int *notes) {
    int64_t offset = 0, points = 0;
    for (bool has_more = true; has_more;) {
        OWNED(pieces_clear) struct curve_pieces pieces = {0};
        int64_t before = offset;
        has_more = curve_spool_read(folder, &offset, &pieces);
        curve_spool_discard(".", before, offset);
        for (size_t i = 0; i < pieces.count; i++) {
            points += (int64_t)pieces.items[i].numbers.count;
            *notes += pieces.items[i].note != NULL;
        }
    }
    return points;
}

static void test_what_was_sent_is_freed_and_missed_with_a_note(void **state) {
    (void)state;
    OWNED(curve_clear) struct curve curve = {0};
    for (int64_t number = 0; number < POINTS; number++)
        *APPEND(curve.points, curve.count) =
            (struct curve_point){.number = number, .time = 1798740000000, .value = 0.5};
    OWNED(buffer_clear) struct buffer lines = {0};
    buffer_add_text(&lines, "\n{\"name\":\"cut short by a full disk\",\"numbers\":[1,");
    curve_spool_add_points(&lines, "loss", &curve);
    assert_true(curve_spool_append(".", &lines));

    OWNED(drop_fd) int folder = open(".", O_RDONLY);
    int notes = 0;
    assert_int_equal(send_all(folder, &notes), POINTS);
    assert_int_equal(notes, 0);
    /* Some file systems cannot free part of a file. */
    int64_t again = send_all(folder, &notes);
    assert_in_range(again, POINTS / 8, POINTS);
    assert_int_equal(notes, again < POINTS);
}

static void test_a_backlog_is_merged_but_not_its_repeats(void **state) {
    (void)state;
    static const int64_t numbers[] = {0, 1, 2, 2, 3};
    OWNED(buffer_clear) struct buffer lines = {0};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct curve_point point = {.number = numbers[i], .value = (double)i};
        curve_spool_add_points(&lines, "loss", &(struct curve){&point, 1});
        curve_spool_add_points(&lines, "lr", &(struct curve){&point, 1});
    }
    assert_true(curve_spool_append(".", &lines));

    OWNED(drop_fd) int folder = open(".", O_RDONLY);
    OWNED(pieces_clear) struct curve_pieces pieces = {0};
    assert_false(curve_spool_read(folder, &(int64_t){0}, &pieces));
    assert_int_equal(pieces.count, 4);
    for (size_t i = 0; i < pieces.count; i++) {
        struct error err;
        assert_true(curve_piece_check(&pieces.items[i], &err));
        assert_int_equal(pieces.items[i].numbers.count, i < 2 ? 3 : 2);
    }
    assert_string_equal(pieces.items[3].values.items[1], "4");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_what_was_sent_is_freed_and_missed_with_a_note),
        scratch_test(test_a_backlog_is_merged_but_not_its_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
