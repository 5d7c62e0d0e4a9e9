#include "scratch.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/units.h"
#include "protocol/log_segments.h"

/* Each byte tells its offset in its stream, so that any piece can be checked alone. */
static char byte_at(enum log_stream stream, int64_t offset) {
    return (char)(offset * 7 + offset / 251 + stream);
}

static struct log_writer writer_here(int64_t limit) {
    return (struct log_writer){.folder = open(".", O_RDONLY), .limit = limit, .fd = -1};
}

static void writer_clear(struct log_writer *writer) {
    log_writer_close(writer);
    close(writer->folder);
}

static void write_bytes(struct log_writer *writer, enum log_stream stream, size_t size) {
    OWNED(drop_memory) char *data = xcalloc(size, 1);
    for (size_t i = 0; i < size; i++)
        data[i] = byte_at(stream, writer->offsets.of[stream] + (int64_t)i);
    log_writer_add(writer, stream, data, size);
}

struct reading {
    struct log_cursor cursor;
    int64_t bytes;
    int gaps;
};

static void read_on(int folder, struct reading *reading) {
    for (bool more = true; more;) {
        OWNED(buffer_clear) struct buffer frames = {0};
        int64_t before = log_position(&reading->cursor.offsets);
        struct log_chunk chunk = log_read(folder, &reading->cursor, 68 * KIB, &frames);
        assert_int_equal(chunk.after_gap, log_position(&chunk.start) > before);
        reading->gaps += chunk.after_gap;
        const char *rest = frames.data;
        for (struct log_frame frame; log_frames_next(&rest, &chunk.size, &frame);) {
            for (size_t i = 0; i < frame.size; i++)
                if (frame.data[i] != byte_at(frame.stream, chunk.start.of[frame.stream]++))
                    fail_msg("A wrong byte at %lld", (long long)log_position(&chunk.start));
            reading->bytes += (int64_t)frame.size;
        }
        assert_int_equal(chunk.size, 0);
        assert_memory_equal(&chunk.start, &reading->cursor.offsets, sizeof chunk.start);
        more = chunk.more;
    }
}

static void test_a_log_as_large_as_the_limit_is_whole(void **state) {
    (void)state;
    OWNED(writer_clear) struct log_writer writer = writer_here(100000);
    for (int i = 0; i < 1000; i++)
        write_bytes(&writer, i % LOG_STREAM_COUNT, 100);
    struct reading reading = {0};
    read_on(writer.folder, &reading);
    assert_int_equal(reading.bytes, 100000);
    assert_int_equal(reading.gaps, 0);
    assert_false(writer.truncated);
    write_bytes(&writer, LOG_STDOUT, 1);
    assert_true(writer.truncated);
}

static void test_past_the_limit_the_head_and_a_rolling_tail_stay(void **state) {
    (void)state;
    OWNED(writer_clear) struct log_writer writer = writer_here(128 * KIB);
    for (int i = 0; i < 40; i++)
        write_bytes(&writer, LOG_STDOUT, 50000);
    struct reading reading = {0};
    read_on(writer.folder, &reading);
    assert_int_equal(reading.gaps, 1);
    assert_in_range(reading.bytes, 128 * KIB, 160 * KIB);
    assert_int_equal(log_position(&reading.cursor.offsets), 2000000);
}

static void test_a_reader_that_sometimes_falls_behind_gets_only_true_bytes(void **state) {
    (void)state;
    unsigned seed = 1;
    OWNED(writer_clear) struct log_writer writer = writer_here(64 * KIB);
    struct reading reading = {0};
    for (int i = 0; i < 600; i++) {
        write_bytes(&writer, rand_r(&seed) % LOG_STREAM_COUNT, 1 + rand_r(&seed) % 6000);
        if (rand_r(&seed) % 12 == 0 || i == 599) {
            read_on(writer.folder, &reading);
            log_discard_before(writer.folder, &reading.cursor);
            struct log_cursor found = log_seek(writer.folder, log_position(&writer.offsets));
            assert_memory_equal(&found, &reading.cursor, sizeof found);
        }
    }
    assert_true(reading.gaps > 0);
    assert_memory_equal(&reading.cursor.offsets, &writer.offsets, sizeof writer.offsets);
}

static void test_a_write_that_the_disk_cuts_short_becomes_a_gap(void **state) {
    (void)state;
    OWNED(writer_clear) struct log_writer writer = writer_here(0);
    write_bytes(&writer, LOG_STDOUT, 100);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, usual.rlim_max});
    write_bytes(&writer, LOG_STDERR, 1000);
    setrlimit(RLIMIT_FSIZE, &usual);
    write_bytes(&writer, LOG_STDERR, 50);

    struct reading reading = {0};
    read_on(writer.folder, &reading);
    assert_true(writer.truncated);
    assert_int_equal(reading.gaps, 1);
    assert_int_equal(reading.bytes, 150);
    assert_int_equal(reading.cursor.offsets.of[LOG_STDERR], 1050);
}

static void test_the_last_output_keeps_setup_apart(void **state) {
    (void)state;
    OWNED(writer_clear) struct log_writer writer = writer_here(0);
    log_writer_add(&writer, LOG_STDOUT, "one ", 4);
    log_writer_add(&writer, LOG_SETUP, "note", 4);
    log_writer_add(&writer, LOG_STDERR, "two", 3);
    struct buffer text = {0};
    log_last_output(writer.folder, false, 5, &text);
    assert_owned_equal(buffer_take(&text), "e two");
    log_last_output(writer.folder, true, 100, &text);
    assert_owned_equal(buffer_take(&text), "note");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(test_a_log_as_large_as_the_limit_is_whole),
        scratch_test(test_past_the_limit_the_head_and_a_rolling_tail_stay),
        scratch_test(test_a_reader_that_sometimes_falls_behind_gets_only_true_bytes),
        scratch_test(test_a_write_that_the_disk_cuts_short_becomes_a_gap),
        scratch_test(test_the_last_output_keeps_setup_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
