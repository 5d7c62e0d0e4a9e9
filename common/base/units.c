#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct quantity {
    const char *name, *examples;
    int64_t most;
    const char *most_text;
};

static const struct quantity sizes = {"a size", "512MiB or 4G", GIB *GIB, "1024 PiB"};
static const struct quantity durations = {"a duration", "90s, 1h30m or 2d", 36500 * DAY,
                                          "100 years"};
static const struct quantity amounts = {"an amount", "2 or 0.25", 1000000000 * WHOLE, "a billion"};

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t\r\n");
}

/* A decimal number, perhaps with the exponent that JSON writers use. strtold alone would also
 * take signs, hex, "inf" and "nan". */
static bool read_number(const char **at, long double *number) {
    const char *start = skip_spaces(*at);
    char *end = NULL;
    *number = strtold(start, &end);
    if (end == start || !(isdigit((unsigned char)*start) || *start == '.') ||
        strspn(start, "0123456789.eE+-") < (size_t)(end - start))
        return false;
    *at = skip_spaces(end);
    return true;
}

static bool finish(const struct quantity *quantity, const char *text, bool valid, long double value,
                   int64_t *out, struct error *err) {
    const char *start = skip_spaces(text);
    if (start[0] == '-' && (isdigit((unsigned char)start[1]) || start[1] == '.'))
        return fail(err, ERROR_INVALID, "\"%.80s\" is negative, which %s cannot be.", text,
                    quantity->name);
    if (!valid)
        return fail(err, ERROR_INVALID, "\"%.80s\" is not %s, such as %s.", text, quantity->name,
                    quantity->examples);
    if (value > quantity->most)
        return fail(err, ERROR_INVALID, "\"%.80s\" is too large: the most is %s.", text,
                    quantity->most_text);
    *out = max_i64((int64_t)(value + 0.5L), value > 0);
    return true;
}

bool parse_size(const char *text, int64_t *bytes, struct error *err) {
    static const char prefixes[] = "kmgtp";
    const char *at = text;
    long double value;
    bool valid = read_number(&at, &value);
    const char *prefix = *at ? strchr(prefixes, tolower((unsigned char)*at)) : NULL;
    if (prefix) {
        value *= (long double)(KIB << 10 * (prefix - prefixes));
        at += 1 + (tolower((unsigned char)at[1]) == 'i');
    }
    at += tolower((unsigned char)*at) == 'b';
    return finish(&sizes, text, valid && !*skip_spaces(at), value, bytes, err);
}

static int64_t read_time_unit(const char **at) {
    static const struct {
        const char *names[5];
        int64_t length;
    } units[] = {
        {{"ms"}, 1},
        {{"s", "sec", "secs", "second", "seconds"}, SECOND},
        {{"m", "min", "mins", "minute", "minutes"}, MINUTE},
        {{"h", "hr", "hrs", "hour", "hours"}, HOUR},
        {{"d", "day", "days"}, DAY},
        {{"w", "week", "weeks"}, 7 * DAY},
    };
    size_t size = 0;
    while (isalpha((unsigned char)(*at)[size]))
        size++;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        for (size_t j = 0; j < COUNT_OF(units[i].names) && units[i].names[j]; j++)
            if (strlen(units[i].names[j]) == size && !strncasecmp(*at, units[i].names[j], size)) {
                *at = skip_spaces(*at + size);
                return units[i].length;
            }
    return 0;
}

/* [D-]H:MM:SS. Two fields are refused: some read them as hours and some as minutes. */
static bool read_clock_duration(const char *at, long double *total) {
    long double days = 0, hours, minutes, seconds;
    if (strchr(at, '-') && (!read_number(&at, &days) || *at++ != '-'))
        return false;
    if (!read_number(&at, &hours) || *at++ != ':' || !read_number(&at, &minutes) || *at++ != ':' ||
        !read_number(&at, &seconds) || *at || minutes >= 60 || seconds >= 60)
        return false;
    *total = days * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND;
    return true;
}

static bool read_unit_duration(const char *at, long double *total) {
    int64_t previous = INT64_MAX;
    do {
        long double number;
        if (!read_number(&at, &number))
            return false;
        int64_t unit = !*at && previous == INT64_MAX ? SECOND : read_time_unit(&at);
        if (!unit || unit >= previous)
            return false;
        *total += number * unit;
        previous = unit;
    } while (*at);
    return true;
}

bool parse_duration(const char *text, int64_t *milliseconds, struct error *err) {
    long double total = 0;
    bool valid =
        strchr(text, ':') ? read_clock_duration(text, &total) : read_unit_duration(text, &total);
    return finish(&durations, text, valid, total, milliseconds, err);
}

bool parse_amount(const char *text, int64_t *thousandths, struct error *err) {
    const char *at = text;
    long double value;
    bool valid = read_number(&at, &value) && !*at;
    return finish(&amounts, text, valid, value * WHOLE, thousandths, err);
}

/* A number without the zeros that end its fraction. */
static struct short_text format_decimal(long double value, int places, const char *suffix) {
    struct short_text out;
    size_t size = snprintf(out.text, sizeof out.text, "%.*Lf", places, value);
    while (out.text[size - 1] == '0')
        size--;
    size -= out.text[size - 1] == '.';
    snprintf(out.text + size, sizeof out.text - size, "%s", suffix);
    return out;
}

struct short_text format_size(int64_t bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", " TiB", " PiB"};
    long double value = bytes;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && (value >= 1023.95L || value <= -1023.95L); unit++)
        value /= 1024;
    return format_decimal(value, 1, units[unit]);
}

struct short_text format_duration(int64_t milliseconds) {
    static const struct {
        int64_t length;
        char letter;
    } units[] = {{DAY, 'd'}, {HOUR, 'h'}, {MINUTE, 'm'}, {SECOND, 's'}};
    if (milliseconds > 0 && milliseconds < SECOND)
        return format_decimal(milliseconds, 1, "ms");
    if (milliseconds < 10 * SECOND)
        return format_decimal((long double)max_i64(milliseconds, 0) / SECOND, 1, "s");
    struct short_text out = {""};
    for (size_t i = 0, size = 0; i < COUNT_OF(units); i++) {
        if (milliseconds >= units[i].length)
            size += snprintf(out.text + size, sizeof out.text - size, "%" PRId64 "%c",
                             milliseconds / units[i].length, units[i].letter);
        milliseconds %= units[i].length;
    }
    return out;
}

struct short_text format_amount(int64_t thousandths) {
    if (thousandths % WHOLE)
        return format_decimal((long double)thousandths / WHOLE, 3, "");
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64, thousandths / WHOLE);
    return out;
}
