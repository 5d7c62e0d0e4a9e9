#include "base/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/json.h"
#include "base/text.h"

/* How long a stalled reader may block us: once, and not again until it has caught up. */
enum { WRITE_TIMEOUT_MS = 200 };

static struct {
    pthread_mutex_t mutex;
    const char *program;
    bool json;
    size_t dropped;
} state = {.mutex = PTHREAD_MUTEX_INITIALIZER, .program = "jobsubmit"};

void log_set_program(const char *name) {
    state.program = name;
    /* Were a standard descriptor left closed, the next socket or file would get our log. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

void log_use_json(void) {
    state.json = true;
}

static void add_fields(struct buffer *line, const struct log_field *field) {
    for (; field && field->key; field++) {
        if (!field->text && !field->number)
            continue;
        buffer_add_text(line, state.json ? ",\"" : " ");
        buffer_add_text(line, field->key);
        buffer_add_text(line, state.json ? "\":" : "=");
        if (field->text)
            buffer_add_json_string(line, field->text);
        else
            buffer_add_text(line, field->number);
    }
}

/* A message is cut so that the object stays whole, however many characters need escaping. */
static char *json_line(const char *level, const char *message, const struct log_field *fields) {
    char cut[PIPE_BUF / 3];
    text_copy(cut, sizeof cut, message);
    OWNED(buffer_clear) struct buffer line = {0};
    buffer_printf(&line, "{\"time\":\"%s\",\"program\":\"%s\",\"level\":\"%s\",\"message\":",
                  format_time(clock_now()).text, state.program, level);
    buffer_add_json_string(&line, cut);
    add_fields(&line, fields);
    buffer_add_byte(&line, '}');
    return text_clean_utf8(line.data, line.size);
}

static char *text_line(const char *level, const char *message, const struct log_field *fields) {
    OWNED(buffer_clear) struct buffer line = {0};
    buffer_printf(&line, "%s %s %s: %s", format_time(clock_now()).text, state.program, level,
                  message);
    add_fields(&line, fields);
    return text_printable(line.data, false);
}

static bool write_without_sigpipe(const char *line) {
    sigset_t pipe_signal, before;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
    bool written = write_all(STDERR_FILENO, line, strlen(line));
    if (!written && errno == EPIPE)
        sigtimedwait(&pipe_signal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return written;
}

/* A line is at most PIPE_BUF bytes, which a pipe that polls writable takes whole and at once. */
static bool write_line(const char *level, const char *message, const struct log_field *fields) {
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    bool is_file = lseek(STDERR_FILENO, 0, SEEK_CUR) >
                   0; /* A plain file, which neither blocks nor raises SIGPIPE. */
    if (!is_file && TEMP_FAILURE_RETRY(poll(&output, 1, state.dropped ? 0 : WRITE_TIMEOUT_MS)) <= 0)
        return false;
    OWNED(drop_memory) char *whole = (state.json ? json_line : text_line)(level, message, fields);
    char line[PIPE_BUF];
    text_copy(line, sizeof line - 1, whole);
    memcpy(line + strlen(line), "\n", 2);
    return is_file ? write_all(STDERR_FILENO, line, strlen(line)) : write_without_sigpipe(line);
}

static void log_line(const char *level, const char *message, const struct log_field *fields) {
    pthread_mutex_lock(&state.mutex);
    if (state.dropped) {
        char notice[100];
        snprintf(notice, sizeof notice, "%zu log lines were dropped: nothing was reading them.",
                 state.dropped);
        if (write_line("warning", notice, NULL))
            state.dropped = 0;
    }
    if (state.dropped || !write_line(level, message, fields))
        state.dropped++;
    pthread_mutex_unlock(&state.mutex);
}

void log_fields(const char *message, const struct log_field *fields) {
    log_line("info", message, fields);
}

PRINTF_LIKE(2, 0) static void log_message(const char *level, const char *format, va_list values) {
    int saved = errno;
    OWNED(buffer_clear) struct buffer raw = {0};
    buffer_vprintf(&raw, format, values);
    OWNED(drop_memory) char *message = text_printable(text_trim(raw.data), false);
    log_line(level, message, NULL);
    errno = saved;
}

#define DEFINE_LEVEL(level)                                                                        \
    void log_##level(const char *format, ...) {                                                    \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        log_message(#level, format, values);                                                       \
        va_end(values);                                                                            \
    }

DEFINE_LEVEL(info)
DEFINE_LEVEL(warning)
DEFINE_LEVEL(error)
