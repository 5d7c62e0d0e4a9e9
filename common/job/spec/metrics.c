/* `metrics`: the patterns that find curves in a job's output. */
#include "job/curve.h"
#include "job/metric_pattern.h"
#include "job/spec/table.h"

#define MAX_PATTERNS 32
#define MAX_PATTERN_SIZE 1024

static bool check_pattern(struct section given, const char *name, struct error *err) {
    const char *problem = series_name_problem(name), *text = NULL;
    if (problem)
        return fail_member(err, given, name, "has a name that %s.", problem);
    if (!field_text(given, name, MAX_PATTERN_SIZE, &text, err))
        return false;
    OWNED(drop_metric_pattern) struct metric_pattern *pattern = NULL;
    struct error why;
    return metric_pattern_compile(text, &pattern, &why) ||
           fail_member(err, given, name, "%s", why.message);
}

bool parse_metrics(const struct field_input *in, json_t **out, struct error *err) {
    struct section given;
    if (!field_section(in->given, "metrics", "metrics", &given, err))
        return false;
    if (json_object_size(given.object) > MAX_PATTERNS)
        return fail_member(err, in->given, "metrics", "may have at most %d patterns.",
                           MAX_PATTERNS);
    *out = json_object();
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)given.object, name, value) {
        if (json_is_null(value))
            continue;
        if (!check_pattern(given, name, err))
            return false;
        json_object_set(*out, name, value);
    }
    return json_object_size(*out) != 1 || !json_object_get(*out, STEP_KEY) ||
           fail_member(err, given, STEP_KEY,
                       "gives the other patterns' points their step, and there is no other.");
}
