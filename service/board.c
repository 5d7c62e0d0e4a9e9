#include "service/board.h"

#include "base/clock.h"
#include "base/text.h"
#include "service/topics.h"

/* Past this many, reading everything again is cheaper than reading each. */
#define MAX_NOTED_JOBS 20000
#define SYNC_TIMEOUT (3 * SECOND)

struct board *board_new(void) {
    struct board *board = xcalloc(1, sizeof *board);
    *board = (struct board){
        .view_mutex = PTHREAD_MUTEX_INITIALIZER,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .noted = PTHREAD_COND_INITIALIZER,
        .current = PTHREAD_COND_INITIALIZER,
    };
    return board;
}

void board_free(struct board *board) {
    board_changes_clear(&board->changes);
    free(board);
}

void board_changes_clear(struct board_changes *changes) {
    free(changes->arrivals);
    free(changes->jobs);
    free(changes->ended);
    *changes = (struct board_changes){0};
}

static size_t noted_jobs(const struct board_changes *changes) {
    return changes->arrival_count + changes->job_count + changes->ended_count;
}

static bool has_changes(const struct board *board) {
    const struct board_changes *changes = &board->changes;
    return changes->everything || changes->cluster || changes->replan || noted_jobs(changes) > 0;
}

void board_note(struct board *board, const char *topics) {
    pthread_mutex_lock(&board->mutex);
    struct board_changes *changes = &board->changes;
    for (struct topic topic; topics_next(&topics, &topic);) {
        if (topic.kind == TOPIC_EVERYTHING || noted_jobs(changes) >= MAX_NOTED_JOBS)
            changes->everything = true;
        else if (topic.kind == TOPIC_CLUSTER)
            changes->cluster = true;
        else if (topic.kind == TOPIC_JOB)
            *APPEND(changes->jobs, changes->job_count) = topic.key;
        else if (topic.kind == TOPIC_END)
            *APPEND(changes->ended, changes->ended_count) = topic.key;
    }
    if (has_changes(board))
        pthread_cond_signal(&board->noted);
    pthread_mutex_unlock(&board->mutex);
}

void board_note_arrivals(struct board *board, const struct arrival *arrivals, size_t count) {
    pthread_mutex_lock(&board->mutex);
    struct board_changes *changes = &board->changes;
    changes->everything |= noted_jobs(changes) >= MAX_NOTED_JOBS;
    for (size_t i = 0; i < count && !changes->everything; i++)
        *APPEND(changes->arrivals, changes->arrival_count) = arrivals[i];
    pthread_mutex_unlock(&board->mutex);
    pthread_cond_signal(&board->noted);
}

void board_sync(struct board *board, bool reread) {
    if (reread)
        board_note(board, "c0");
    int64_t deadline = clock_monotonic() + SYNC_TIMEOUT;
    pthread_mutex_lock(&board->mutex);
    int64_t needed = board->taken_ticket + has_changes(board);
    while (board->current_ticket < needed && !board->closed &&
           condition_wait_until(&board->current, &board->mutex, deadline))
        continue;
    pthread_mutex_unlock(&board->mutex);
}

struct board *board_lock(struct board *board) {
    pthread_mutex_lock(&board->view_mutex);
    return board;
}

void board_unlock(struct board **board) {
    if (*board)
        pthread_mutex_unlock(&TAKE(*board)->view_mutex);
}

const struct queue_settings *board_find_queue(const struct board *locked, const char *name) {
    const struct snapshot *snapshot = &locked->view->snapshot;
    for (size_t i = 0; i < snapshot->queue_count; i++)
        if (text_equal(snapshot->queues[i].name, name))
            return &snapshot->queues[i];
    return NULL;
}

bool board_take_changes(struct board *board, int64_t deadline, struct board_changes *out) {
    pthread_mutex_lock(&board->mutex);
    while (!has_changes(board) && !board->closed &&
           condition_wait_until(&board->noted, &board->mutex, deadline))
        continue;
    *out = board->changes;
    out->ticket = ++board->taken_ticket;
    board->changes = (struct board_changes){0};
    bool open = !board->closed;
    pthread_mutex_unlock(&board->mutex);
    return open;
}

void board_replan(struct board *board) {
    pthread_mutex_lock(&board->mutex);
    board->changes.replan = true;
    pthread_mutex_unlock(&board->mutex);
}

void board_mark_current(struct board *board, int64_t ticket) {
    pthread_mutex_lock(&board->mutex);
    board->current_ticket = ticket;
    pthread_cond_broadcast(&board->current);
    pthread_mutex_unlock(&board->mutex);
}

void board_close(struct board *board) {
    pthread_mutex_lock(&board->mutex);
    board->closed = true;
    pthread_cond_signal(&board->noted);
    pthread_cond_broadcast(&board->current);
    pthread_mutex_unlock(&board->mutex);
}
