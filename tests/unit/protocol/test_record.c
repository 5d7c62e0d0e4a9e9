#include "scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "protocol/launch.h"
#include "protocol/record.h"

static int open_record(void) {
    return open(RECORD_NAME, O_RDWR | O_CREAT | O_APPEND, 0600);
}

/* The pids in the entries that follow. */
static char *read_on(int record, int64_t *offset) {
    OWNED(record_entries_clear) struct record_entries entries = record_read(record, offset);
    struct buffer pids = {0};
    for (size_t i = 0; i < entries.count; i++)
        buffer_printf(&pids, "%d;", (int)entries.items[i].keeper);
    return buffer_take(&pids);
}

static void test_a_line_that_was_cut_short_spoils_no_other(void **state) {
    (void)state;
    OWNED(drop_fd) int record = open_record();
    const struct record_entry *entry = &(struct record_entry){.keeper = 7};
    int64_t offset = 0;
    assert_true(record_append(record, entry));
    assert_true(write_all(record, "\n{\"end\":", 8));
    assert_owned_equal(read_on(record, &offset), "7;");
    assert_owned_equal(read_on(record, &offset), "");
    assert_true(record_append(record, entry));
    assert_owned_equal(read_on(record, &offset), "7;");
}

static void test_the_first_releases_entries_are_read(void **state) {
    (void)state;
    const char *lines =
        "{\"start\":{\"run\":17,\"revision\":0,\"boot_id\":\"b\",\"names\":{},\"cpus\":0.5,"
        "\"memory\":9,"
        "\"memory_limit\":0,\"gpus\":[1],\"temporary\":\"/t\",\"cgroup\":null,\"results\":\"/r\","
        "\"account\":{\"name\":\"ada\",\"uid\":5,\"gid\":6,\"groups\":[6,7]}}}\n"
        "{\"running\":true,\"cgroup\":true,\"setup_cpu_seconds\":1.5}\n"
        "{\"isolated\":false}\n"
        "{\"run\":17,\"revision\":2,\"stop\":false,\"time_limit\":60,\"barrier\":null}\n"
        "{\"end\":{\"exit_code\":0,\"signal\":null,\"failure\":null},\"node_fault\":false,"
        "\"decided_at\":8,\"usage\":{\"cpu_seconds\":2,\"peak_memory\":3}}\n";
    OWNED(drop_fd) int record = open_record();
    assert_true(write_all(record, lines, strlen(lines)));
    OWNED(record_entries_clear) struct record_entries entries = record_read(record, &(int64_t){0});
    assert_int_equal(entries.count, 5);
    const struct record_entry *entry = entries.items;
    assert_int_equal(entry[0].start->cpus, 500);
    assert_int_equal(entry[0].start->gpus, 2);
    assert_int_equal(entry[0].start->account->groups.items[1], 7);
    assert_true(entry[1].running && entry[1].in_cgroup && entry[1].setup_cpu_time == 1500);
    assert_true(entry[2].isolated.present && !entry[2].isolated.value);
    assert_int_equal(entry[3].update.time_limit, 60000);
    assert_true(entry[4].end->exit_code.present && !entry[4].end->failure);
    assert_int_equal(entry[4].usage->cpu_time, 2000);
}

/* The first release goes by whether these keys are there. */
static void test_what_is_withdrawn_is_written_out(void **state) {
    (void)state;
    OWNED(drop_fd) int record = open_record();
    assert_true(record_append(record, &(struct record_entry){.update.revision = 1}));
    assert_true(record_append(record, &(struct record_entry){.isolated = {true, false}}));
    OWNED(buffer_clear) struct buffer text = {0};
    struct error err;
    assert_ok(file_read(RECORD_NAME, 1024, &text, &err));
    assert_contains(text.data, "\"time_limit\":null");
    assert_contains(text.data, "\n{\"isolated\":false}\n");
}

static void test_the_lock_is_held_while_a_launch_is_on_its_way(void **state) {
    (void)state;
    int ends[2], record = open_record();
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    assert_int_equal(flock(record, LOCK_EX), 0);
    struct error err;
    assert_ok(launch_send(ends[0], record, &(struct launch_plan){0}, &err));
    close(record);
    close(ends[0]);

    OWNED(drop_fd) int observer = open_record();
    assert_true(record_is_locked(observer));
    struct launch launch;
    assert_true(launch_receive(ends[1], &launch));
    close(launch.launch_plan);
    assert_true(record_is_locked(observer));
    close(launch.record);
    assert_false(record_is_locked(observer));
    assert_false(launch_receive(ends[1], &launch));
    close(ends[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_a_line_that_was_cut_short_spoils_no_other),
        scratch_test(test_the_first_releases_entries_are_read),
        scratch_test(test_what_is_withdrawn_is_written_out),
        scratch_test(test_the_lock_is_held_while_a_launch_is_on_its_way),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
