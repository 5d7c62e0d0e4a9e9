#include "job/pipeline_tags.h"

#include <stdlib.h>
#include <string.h>

#include "base/digest.h"
#include "base/text.h"
#include "job/fields.h"

#define ID_PREFIX "pipeline-"
#define ID_DIGITS 12

char *pipeline_id_make(const char *idempotency_key) {
    OWNED(drop_memory) char *seed = idempotency_key ? xstrdup(idempotency_key) : random_hex(16);
    return xasprintf(ID_PREFIX "%.*s", ID_DIGITS, digest_of(seed, strlen(seed)).hex);
}

bool pipeline_id_is_valid(const char *word) {
    return text_starts_with(word, ID_PREFIX) && strlen(word) == strlen(ID_PREFIX) + ID_DIGITS &&
           strspn(word + strlen(ID_PREFIX), "0123456789abcdef") == ID_DIGITS;
}

void pipeline_tag_specs(json_t *specs, const char *id, const char *name) {
    size_t count = json_array_size(specs);
    for (size_t i = 0; i < count; i++) {
        json_t *spec = json_array_get(specs, i);
        if (!field_get((struct section){spec, ""}, "metadata"))
            json_object_set_new(spec, "metadata", json_object());
        json_t *metadata = json_object_get(spec, "metadata");
        json_object_set_new(metadata, PIPELINE_TAG, json_string(id));
        json_object_set_new(metadata, PIPELINE_STEP_TAG, json_sprintf("%zu/%zu", i + 1, count));
        json_object_del(metadata, PIPELINE_NAME_TAG);
        if (name)
            json_object_set_new(metadata, PIPELINE_NAME_TAG, json_text(name));
    }
}

const char *pipeline_tag_of(const json_t *job, const char *tag) {
    return json_get_text(json_object_get(json_object_get(job, "spec"), "metadata"), tag);
}

size_t pipeline_size_of(const json_t *job) {
    const char *step = pipeline_tag_of(job, PIPELINE_STEP_TAG);
    const char *slash = step ? strchr(step, '/') : NULL;
    return slash ? strtoul(slash + 1, NULL, 10) : 0;
}
