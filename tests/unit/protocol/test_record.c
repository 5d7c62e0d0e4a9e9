#include "scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "protocol/launch.h"
#include "protocol/record.h"

static int open_record(void) {
    return open(RECORD_NAME, O_RDWR | O_CREAT | O_APPEND, 0600);
}

static char *read_on(int record, int64_t *offset) {
    OWNED(drop_json) json_t *entries = record_read(record, offset);
    return json_to_text(entries);
}

static void test_a_line_that_was_cut_short_spoils_no_other(void **state) {
    (void)state;
    OWNED(drop_fd) int record = open_record();
    OWNED(drop_json) json_t *entry = json_pack("{s:i}", "keeper", 7);
    int64_t offset = 0;
    assert_true(record_append(record, entry));
    assert_true(write_all(record, "\n{\"end\":", 8));
    assert_owned_equal(read_on(record, &offset), "[{\"keeper\":7}]");
    assert_owned_equal(read_on(record, &offset), "[]");
    assert_true(record_append(record, entry));
    assert_owned_equal(read_on(record, &offset), "[{\"keeper\":7}]");
}

static void test_the_lock_is_held_while_a_launch_is_on_its_way(void **state) {
    (void)state;
    int ends[2], record = open_record();
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    assert_int_equal(flock(record, LOCK_EX), 0);
    OWNED(drop_json) json_t *plan = json_object();
    struct error err;
    assert_ok(launch_send(ends[0], record, plan, &err));
    close(record);
    close(ends[0]);

    OWNED(drop_fd) int observer = open_record();
    assert_true(record_is_locked(observer));
    struct launch launch;
    assert_true(launch_receive(ends[1], &launch));
    close(launch.plan);
    assert_true(record_is_locked(observer));
    close(launch.record);
    assert_false(record_is_locked(observer));
    assert_false(launch_receive(ends[1], &launch));
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_a_line_that_was_cut_short_spoils_no_other),
        scratch_test(test_the_lock_is_held_while_a_launch_is_on_its_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
