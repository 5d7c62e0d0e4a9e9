/* Sizes, durations and amounts, as people write them and as we show them. */
#pragma once

#include "base/error.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* Durations and times are in milliseconds. */
#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Amounts of CPUs, GPUs and custom resources are in thousandths. */
#define WHOLE INT64_C(1000)

/* Each refuses what is negative or absurdly large, with a message that quotes the text. */
/* "512MiB", "4G", "1.5 gb", "100": every suffix is a power of 1024. */
bool parse_size(const char *text, int64_t *bytes, struct error *err);
/* "90s", "1h30m", "2d", "250ms", "01:30:00"; a bare number is seconds. */
bool parse_duration(const char *text, int64_t *milliseconds, struct error *err);
/* "2", "0.25". More than zero never rounds to zero. */
bool parse_amount(const char *text, int64_t *thousandths, struct error *err);

/* Returned by value, so that `format_size(n).text` can be an argument of printf. */
struct short_text {
    char text[40];
};

struct short_text format_size(int64_t bytes);            /* "1.5 GiB" */
struct short_text format_duration(int64_t milliseconds); /* "1h30m", "45s", "250ms" */
struct short_text format_amount(int64_t thousandths);    /* "2", "0.25" */
