#include "job/metric_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"

/* For one pattern on one line: a few milliseconds. */
#define MAX_STEPS 200000
#define BYTES_PER_STEP 16
#define MAX_HEAP_KIB 4096

struct metric_pattern {
    pcre2_code *code;
    pcre2_match_context *context;
    pcre2_match_data *data;
};

bool metric_pattern_compile(const char *text, struct metric_pattern **out, struct error *err) {
    int problem;
    PCRE2_SIZE offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
                                     PCRE2_UTF | PCRE2_MATCH_INVALID_UTF | PCRE2_AUTO_CALLOUT |
                                         PCRE2_NEVER_BACKSLASH_C,
                                     &problem, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR why[160];
        pcre2_get_error_message(problem, why, sizeof why);
        return fail(err, ERROR_INVALID, "is not a regular expression: %s, at byte %zu.",
                    (const char *)why, offset);
    }
    uint32_t groups;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &groups);
    if (groups != 1) {
        pcre2_code_free(code);
        return fail(
            err, ERROR_INVALID,
            "has %u groups, and needs one, around the number: \\bloss ([0-9.e-]+). Write any "
            "other as (?:...).",
            groups);
    }
    *out = xcalloc(1, sizeof **out);
    **out = (struct metric_pattern){code, pcre2_match_context_create(NULL),
                                    pcre2_match_data_create_from_pattern(code, NULL)};
    pcre2_set_heap_limit((*out)->context, MAX_HEAP_KIB);
    return true;
}

void drop_metric_pattern(struct metric_pattern **pattern) {
    if (!*pattern)
        return;
    pcre2_match_data_free((*pattern)->data);
    pcre2_match_context_free((*pattern)->context);
    pcre2_code_free((*pattern)->code);
    free(TAKE(*pattern));
}

/* PCRE2's own match limit starts again at each position of the line, and counts a repeat as one
 * step however far it runs. */
static int count_step(pcre2_callout_block *block, void *context) {
    struct metric_match *match = context;
    int64_t position = (int64_t)block->current_position;
    match->steps += 1 + max_i64(position - match->position, 0) / BYTES_PER_STEP;
    match->position = position;
    return match->steps > MAX_STEPS ? PCRE2_ERROR_MATCHLIMIT : 0;
}

enum match_result metric_pattern_find(struct metric_pattern *pattern, const char *line, size_t size,
                                      struct metric_match *match) {
    pcre2_set_callout(pattern->context, count_step, match);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(pattern->data);
    while (match->next < size) {
        int result = pcre2_match(pattern->code, (PCRE2_SPTR)line, size, match->next, 0,
                                 pattern->data, pattern->context);
        if (result < 0)
            return result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_SLOW;
        match->next = found[1] > match->next ? found[1] : match->next + 1;
        if (result > 1 && found[2] < found[3]) {
            match->start = found[2];
            match->end = found[3];
            return MATCH_FOUND;
        }
    }
    return MATCH_NONE;
}
