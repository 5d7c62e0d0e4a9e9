#include "protocol/record.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

bool record_append(int fd, const json_t *entry) {
    /* The first newline ends whatever a full disk cut short. One write keeps the line in one
     * piece. */
    OWNED(buffer_clear) struct buffer line = {0};
    buffer_add_byte(&line, '\n');
    buffer_add_json(&line, entry);
    buffer_add_byte(&line, '\n');
    ssize_t written = write(fd, line.data, line.size);
    if (written >= 0 && (size_t)written < line.size)
        errno = ENOSPC;
    return written == (ssize_t)line.size;
}

json_t *record_read(int fd, int64_t *offset) {
    OWNED(buffer_clear) struct buffer text = {0};
    char block[4096];
    for (ssize_t got; (got = pread(fd, block, sizeof block, *offset + (off_t)text.size)) > 0;)
        buffer_add(&text, block, (size_t)got);

    json_t *entries = json_array();
    size_t start = 0;
    while (start < text.size) {
        const char *newline = memchr(text.data + start, '\n', text.size - start);
        if (!newline)
            break;
        size_t size = (size_t)(newline - text.data) - start;
        json_t *entry = size ? json_loadb(text.data + start, size, 0, NULL) : NULL;
        if (entry)
            json_array_append_new(entries, entry);
        start += size + 1;
    }
    *offset += (int64_t)start;
    return entries;
}

bool record_is_locked(int fd) {
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return true;
    flock(fd, LOCK_UN);
    return false;
}

json_t *record_failed_end(const char *kind, const char *message) {
    return json_pack("{s:n, s:n, s:{s:s, s:o, s:n, s:s}}", "exit_code", "signal", "failure", "kind",
                     kind, "message", json_text(message), "hint", "log_tail", "");
}
