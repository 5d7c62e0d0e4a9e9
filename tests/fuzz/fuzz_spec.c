/* A job file or request body, as a spec, as a patch and as a queue's settings. */
#include "fuzz.h"
#include "job/shape.h"

/* What is accepted is accepted again unchanged, which a rerun relies on. */
static void check_accepted(const json_t *accepted, const struct queue_settings *queue) {
    struct error err;
    OWNED(drop_memory) char *text = json_to_text(accepted);
    OWNED(drop_json) json_t *stored = json_loads(text, 0, NULL);
    OWNED(job_spec_clear) struct job_spec again = {0};
    REQUIRE(job_spec_parse(stored, queue, true, &again, &err));
    OWNED(drop_memory) char *text_again = json_to_text(again.accepted);
    REQUIRE(text_equal(text, text_again));
    OWNED(shape_clear) struct shape shape = {0};
    shape_from_spec(&again, "ada", NULL, 0, &shape);
    REQUIRE(shape.demand.cpus >= 0 && shape.demand.gpus >= 0 && shape.demand.memory >= 0);
}

static void try_as_spec(const json_t *request) {
    struct error err;
    OWNED(drop_json) json_t *plain = json_pack("{ss}", "entrypoint", "true"), *none = json_object();
    OWNED(queue_settings_clear) struct queue_settings queue = {0};
    OWNED(job_spec_clear) struct job_spec spec = {0}, original = {0};
    REQUIRE(queue_settings_parse("default", none, &queue, &err));
    if (job_spec_parse(request, &queue, true, &spec, &err))
        check_accepted(spec.accepted, &queue);

    REQUIRE(job_spec_parse(plain, &queue, true, &original, &err));
    OWNED(spec_patch_clear) struct spec_patch patch = {0};
    if (job_spec_patch(&original, request, &queue, true, &patch, &err))
        check_accepted(patch.spec.accepted, &queue);
}

/* The scheduler parses stored settings again, and stops if it cannot. */
static void try_as_queue(const json_t *request) {
    struct error err;
    OWNED(queue_settings_clear) struct queue_settings queue = {0}, again = {0};
    if (!queue_settings_parse("q", request, &queue, &err))
        return;
    OWNED(drop_memory) char *text = json_to_text(queue.json);
    OWNED(drop_json) json_t *stored = json_loads(text, 0, NULL);
    REQUIRE(queue_settings_parse("q", stored, &again, &err));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error err;
    OWNED(drop_json) json_t *request = NULL;
    if (json_parse((const char *)data, size, &request, &err) ||
        yaml_parse((const char *)data, size, &request, &err)) {
        try_as_spec(request);
        try_as_queue(request);
    }
    return 0;
}
