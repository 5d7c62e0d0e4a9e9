#include "protocol/log_segments.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

#define SEGMENT_HEADER ((int64_t)sizeof(struct log_offsets))
#define LARGEST_SEGMENT (4 * MIB)
#define MIN_SEGMENT (4 * KIB)
/* With less room than this on the disk, a log keeps only its newest segments. */
#define DISK_RESERVE (16 * MIB)

struct tail_segment {
    int64_t number, position;
};

static struct short_text segment_name(int64_t number) {
    struct short_text name;
    snprintf(name.text, sizeof name.text, "log.%" PRId64, number);
    return name;
}

static void delete_segment(int folder, int64_t number) {
    unlinkat(folder, segment_name(number).text, 0);
}

/* Writing */

static int64_t segment_capacity(const struct log_writer *writer) {
    if (!writer->limit)
        return LARGEST_SEGMENT;
    return max_i64(MIN_SEGMENT, min_i64(writer->limit / 16, LARGEST_SEGMENT));
}

static bool disk_is_short(int folder) {
    struct statvfs disk;
    return fstatvfs(folder, &disk) == 0 && disk.f_bavail * disk.f_frsize < DISK_RESERVE;
}

/* A segment goes once the head and the segments after it fill the limit by themselves. */
static void roll_tail(struct log_writer *writer) {
    int64_t position = log_position(&writer->offsets);
    while (writer->tail_count > 1 &&
           writer->head_size + position - writer->tail[1].position >= writer->limit) {
        delete_segment(writer->folder, writer->tail[0].number);
        memmove(writer->tail, writer->tail + 1, --writer->tail_count * sizeof *writer->tail);
    }
}

static void note_segment(struct log_writer *writer) {
    int64_t position = log_position(&writer->offsets);
    if (writer->segment > 3 && disk_is_short(writer->folder) &&
        unlinkat(writer->folder, segment_name(writer->segment - 2).text, 0) == 0)
        writer->truncated = writer->lacked_room = true;
    if (!writer->limit || position < writer->limit / 2)
        return;
    if (!writer->tail)
        writer->head_size = position;
    writer->tail = xrealloc(writer->tail, (writer->tail_count + 1) * sizeof *writer->tail);
    writer->tail[writer->tail_count++] = (struct tail_segment){writer->segment, position};
    roll_tail(writer);
}

static bool open_segment(struct log_writer *writer) {
    writer->fd = openat(writer->folder, segment_name(writer->segment + 1).text,
                        O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (writer->fd < 0 || !write_all(writer->fd, &writer->offsets, SEGMENT_HEADER))
        return false;
    writer->segment++;
    writer->segment_size = 0;
    note_segment(writer);
    return true;
}

static bool write_frame(struct log_writer *writer, enum log_stream stream, const char *data,
                        size_t size) {
    if (writer->segment_size >= segment_capacity(writer))
        drop_fd(&writer->fd);
    if (writer->fd < 0 && !open_segment(writer))
        return false;
    char header[LOG_FRAME_HEADER];
    log_frame_header(header, stream, size);
    struct iovec parts[] = {{header, sizeof header}, {(char *)data, size}};
    writer->segment_size += (int64_t)(sizeof header + size);
    return writev(writer->fd, parts, COUNT_OF(parts)) == (ssize_t)(sizeof header + size);
}

void log_writer_add(struct log_writer *writer, enum log_stream stream, const char *data,
                    size_t size) {
    while (size > 0) {
        size_t part = (size_t)min_i64((int64_t)size, min_i64(segment_capacity(writer), 64 * KIB));
        if (!write_frame(writer, stream, data, part)) {
            /* A cut frame ends its segment; the next one's offsets tell readers of the gap. */
            drop_fd(&writer->fd);
            writer->truncated = writer->lacked_room = true;
        }
        writer->offsets.of[stream] += (int64_t)part;
        data += part;
        size -= part;
    }
    if (writer->limit && log_position(&writer->offsets) > writer->limit)
        writer->truncated = true;
}

void log_writer_close(struct log_writer *writer) {
    drop_fd(&writer->fd);
    free(TAKE(writer->tail));
}

/* Reading */

static int compare_numbers(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return COMPARE(left, right);
}

static size_t list_segments(int folder, int64_t **out) {
    int64_t *numbers = NULL, number;
    size_t count = 0;
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    OWNED(drop_listing) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    for (struct dirent *entry; listing && (entry = readdir(listing));)
        if (text_starts_with(entry->d_name, "log.") && text_to_integer(entry->d_name + 4, &number))
            *APPEND(numbers, count) = number;
    if (count)
        qsort(numbers, count, sizeof *numbers, compare_numbers);
    *out = numbers;
    return count;
}

static int open_for_reading(int folder, int64_t number) {
    return openat(folder, segment_name(number).text, O_RDONLY | O_CLOEXEC);
}

static bool segment_start(int folder, int64_t number, struct log_cursor *out) {
    OWNED(drop_fd) int fd = open_for_reading(folder, number);
    *out = (struct log_cursor){.segment = number, .byte = SEGMENT_HEADER};
    return fd >= 0 && read(fd, &out->offsets, SEGMENT_HEADER) == SEGMENT_HEADER;
}

static bool next_segment(int folder, int64_t after, struct log_cursor *out) {
    if (segment_start(folder, after + 1, out))
        return true;
    OWNED(drop_memory) int64_t *numbers = NULL;
    size_t count = list_segments(folder, &numbers);
    for (size_t i = 0; i < count; i++)
        if (numbers[i] > after && segment_start(folder, numbers[i], out))
            return true;
    return false;
}

/* Takes whole frames from the cursor's segment. True if it was the limit that stopped it. */
static bool read_frames(int folder, struct log_cursor *cursor, size_t limit, struct buffer *out) {
    OWNED(drop_fd) int fd = cursor->segment ? open_for_reading(folder, cursor->segment) : -1;
    struct stat file;
    if (fd < 0 || fstat(fd, &file) != 0 || file.st_size <= cursor->byte)
        return false;
    size_t present = (size_t)(file.st_size - cursor->byte);
    size_t wanted = present < limit ? present : limit;
    OWNED(drop_memory) char *block = xrealloc(NULL, wanted);
    size_t left = (size_t)max_i64(pread(fd, block, wanted, cursor->byte), 0);
    const char *rest = block;
    for (struct log_frame frame; log_frames_next(&rest, &left, &frame);)
        cursor->offsets.of[frame.stream] += (int64_t)frame.size;
    buffer_add(out, block, (size_t)(rest - block));
    cursor->byte += rest - block;
    return present > limit;
}

struct log_chunk log_read(int folder, struct log_cursor *cursor, size_t limit, struct buffer *out) {
    struct log_chunk chunk = {.start = cursor->offsets};
    size_t before = out->size;
    for (;;) {
        /* Look ahead first: a segment is whole only once a later one exists. */
        struct log_cursor next;
        bool has_next = next_segment(folder, cursor->segment, &next);
        chunk.more = read_frames(folder, cursor, limit - chunk.size, out);
        chunk.size = out->size - before;
        if (chunk.more || !has_next)
            return chunk;
        if (log_position(&next.offsets) != log_position(&cursor->offsets)) {
            chunk.more = chunk.size > 0;
            if (chunk.more)
                return chunk;
            chunk.after_gap = true;
            chunk.start = next.offsets;
        }
        *cursor = next;
    }
}

/* Reads the rest of the cursor's segment. */
static void read_segment(int folder, struct log_cursor cursor, struct buffer *out) {
    read_frames(folder, &cursor, SIZE_MAX, out);
}

struct log_cursor log_seek(int folder, int64_t position) {
    OWNED(drop_memory) int64_t *numbers = NULL;
    struct log_cursor cursor = {0}, candidate;
    for (size_t i = list_segments(folder, &numbers); i-- > 0 && !cursor.segment;)
        if (segment_start(folder, numbers[i], &candidate) &&
            log_position(&candidate.offsets) <= position)
            cursor = candidate;

    OWNED(buffer_clear) struct buffer frames = {0};
    read_segment(folder, cursor, &frames);
    const char *rest = frames.data;
    size_t left = frames.size;
    for (struct log_frame frame; log_frames_next(&rest, &left, &frame) &&
                                 log_position(&cursor.offsets) + (int64_t)frame.size <= position;) {
        cursor.offsets.of[frame.stream] += (int64_t)frame.size;
        cursor.byte += LOG_FRAME_HEADER + (int64_t)frame.size;
    }
    return cursor;
}

void log_discard_before(int folder, const struct log_cursor *cursor) {
    OWNED(drop_memory) int64_t *numbers = NULL;
    size_t count = list_segments(folder, &numbers);
    for (size_t i = 0; i < count && numbers[i] < cursor->segment - 2; i++)
        delete_segment(folder, numbers[i]);
}

void log_last_output(int folder, bool setup, size_t limit, struct buffer *out) {
    OWNED(drop_memory) int64_t *numbers = NULL;
    size_t count = list_segments(folder, &numbers);
    OWNED(buffer_clear) struct buffer text = {0};
    for (size_t i = count > 2 ? count - 2 : 0; i < count; i++) {
        struct log_cursor cursor;
        OWNED(buffer_clear) struct buffer frames = {0};
        if (segment_start(folder, numbers[i], &cursor))
            read_segment(folder, cursor, &frames);
        const char *rest = frames.data;
        size_t left = frames.size;
        for (struct log_frame frame; log_frames_next(&rest, &left, &frame);)
            if ((frame.stream == LOG_SETUP) == setup)
                buffer_add(&text, frame.data, frame.size);
    }
    size_t skipped = text.size > limit ? text.size - limit : 0;
    buffer_add(out, buffer_text(&text) + skipped, text.size - skipped);
}
