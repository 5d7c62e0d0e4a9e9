#include "service/submit/new_jobs.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "service/auth/keys.h"
#include "service/notify/topics.h"
#include "store/store.h"

/* Jobs with the same key are likely to find each other's environment, or else code, cached. */
static int64_t cache_key(const json_t *spec) {
    static const char *const deciding[] = {"pip", "conda", "project", "working_dir"};
    for (size_t i = 0; i < COUNT_OF(deciding); i++) {
        const json_t *value = json_object_get(json_object_get(spec, "runtime_env"), deciding[i]);
        if (!value)
            continue;
        OWNED(drop_memory) char *text = json_to_text(value);
        struct digest digest = digest_of(text, strlen(text));
        digest.hex[15] = '\0';
        return strtoll(digest.hex, NULL, 16);
    }
    return 0;
}

/* These leave out what is missing or empty. */
static void add_raw(struct buffer *out, const char *key, const char *json) {
    if (json)
        buffer_printf(out, ",\"%s\":%s", key, json);
}

static void add_text(struct buffer *out, const char *key, const char *text) {
    if (!text)
        return;
    add_raw(out, key, "");
    buffer_add_json_string(out, text);
}

static void add_json(struct buffer *out, const char *key, const json_t *json) {
    if (!json || json_is_null(json) || (json_is_object(json) && json_object_size(json) == 0))
        return;
    add_raw(out, key, "");
    buffer_add_json(out, json);
}

static void add_sealed(struct buffer *out, const char *key, const struct keys *keys,
                       const char *job_id, const json_t *secrets) {
    if (json_object_size(secrets) == 0)
        return;
    OWNED(buffer_clear) struct buffer sealed = {0};
    keys_seal(keys, job_id, secrets, &sealed);
    OWNED(drop_memory) char *hex = xcalloc(2 * sealed.size + 1, 1);
    hex_encode(hex, sealed.data, sealed.size);
    buffer_printf(out, ",\"%s\":\"\\\\x%s\"", key, hex);
}

void new_jobs_clear(struct new_jobs *jobs) {
    buffer_clear(&jobs->list);
    buffer_clear(&jobs->specs);
    free(jobs->arrivals);
}

/* The spec is stored as the very text that replies carry. */
void new_jobs_add(struct new_jobs *jobs, const struct service *service, const struct origin *origin,
                  const struct draft *draft) {
    const struct job_record *job = &draft->job;
    const json_t *spec = draft->spec.accepted;
    struct arrival *arrival = APPEND(jobs->arrivals, jobs->count);
    *arrival = (struct arrival){job->shape, {.cache_key = cache_key(spec)}};
    text_copy(arrival->head.id, sizeof arrival->head.id, job->id);

    struct buffer *out = &jobs->list;
    if (out->size) {
        out->data[out->size - 1] = ',';
        buffer_add_byte(&jobs->specs, '\n');
    } else {
        buffer_add_byte(out, '[');
    }
    buffer_add_text(&jobs->specs, job->spec);
    buffer_printf(out, "{\"id\":\"%s\",\"shape\":%" PRId64 ",\"cache_key\":%" PRId64, job->id,
                  job->shape, arrival->head.cache_key);
    add_text(out, "owner", job->owner);
    add_text(out, "account", job->account);
    add_text(out, "queue", json_get_text(spec, "queue"));
    add_text(out, "share_key", json_get_text(spec, "share_key"));
    add_text(out, "name", job->name);
    add_text(out, "parent_id", job->parent);
    add_text(out, "checkpoint", origin->checkpoint);
    add_raw(out, "ancestors", job->ancestors);
    add_raw(out, "params", job->params);
    if (job->params)
        buffer_printf(out, ",\"index\":%" PRId64, job->index);
    add_raw(out, "secret_names", job->secret_names);
    add_sealed(out, "secrets", service->keys, job->id, draft->spec.secrets);
    add_json(out, "queue_timeout", json_object_get(spec, "queue_timeout"));
    add_json(out, "metadata", json_object_get(spec, "metadata"));
    add_text(out, "webhook_origin", draft->webhook_origin);
    if (draft->spec.webhook_secret) {
        OWNED(drop_json) json_t *secret = json_pack("{ss}", "secret", draft->spec.webhook_secret);
        add_sealed(out, "webhook_secret", service->keys, job->id, secret);
    }
    buffer_add_text(out, "}]");
}

bool new_jobs_insert(struct new_jobs *jobs, struct service *service, struct rows **out,
                     struct error *err) {
    if (!store_query(service->requests, sql_insert_jobs, out, err, TEXT(jobs->list.data),
                     TEXT(jobs->specs.data)))
        return false;
    OWNED(buffer_clear) struct buffer topics = {0};
    for (size_t i = 0; i < jobs->count; i++) {
        int64_t key = jobs->arrivals[i].head.job = rows_integer(*out, (int)i, "key");
        topics_add(&topics, (struct topic){TOPIC_JOB, key});
    }
    inbox_note_arrivals(service->inbox, jobs->arrivals, jobs->count);
    service_announce_known(service, topics.data);
    return true;
}

void new_jobs_write_trials(const struct origin *origin, const struct draft *draft, size_t item,
                           struct buffer *out) {
    OWNED(drop_memory) char *spec = job_spec_of_trials(&draft->spec);
    buffer_printf(out, "{\"item\":%zu,\"trial_spec\":%s", item, spec);
    if (origin->source) {
        buffer_printf(out, ",\"source\":%" PRId64, origin->source->key);
        add_raw(out, "only_failed", origin->only_failed ? "true" : "false");
        add_raw(out, "resume", origin->checkpoint ? "true" : "false");
    } else {
        add_raw(out, "params", "");
        job_spec_add_trial_params(&draft->spec, out);
    }
    buffer_add_byte(out, '}');
}
