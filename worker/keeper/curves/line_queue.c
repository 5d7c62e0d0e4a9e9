#include "keeper/curves/line_queue.h"

#include <string.h>

#include "base/units.h"
#include "keeper/output/line_digest.h"

#define MAX_BACKLOG (8 * MIB)

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

/* One byte more than is matched shows that the line was cut. */
static void extend(struct buffer *open, const char *data, size_t size) {
    buffer_add(open, data,
               (size_t)min_i64((int64_t)size, MAX_MATCHED_LINE + 1 - (int64_t)open->size));
}

bool line_queue_is_empty(const struct line_queue *queue) {
    return queue->taken == queue->lines.size;
}

bool line_queue_skip_to_last(struct line_queue *queue, size_t size) {
    if (queue->lines.size - queue->taken <= size)
        return false;
    size_t start = queue->lines.size - size;
    while (start > queue->taken && !ends_line(queue->lines.data[start - 1]))
        start--;
    queue->taken = start;
    return true;
}

bool line_queue_add(struct line_queue *queue, bool is_stderr, const char *data, size_t size) {
    struct buffer *open = &queue->open[is_stderr];
    size_t whole = size;
    while (whole > 0 && !ends_line(data[whole - 1]))
        whole--;
    if (whole) {
        buffer_add(&queue->lines, buffer_text(open), open->size);
        buffer_add(&queue->lines, data, whole);
        buffer_clear(open);
    }
    extend(open, data + whole, size - whole);
    bool has_dropped = queue->lines.size - queue->taken > MAX_BACKLOG &&
                       line_queue_skip_to_last(queue, MAX_BACKLOG / 8);
    if (queue->taken > queue->lines.size / 2) {
        buffer_consume(&queue->lines, queue->taken);
        queue->taken = 0;
    }
    return !has_dropped;
}

/* As redrawn, since a bar's last drawing has no end. */
void line_queue_close(struct line_queue *queue) {
    for (size_t i = 0; i < COUNT_OF(queue->open); i++) {
        buffer_add(&queue->lines, buffer_text(&queue->open[i]), queue->open[i].size);
        buffer_add_byte(&queue->lines, '\r');
        buffer_clear(&queue->open[i]);
    }
}

bool line_queue_take(struct line_queue *queue, struct queued_line *out) {
    if (line_queue_is_empty(queue))
        return false;
    const char *line = queue->lines.data + queue->taken;
    size_t size = 0;
    while (!ends_line(line[size]))
        size++;
    bool has_both = line[size] == '\r' && line[size + 1] == '\n';
    queue->taken += size + 1 + has_both;
    out->is_redrawn = line[size] == '\r' && !has_both;
    out->is_cut = size > MAX_MATCHED_LINE;
    size = out->is_cut ? MAX_MATCHED_LINE : size;
    memcpy(out->text, line, size);
    out->size = line_strip_escapes(out->text, size);
    return true;
}

void line_queue_clear(struct line_queue *queue) {
    buffer_clear(&queue->open[0]);
    buffer_clear(&queue->open[1]);
    buffer_clear(&queue->lines);
}
