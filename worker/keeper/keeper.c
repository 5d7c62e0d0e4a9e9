#include "keeper/keeper.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "keeper/curves/curves.h"
#include "keeper/output/output_watch.h"
#include "protocol/knock.h"

void keeper_wake_worker(struct keeper *keeper, int cause) {
    /* The worker must know that the command has started before it hears of any output. */
    if (keeper->owes_wake && cause != WAKE_RECORD)
        keeper_wake_worker(keeper, WAKE_RECORD);
    keeper->owes_wake = false;
    struct wake wake = {keeper->launch_plan->run, cause};
    write_all(keeper->wake, &wake, sizeof wake);
}

bool keeper_record(struct keeper *keeper, const struct record_entry *entry) {
    bool written = record_append(keeper->record, entry);
    if (written)
        keeper_wake_worker(keeper, WAKE_RECORD);
    return written;
}

static void take_update(struct keeper *keeper, const struct run_update *update) {
    if (update->stop)
        keeper->may_hold = update->may_hold;
    keeper->stop |= update->stop && !(keeper->is_holding && keeper->may_hold);
    keeper->time_limit = update->time_limit;
    keeper->warn_for = update->warn_for;
    keeper->checkpoint.gang_saves |= update->gang_saves;
    if (update->stacks && update->stacks != keeper->stacks.answered)
        keeper_take_stacks(keeper, STACKS_REQUEST, keeper->stacks.answered = update->stacks);
    if (update->barrier) {
        barrier_clear(&keeper->gang.barrier);
        keeper->gang.barrier = barrier_parse(update->barrier);
    }
}

void keeper_read_record(struct keeper *keeper) {
    OWNED(record_entries_clear)
    struct record_entries entries = record_read(keeper->record, &keeper->record_offset);
    for (size_t i = 0; i < entries.count; i++) {
        const struct record_entry *entry = &entries.items[i];
        if (entry->update.revision)
            take_update(keeper, &entry->update);
        if (entry->note)
            keeper_note(keeper, "%s", entry->note);
        if (entry->take_stacks)
            keeper_take_stacks(keeper, STACKS_HANG, entry->take_stacks);
        if (entry->sample_stacks)
            keeper_take_stacks(keeper, STACKS_SAMPLE, entry->sample_stacks);
        keeper->drop |= entry->drop;
        keeper->over_memory = max_i64(keeper->over_memory, entry->over_memory);
    }
}

bool keeper_take_signals(struct keeper *keeper) {
    bool called = false;
    struct signalfd_siginfo info;
    while (read(keeper->signals, &info, sizeof info) == sizeof info) {
        called |= info.ssi_signo == RECORD_SIGNAL;
        keeper->terminated |= info.ssi_signo == SIGTERM;
        if ((int)info.ssi_signo == KNOCK_SIGNAL)
            streams_answer(keeper, &info);
    }
    if (called)
        keeper_read_record(keeper);
    return called;
}

void keeper_log(struct keeper *keeper, enum log_stream stream, const char *data, size_t size) {
    if (size == 0)
        return;
    struct log_writer before = keeper->log;
    log_writer_add(&keeper->log, stream, data, size);
    output_watch_add(keeper, stream, data, size);
    if (keeper->log.truncated != before.truncated || keeper->log.lacked_room != before.lacked_room)
        keeper_record(keeper, &(struct record_entry){.truncated = true,
                                                     .lacked_room = keeper->log.lacked_room});
    keeper_wake_worker(keeper, WAKE_OUTPUT);
    curves_add_output(keeper, stream, data, size);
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

const char *keeper_job_id(const struct keeper *keeper) {
    return json_get_text(keeper->launch_plan->variables, "JOBSUBMIT_JOB_ID");
}

struct server_access keeper_server_access(const struct keeper *keeper) {
    const json_t *variables = keeper->launch_plan->variables;
    return (struct server_access){json_get_text(variables, "JOBSUBMIT_SERVERS"),
                                  json_get_text(variables, "JOBSUBMIT_TOKEN"),
                                  json_get_text(variables, "JOBSUBMIT_CA_FILE")};
}

bool keeper_is_stopped(const struct keeper *keeper) {
    return keeper->stop || keeper->drop || keeper->terminated || keeper->broken_link;
}

int64_t cpu_time_of(const struct rusage *usage) {
    return (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * SECOND +
           (usage->ru_utime.tv_usec + usage->ru_stime.tv_usec + 500) / 1000;
}
