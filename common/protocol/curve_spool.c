#include "protocol/curve_spool.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "job/fields.h"

/* So many points make a line of at most 22 KiB. */
#define PIECE_POINTS 256
#define READ_SIZE (64 * KIB)
/* At least so much of what was sent stays, to be sent again after a restore. */
#define DISCARD_SIZE MIB
#define MAX_NOTE_SIZE 2048
#define MAX_NUMBER (INT64_C(1) << 48)
#define MAX_TIME (INT64_C(1) << 47)

/* clang-format off */
const struct message_type curve_piece_message = {MESSAGE(curve_piece,
    {FIELD(curve_piece, name), FIELD_TEXT, REQUIRED},
    {FIELD(curve_piece, numbers), FIELD_INTEGERS, OMIT_EMPTY},
    {FIELD(curve_piece, times), FIELD_INTEGERS, OMIT_EMPTY},
    {FIELD(curve_piece, steps), FIELD_STRINGS, OMIT_EMPTY},
    {FIELD(curve_piece, values), FIELD_STRINGS, OMIT_EMPTY},
    {FIELD(curve_piece, note), FIELD_TEXT, OMIT_EMPTY}),
    "reports.curves", "A piece of a curve needs a name, and a note or points in order."};
/* clang-format on */

static bool rewrite_number(char **text, bool may_be_infinite) {
    double value;
    if (!parse_curve_value(*text, &value) || (isinf(value) && !may_be_infinite))
        return false;
    free(*text);
    *text = xstrdup(format_curve_value(value).text);
    return true;
}

bool curve_piece_check(struct curve_piece *piece, struct error *err) {
    size_t count = piece->numbers.count;
    bool is_valid = text_is_label(piece->name, MAX_SERIES_NAME) && count <= PIECE_POINTS &&
                    piece->times.count == count && piece->steps.count == count &&
                    piece->values.count == count &&
                    (piece->note ? !count && strlen(piece->note) <= MAX_NOTE_SIZE : count > 0);
    for (size_t i = 0; is_valid && i < count; i++) {
        int64_t number = piece->numbers.items[i], time = piece->times.items[i];
        is_valid = number > (i ? piece->numbers.items[i - 1] : -1) && number < MAX_NUMBER &&
                   time >= 0 && time < MAX_TIME && rewrite_number(&piece->steps.items[i], false) &&
                   rewrite_number(&piece->values.items[i], true);
    }
    return is_valid || message_refuse(&curve_piece_message, err);
}

/* The first newline ends whatever a full disk has cut short. */
static void add_line(struct buffer *lines, const struct curve_piece *piece) {
    buffer_add_byte(lines, '\n');
    message_encode(&curve_piece_message, piece, lines);
    buffer_add_byte(lines, '\n');
}

void curve_spool_add_points(struct buffer *lines, const char *name, const struct curve *curve) {
    for (size_t next = 0; next < curve->count;) {
        struct curve_piece piece = {.name = xstrdup(name)};
        for (; next < curve->count && piece.numbers.count < PIECE_POINTS; next++) {
            const struct curve_point *point = &curve->points[next];
            *APPEND(piece.numbers.items, piece.numbers.count) = point->number;
            *APPEND(piece.times.items, piece.times.count) = point->time;
            strings_add(&piece.steps, format_curve_value(point->step).text);
            strings_add(&piece.values, format_curve_value(point->value).text);
        }
        add_line(lines, &piece);
        message_clear(&curve_piece_message, &piece);
    }
}

void curve_spool_add_note(struct buffer *lines, const char *kind, const char *note) {
    add_line(lines, &(struct curve_piece){.name = kind, .note = note});
}

static int open_to_write(const char *folder, int flags) {
    OWNED(drop_memory) char *path = path_join(folder, CURVE_SPOOL_NAME);
    return open(path, flags | O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
}

bool curve_spool_append(const char *folder, const struct buffer *lines) {
    OWNED(drop_fd) int spool = open_to_write(folder, O_CREAT | O_APPEND);
    return spool >= 0 && write_all(spool, lines->data, lines->size);
}

static struct curve_piece *last_piece_of(const struct curve_pieces *pieces, const char *series) {
    for (size_t i = pieces->count; i-- > 0;)
        if (!pieces->items[i].note && text_equal(pieces->items[i].name, series))
            return &pieces->items[i];
    return NULL;
}

/* Each piece costs the server an update, and an outage leaves thousands with one point each. */
static bool merge_piece(const struct curve_piece *piece, struct curve_pieces *pieces) {
    struct curve_piece *last = piece->note ? NULL : last_piece_of(pieces, piece->name);
    if (!last || last->numbers.count + piece->numbers.count > PIECE_POINTS ||
        last->numbers.items[last->numbers.count - 1] >= piece->numbers.items[0])
        return false;
    for (size_t i = 0; i < piece->numbers.count; i++) {
        *APPEND(last->numbers.items, last->numbers.count) = piece->numbers.items[i];
        *APPEND(last->times.items, last->times.count) = piece->times.items[i];
        strings_add(&last->steps, piece->steps.items[i]);
        strings_add(&last->values, piece->values.items[i]);
    }
    return true;
}

/* One that the server would refuse must not hold up the run's end. */
static void take_line(const char *line, struct curve_pieces *out) {
    struct curve_piece piece;
    struct error ignored;
    if (!*line || !message_parse(&curve_piece_message, line, &piece, &ignored))
        return;
    if (curve_piece_check(&piece, &ignored) && !merge_piece(&piece, out))
        *APPEND(out->items, out->count) = piece;
    else
        message_clear(&curve_piece_message, &piece);
}

bool curve_spool_read(int folder, int64_t *offset, struct curve_pieces *out) {
    OWNED(drop_fd)
    int spool = openat(folder, CURVE_SPOOL_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (spool < 0)
        return errno == EMFILE || errno == ENFILE;
    int64_t kept_from = lseek(spool, *offset, SEEK_DATA);
    if (kept_from > *offset) {
        *offset = kept_from;
        *APPEND(out->items, out->count) = (struct curve_piece){
            .name = xstrdup("restored"),
            .note = xstrdup("The database was restored from a backup, and the node no longer had "
                            "all of the points since then.")};
    }
    OWNED(drop_memory) char *block = xrealloc(NULL, READ_SIZE);
    int64_t size = max_i64(pread(spool, block, READ_SIZE, *offset), 0);
    char *line = block;
    for (char *end; (end = memchr(line, '\n', (size_t)(block + size - line))); line = end + 1) {
        *end = '\0';
        take_line(line, out);
    }
    *offset += line == block && size == READ_SIZE ? size : line - block;
    return size == READ_SIZE;
}

void curve_spool_discard(const char *folder, int64_t before, int64_t offset) {
    if (offset / DISCARD_SIZE <= max_i64(before / DISCARD_SIZE, 1))
        return;
    OWNED(drop_fd) int spool = open_to_write(folder, 0);
    fallocate(spool, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              (offset / DISCARD_SIZE - 1) * DISCARD_SIZE);
}
