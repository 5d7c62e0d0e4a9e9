#include "keeper/output/line_digest.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/units.h"

#define ESCAPE '\033'
#define FNV_PRIME UINT64_C(1099511628211)

/* Not ns or us, in which simulations count their own progress. */
static const char *const time_units[] = {
    "s",    "ms",     "m",       "h",  "d",   "sec",  "secs",  "second", "seconds", "min",
    "mins", "minute", "minutes", "hr", "hrs", "hour", "hours", "day",    "days",    NULL};
/* The number after one of these is a time, also without a unit. */
static const char *const time_labels[] = {"elapsed", "uptime", "waited", "eta", "timestamp", NULL};
static const char *const months[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul",
                                     "Aug", "Sep", "Oct", "Nov", "Dec", NULL};
static const char *const calendar_words[] = {"Mon", "Tue", "Wed", "Thu", "Fri",
                                             "Sat", "Sun", "AM",  "PM",  NULL};

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/* CSI ends with a letter or the like, OSC with a bell or a backslash, and the rest at once. */
static size_t escape_size(const char *at, size_t left) {
    size_t size = 2;
    if (left > 1 && at[1] == '[')
        while (size < left && (at[size++] & 0x40) == 0)
            continue;
    else if (left > 1 && at[1] == ']')
        while (size < left && !strchr("\a\\", at[size++]))
            continue;
    return size;
}

size_t line_strip_escapes(char *line, size_t size) {
    size_t kept = 0;
    for (size_t at = 0; at < size;) {
        if (line[at] == ESCAPE) {
            at += escape_size(line + at, size - at);
            continue;
        }
        line[kept++] = (char)(line[at] ? line[at] : ' ');
        at++;
    }
    line[kept] = '\0';
    return kept;
}

size_t line_clean(char *line, size_t size) {
    size_t kept = 0;
    for (size_t at = 0; at < size;
         at += line[at] == ESCAPE ? escape_size(line + at, size - at) : 1) {
        if ((unsigned char)line[at] > ' ')
            line[kept++] = line[at];
        else if (line[at] != ESCAPE && kept > 0 && line[kept - 1] != ' ')
            line[kept++] = ' ';
    }
    kept -= kept > 0 && line[kept - 1] == ' ';
    line[kept] = '\0';
    return kept;
}

/* Each of the following returns the size of what it finds at the start of the text, or 0. */

static size_t digits(const char *at) {
    size_t size = 0;
    while (is_digit(at[size]))
        size++;
    return size;
}

static size_t letters(const char *at) {
    size_t size = 0;
    while (is_letter(at[size]))
        size++;
    return size;
}

static size_t fraction(const char *at, const char *points) {
    return *at && strchr(points, *at) && is_digit(at[1]) ? 1 + digits(at + 1) : 0;
}

static size_t word_among(const char *at, const char *const *words) {
    size_t size = letters(at);
    for (; size && *words; words++)
        if (**words == *at && strncmp(at, *words, size) == 0 && !(*words)[size])
            return size;
    return 0;
}

static size_t time_label(const char *at) {
    size_t size = letters(at);
    for (const char *const *label = time_labels; *label; label++)
        if (**label == (*at | 0x20) && strncasecmp(at, *label, size) == 0 && !(*label)[size])
            return size;
    return 0;
}

/* 0:07, 12:00:03,125 */
static size_t clock_time(const char *at) {
    size_t first = digits(at), size = first;
    while (first && at[size] == ':' && digits(at + size + 1) == 2)
        size += 3;
    return size > first ? size + fraction(at + size, ".,") : 0;
}

/* Any other date is a count, as in a job that works through a year of days. */
static bool is_about_today(int64_t now, const char *year, const char *month, const char *day) {
    struct tm noon = {.tm_year = (int)strtol(year, NULL, 10) - 1900,
                      .tm_mon = (int)strtol(month, NULL, 10) - 1,
                      .tm_mday = (int)strtol(day, NULL, 10),
                      .tm_hour = 12};
    return llabs(timegm(&noon) - now) < 2 * DAY / SECOND;
}

/* 2026-12-31, 12/31/2026, 31.12.2026, and the day of "31 Dec" */
static size_t date(const char *at, int64_t now) {
    size_t first = digits(at);
    char mark = at[first];
    if (mark == ' ')
        return first <= 2 && word_among(at + first + 1, months) ? first : 0;
    if (!mark || !strchr("-/.", mark) || digits(at + first + 1) != 2 || at[first + 3] != mark)
        return 0;
    size_t last = digits(at + first + 4);
    bool is_today = first == 4 ? last == 2 && is_about_today(now, at, at + 5, at + 8)
                               : first == 2 && last == 4 &&
                                     (is_about_today(now, at + 6, at, at + 3) ||
                                      is_about_today(now, at + 6, at + 3, at));
    return is_today ? first + 4 + last : 0;
}

/* In seconds or milliseconds, and near enough to the present not to be a count. */
static size_t unix_timestamp(const char *at, int64_t now) {
    size_t size = digits(at);
    if (size != 10 && size != 13)
        return 0;
    int64_t seconds = strtoll(at, NULL, 10) / (size == 13 ? SECOND : 1);
    return llabs(seconds - now) < DAY / SECOND ? size + fraction(at + size, ".") : 0;
}

/* 12s, 3 min, 1.2s/it, 8.5 MB/s */
static size_t duration_or_rate(const char *at) {
    size_t size = digits(at);
    size += fraction(at + size, ".");
    size += at[size] == ' ';
    size_t unit = letters(at + size);
    const char *rest = at + size + unit;
    if (unit && *rest == '/' &&
        (word_among(at + size, time_units) || word_among(rest + 1, time_units)))
        return size + unit + 1 + letters(rest + 1);
    return *rest != '=' && word_among(at + size, time_units) ? size + unit : 0;
}

/* Arrows, boxes, blocks, Braille and emoji, of which bars and spinners are made. */
static size_t drawing(const char *at) {
    const unsigned char *byte = (const unsigned char *)at;
    if (byte[0] == 0xe2 && byte[1] >= 0x80 && byte[1] <= 0xaf && byte[2])
        return 3;
    return byte[0] == 0xf0 && byte[1] == 0x9f && byte[2] && byte[3] ? 4 : 0;
}

static size_t time_in_digits(const char *line, const char *at, int64_t now) {
    /* As "I1231 12:00:03" in the logs of PyTorch and TensorFlow. */
    if (at > line && strchr("IWE", at[-1]) && digits(at) == 4 && at[4] == ' ' && clock_time(at + 5))
        return 4;
    /* A number that ends a name, as in rank0:12 or fold3 s, is no time; 1h30m has two. */
    if (at > line && is_letter(at[-1]) && !(at > line + 1 && is_digit(at[-2])))
        return 0;
    size_t size = clock_time(at);
    size = size ? size : date(at, now);
    size = size ? size : unix_timestamp(at, now);
    return size ? size : duration_or_rate(at);
}

static void mix(uint64_t *hash, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        *hash = (*hash ^ (unsigned char)text[i]) * FNV_PRIME;
    *hash = (*hash + 1) * FNV_PRIME;
}

struct scan {
    struct line_digest digest;
    bool expects_time; /* The next number is one. */
};

static size_t take_word(struct scan *scan, const char *at) {
    size_t size = letters(at);
    bool is_month = word_among(at, months);
    /* As in "elapsed time: 12" and "elapsed_s=12". */
    bool goes_on = scan->expects_time &&
                   (word_among(at, time_units) || (size == 4 && !strncasecmp(at, "time", size)));
    scan->expects_time = is_month || goes_on || time_label(at);
    if (!is_month && !word_among(at, calendar_words)) {
        mix(&scan->digest.content, at, size);
        mix(&scan->digest.wording, at, size);
    }
    return size;
}

static size_t take_number(struct scan *scan, const char *line, const char *at, int64_t now) {
    size_t size = time_in_digits(line, at, now);
    if (!size) {
        size = digits(at);
        size += fraction(at + size, ".");
        if (!scan->expects_time)
            mix(&scan->digest.content, at, size);
    }
    scan->expects_time = false;
    return size;
}

static size_t take_other(struct scan *scan, const char *at) {
    size_t size = drawing(at);
    if (!size && (unsigned char)*at >= 0x80) {
        mix(&scan->digest.content, at, 1);
        mix(&scan->digest.wording, at, 1);
    }
    scan->expects_time &= strchr(" :=_\"'(", *at) != NULL;
    return size ? size : 1;
}

struct line_digest line_digest(const char *line, int64_t unix_time) {
    struct scan scan = {0};
    for (const char *at = line; *at;)
        at += is_letter(*at)  ? take_word(&scan, at)
              : is_digit(*at) ? take_number(&scan, line, at, unix_time)
                              : take_other(&scan, at);
    return scan.digest;
}
