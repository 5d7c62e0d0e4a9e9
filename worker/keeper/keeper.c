#include "keeper/keeper.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "protocol/record.h"

void keeper_wake_worker(const struct keeper *keeper, int cause) {
    struct wake wake = {json_get_integer(keeper->plan, "run"), cause};
    write_all(keeper->wake, &wake, sizeof wake);
}

bool keeper_record(struct keeper *keeper, json_t *entry) {
    bool written = record_append(keeper->record, entry);
    json_decref(entry);
    if (written)
        keeper_wake_worker(keeper, WAKE_RECORD);
    return written;
}

void keeper_read_orders(struct keeper *keeper) {
    OWNED(drop_json) json_t *entries = record_read(keeper->record, &keeper->record_offset);
    size_t i;
    json_t *entry;
    json_array_foreach (entries, i, entry) {
        keeper->stop |= json_get_bool(entry, "stop");
        keeper->drop |= json_get_bool(entry, "drop");
        if (json_get_text(entry, "note"))
            keeper_note(keeper, "%s", json_get_text(entry, "note"));
        if (json_object_get(entry, "time_limit"))
            keeper->time_limit = json_get_thousandths(entry, "time_limit");
        keeper->over_memory = max_i64(keeper->over_memory, json_get_integer(entry, "over_memory"));
        if (json_is_object(json_object_get(entry, "barrier"))) {
            json_decref(keeper->gang.barrier);
            keeper->gang.barrier = json_incref(json_object_get(entry, "barrier"));
        }
    }
}

bool keeper_take_signals(struct keeper *keeper) {
    bool called = false;
    struct signalfd_siginfo info;
    while (read(keeper->signals, &info, sizeof info) == sizeof info) {
        called |= info.ssi_signo == RECORD_SIGNAL;
        keeper->terminated |= info.ssi_signo == SIGTERM;
    }
    if (called)
        keeper_read_orders(keeper);
    return called;
}

void keeper_log(struct keeper *keeper, enum log_stream stream, const char *data, size_t size) {
    if (size == 0)
        return;
    bool was_truncated = keeper->log.truncated;
    log_writer_add(&keeper->log, stream, data, size);
    if (keeper->log.truncated && !was_truncated)
        keeper_record(keeper, json_pack("{s:b}", "truncated", true));
    keeper_wake_worker(keeper, WAKE_OUTPUT);
}

void keeper_note(struct keeper *keeper, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    OWNED(drop_memory) char *line = xasprintf("jobsubmit: %s\n", text);
    keeper_log(keeper, LOG_SETUP, line, strlen(line));
}

int64_t keeper_memory_limit(const struct keeper *keeper) {
    const json_t *resources = json_object_get(keeper->spec, "resources");
    return json_get_bool(resources, "enforce_memory") ? json_get_integer(resources, "memory") : 0;
}

bool keeper_is_stopped(const struct keeper *keeper) {
    return keeper->stop || keeper->drop || keeper->terminated || keeper->broken_link;
}

int64_t cpu_time_of(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec + 500) / 1000;
}
