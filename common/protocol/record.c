#include "protocol/record.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* clang-format off */
const struct message_type run_start_message = {MESSAGE(run_start,
    {FIELD(run_start, run), FIELD_INTEGER, REQUIRED},
    {FIELD(run_start, id), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(run_start, revision), FIELD_INTEGER, REQUIRED},
    {FIELD(run_start, boot_id), FIELD_TEXT, REQUIRED},
    {FIELD(run_start, names), FIELD_MAP, REQUIRED},
    {FIELD(run_start, cpus), FIELD_THOUSANDTHS, REQUIRED},
    {FIELD(run_start, memory), FIELD_INTEGER, REQUIRED},
    {FIELD(run_start, memory_limit), FIELD_INTEGER, REQUIRED},
    {FIELD(run_start, stop_grace), FIELD_THOUSANDTHS, OPTIONAL},
    {FIELD(run_start, stall_after), FIELD_THOUSANDTHS, OMIT_EMPTY},
    {FIELD(run_start, is_rank), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(run_start, gpus), FIELD_GPU_SLOTS, REQUIRED},
    {FIELD(run_start, gpu_ids), FIELD_STRINGS, OMIT_EMPTY},
    {FIELD(run_start, temporary), FIELD_TEXT, REQUIRED},
    {FIELD(run_start, results), FIELD_TEXT, REQUIRED},
    {FIELD(run_start, cgroup), FIELD_TEXT, OPTIONAL},
    {FIELD(run_start, has_walls), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(run_start, account), FIELD_MESSAGE, OPTIONAL, &run_account_message})};

/* An update is a whole line, and has its own table. */
static const struct message_type record_entry_message = {MESSAGE(record_entry,
    {FIELD(record_entry, start), FIELD_MESSAGE, OMIT_EMPTY, &run_start_message},
    {FIELD(record_entry, note), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(record_entry, drop), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, over_memory), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(record_entry, take_stacks), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(record_entry, sample_stacks), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(record_entry, keeper), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(record_entry, has_door), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, running), FIELD_BOOL, OMIT_EMPTY},
    {FIELD_AS(record_entry, in_cgroup, "cgroup"), FIELD_BOOL, OMIT_EMPTY},
    {FIELD_AS(record_entry, setup_cpu_time, "setup_cpu_seconds"), FIELD_THOUSANDTHS, OMIT_EMPTY},
    {FIELD(record_entry, truncated), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, lacked_room), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, lost_points), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, started_at), FIELD_INTEGER, OMIT_EMPTY},
    {FIELD(record_entry, arrived), FIELD_MESSAGE, OMIT_EMPTY, &barrier_arrival_message},
    {FIELD(record_entry, isolated), FIELD_OPTIONAL_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, uploading), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, held), FIELD_MESSAGE, OMIT_EMPTY, &run_end_message},
    {FIELD(record_entry, end), FIELD_MESSAGE, OMIT_EMPTY, &run_end_message},
    {FIELD(record_entry, usage), FIELD_MESSAGE, OMIT_EMPTY, &run_usage_message},
    {FIELD(record_entry, progress), FIELD_TEXT, OMIT_EMPTY},
    {FIELD(record_entry, node_fault), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, node_out_of_memory), FIELD_BOOL, OMIT_EMPTY},
    {FIELD(record_entry, log_end), FIELD_LOG_OFFSETS, OMIT_EMPTY},
    {FIELD(record_entry, decided_at), FIELD_INTEGER, OMIT_EMPTY})};
/* clang-format on */

bool record_append(int fd, const struct record_entry *entry) {
    /* The first newline ends whatever a full disk cut short. One write keeps the line in one
     * piece. */
    OWNED(buffer_clear) struct buffer line = {0};
    buffer_add_byte(&line, '\n');
    if (entry->update.revision)
        run_update_encode(&entry->update, &line);
    else
        message_encode(&record_entry_message, entry, &line);
    buffer_add_byte(&line, '\n');
    ssize_t written = write(fd, line.data, line.size);
    if (written >= 0 && (size_t)written < line.size)
        errno = ENOSPC;
    return written == (ssize_t)line.size;
}

static bool decode_entry(const char *line, size_t size, struct record_entry *out) {
    OWNED(drop_json) json_t *json = json_loadb(line, size, 0, NULL);
    struct error ignored;
    if (json_object_get(json, "revision"))
        return run_update_decode(json, &out->update, &ignored);
    return json && message_decode(&record_entry_message, json, out, &ignored);
}

struct record_entries record_read(int fd, int64_t *offset) {
    OWNED(buffer_clear) struct buffer text = {0};
    char block[4096];
    for (ssize_t got; (got = pread(fd, block, sizeof block, *offset + (off_t)text.size)) > 0;)
        buffer_add(&text, block, (size_t)got);

    struct record_entries entries = {0};
    size_t start = 0;
    while (start < text.size) {
        const char *newline = memchr(text.data + start, '\n', text.size - start);
        if (!newline)
            break;
        size_t size = (size_t)(newline - text.data) - start;
        struct record_entry entry = {0};
        if (size && decode_entry(text.data + start, size, &entry))
            *APPEND(entries.items, entries.count) = entry;
        start += size + 1;
    }
    *offset += (int64_t)start;
    return entries;
}

void record_entry_clear(struct record_entry *entry) {
    run_update_clear(&entry->update);
    message_clear(&record_entry_message, entry);
}

void record_entries_clear(struct record_entries *entries) {
    for (size_t i = 0; i < entries->count; i++)
        record_entry_clear(&entries->items[i]);
    free(entries->items);
}

bool record_is_locked(int fd) {
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return true;
    flock(fd, LOCK_UN);
    return false;
}

struct run_end *run_end_of_failure(enum failure_kind kind, const char *message) {
    return NEW(run_end,
               .failure = NEW(run_failure, .kind = xstrdup(failure_kinds[kind].name),
                              .message = xstrdup(message),
                              .hint = xstrdup(kind == FAILURE_NODE_LOST ? NODE_LOSS_HINT : NULL),
                              .log_tail = xstrdup("")));
}
