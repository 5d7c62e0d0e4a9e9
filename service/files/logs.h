/* Reading one run's log, a piece at a time. Offsets count the bytes written to the chosen streams,
 * those that were dropped too. */
#pragma once

#include "base/buffer.h"
#include "service/jobs/find.h"

#define NO_OFFSET INT64_C(-1)

struct log_request {
    unsigned streams; /* A bit for each enum log_stream. */
    int64_t attempt;  /* 0: the latest. */
    int64_t rank;
    int64_t offset, tail, limit; /* Each may be NO_OFFSET. */
    bool follow;
};

struct log_reader {
    int64_t job, attempt, rank, run; /* `run` is 0 before the first attempt. */
    unsigned streams;
    int64_t start;    /* Where it began. */
    int64_t offset;   /* Of the next byte. */
    int64_t end;      /* Where it will stop, as far as that is known. */
    int64_t limit;    /* The offset at which it must stop. */
    int64_t position; /* Of the last chunk that it has used up. */
    bool follow, marks_gap;
    bool complete; /* Nothing will ever follow `end`. */
};

enum log_progress { LOG_MORE, LOG_WAIT, LOG_END };

bool log_open(struct service *service, const struct job_record *job,
              const struct log_request *request, struct log_reader *out, struct error *err);
/* Adds why part of the log was dropped, as in "past --max-log". */
bool log_add_gap_cause(struct service *service, const struct log_reader *reader, struct buffer *out,
                       struct error *err);
/* Adds `most` bytes at most. LOG_WAIT: read again once the job's log has changed. */
bool log_read(struct service *service, struct log_reader *reader, int64_t most, struct buffer *out,
              enum log_progress *progress, struct error *err);
