/* The model's jobs: their shapes, and those that hold room. */
#include "base/text.h"
#include "server/scheduler/model.h"
#include "service/notify/topics.h"
#include "store/jobs.h"

#define SHAPES_AT_ONCE 32

static void free_shape(void *memory) {
    struct model_shape *shape = memory;
    shape_clear(&shape->shape);
    free(shape);
}

static void free_holder(void *memory) {
    struct model_holder *holder = memory;
    free(holder->name);
    free(holder->runs);
    free(holder);
}

static bool take_shape(struct model *model, const struct shape_record *record, struct error *err) {
    OWNED(job_spec_clear) struct job_spec spec = {0};
    if (!job_spec_from_text(record->spec, &spec, err))
        return false;
    struct model_shape *shape = xcalloc(1, sizeof *shape);
    shape->id = record->shape;
    struct ancestors ancestors = ancestors_parse(record->ancestors);
    shape_from_spec(&spec, record->owner, ancestors.keys, ancestors.count, &shape->shape);
    if (record->pinned_to)
        shape_pin(&shape->shape, record->pinned_to);
    keyed_insert(&model->shapes, shape);
    return true;
}

/* A few at a time, since each comes with a whole spec. */
static bool load_shapes_of(struct model *model, const struct key_list *jobs, struct error *err) {
    for (size_t first = 0; first < jobs->count; first += SHAPES_AT_ONCE) {
        size_t count = (size_t)min_i64((int64_t)(jobs->count - first), SHAPES_AT_ONCE);
        OWNED(records_clear) struct shape_records shapes = {0};
        if (!store_load_shapes_of(model->store, jobs->items + first, count, &shapes, err))
            return false;
        for (size_t i = 0; i < shapes.count; i++)
            if (!keyed_find(&model->shapes, shapes.items[i].shape) &&
                !take_shape(model, &shapes.items[i], err))
                return false;
    }
    return true;
}

bool model_load_shapes(struct model *model, const struct live_jobs *jobs, struct error *err) {
    OWNED(records_clear) struct key_list samples = {0};
    struct map sampled = {0};
    for (const struct live_job *job = jobs->items; job < jobs->items + jobs->count; job++)
        if (!keyed_find(&model->shapes, job->shape) &&
            !map_put(&sampled, &job->shape, sizeof job->shape, model))
            *APPEND(samples.items, samples.count) = job->job;
    map_clear(&sampled, NULL);
    return load_shapes_of(model, &samples, err);
}

/* For a job whose shape could not be read, since its sample changed between two queries. */
static void read_again(struct model *model, int64_t job) {
    OWNED(buffer_clear) struct buffer topic = {0};
    topics_add(&topic, (struct topic){TOPIC_JOB, job});
    inbox_note(model->service->inbox, topic.data);
    model->incomplete = true;
}

static void note_warm(struct model_node *node, int64_t cache_key) {
    if (!node || !cache_key)
        return;
    for (size_t i = 0; i < WARM_KEYS; i++)
        if (node->warm[i] == cache_key)
            return;
    node->warm[node->warm_count++ % WARM_KEYS] = cache_key;
}

static struct model_holder *add_holder(struct model *model, struct model_shape *shape,
                                       const char *id, const struct live_job *job) {
    struct model_holder *holder = xcalloc(1, sizeof *holder);
    *holder = (struct model_holder){
        .job = job->job,
        .name = xstrdup(job->name),
        .shape = shape,
        .attempt = job->attempt,
        .assigned_at = job->assigned_at,
    };
    text_copy(holder->id, sizeof holder->id, id);
    keyed_insert(&model->holders, holder);
    return holder;
}

static void add_run(struct model *model, struct model_holder *holder, struct model_run run,
                    int64_t cache_key) {
    *APPEND(holder->runs, holder->run_count) = run;
    note_warm(keyed_find(&model->nodes, run.node), cache_key);
}

static void read_run(struct model *model, struct model_shape *shape, const struct live_job *job) {
    struct model_holder *holder = keyed_find(&model->holders, job->job);
    if (!holder) {
        holder = add_holder(model, shape, job->id, job);
        holder->started_at = job->started_at;
        holder->is_stopping = job->is_stopping;
        holder->stopped_at = job->stopped_at;
        holder->makes_way_for = job->makes_way_for;
        holder->saved_at = job->saved_at;
    }
    struct model_run run = {.node = job->node, .gpus = (uint64_t)job->gpus};
    add_run(model, holder, run, job->cache_key);
}

/* A full read may have come between a job's commit and its arrival here. If the job has even ended
 * since, it stays a head until its assignment is refused, or until the next such read. */
void model_add_arrivals(struct model *model, const struct arrival *arrivals, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!keyed_find(&model->holders, arrivals[i].head.job))
            model_add_head(model, arrivals[i].shape, arrivals[i].head);
}

void model_start_job(struct model *model, const struct scheduler_view *view,
                     const struct plan_start *start, const struct live_job *job) {
    const struct snapshot_group *group = &view->snapshot.groups[start->group];
    const struct snapshot_head *head = &group->heads[start->head];
    model_forget_jobs(model, &head->job, 1);
    struct model_holder *holder =
        add_holder(model, keyed_find(&model->shapes, group->id), head->id, job);
    for (size_t rank = 0; rank < start->placement_count; rank++) {
        const struct placement *placement = &start->placements[rank];
        add_run(
            model, holder,
            (struct model_run){view->nodes[placement->node].key, placement->gpus, placement->node},
            head->cache_key);
    }
}

void model_forget_jobs(struct model *model, const int64_t *jobs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        model_forget_head(model, jobs[i]);
        model_retire(model, keyed_remove(&model->holders, jobs[i]), free_holder);
    }
}

static bool reread_jobs(struct model *model, const int64_t *jobs, size_t count, struct error *err) {
    OWNED(records_clear) struct live_jobs found = {0};
    if (count == 0)
        return true;
    if (!store_load_jobs(model->store, jobs, count, &found, err) ||
        !model_load_shapes(model, &found, err))
        return false;
    model_forget_jobs(model, jobs, count);
    for (const struct live_job *job = found.items; job < found.items + found.count; job++) {
        struct model_shape *shape = keyed_find(&model->shapes, job->shape);
        if (!shape)
            read_again(model, job->job);
        else if (job->placed)
            read_run(model, shape, job);
        else if (job->ready)
            model_add_head(model, shape->id, model_head_of(job));
    }
    return true;
}

/* Gives every group its heads, and a group that is new its shape. */
static bool complete_groups(struct model *model, struct error *err) {
    if (!model_load_heads(model, err))
        return false;
    model_drop_empty_groups(model);
    OWNED(records_clear) struct key_list samples = {0};
    for (size_t i = 0; i < model->groups.count; i++) {
        const struct model_group *group = model->groups.items[i];
        if (!group->shape && group->head_count > 0)
            *APPEND(samples.items, samples.count) = group->heads[0].job;
    }
    if (!load_shapes_of(model, &samples, err))
        return false;
    for (size_t i = 0; samples.count > 0 && i < model->groups.count; i++) {
        struct model_group *group = model->groups.items[i];
        group->shape = keyed_find(&model->shapes, group->id);
        if (!group->shape && group->head_count > 0)
            read_again(model, group->heads[0].job);
    }
    return true;
}

bool model_load_changed_jobs(struct model *model, const int64_t *jobs, size_t count,
                             struct error *err) {
    model->incomplete = false;
    return reread_jobs(model, jobs, count, err) && complete_groups(model, err);
}

static void retire_unused_shapes(struct model *model) {
    for (size_t i = 0; i < model->holders.count; i++)
        ((struct model_holder *)model->holders.items[i])->shape->used = true;
    size_t kept = 0;
    for (size_t i = 0; i < model->shapes.count; i++) {
        struct model_shape *shape = model->shapes.items[i];
        if (shape->used || keyed_find(&model->groups, shape->id))
            model->shapes.items[kept++] = shape;
        else
            model_retire(model, shape, free_shape);
        shape->used = false;
    }
    model->shapes.count = kept;
}

bool model_load_all_jobs(struct model *model, struct error *err) {
    OWNED(records_clear) struct key_list placed = {0}, shapes = {0};
    if (!store_load_placed_keys(model->store, &placed, err) ||
        !store_load_shape_ids(model->store, &shapes, err))
        return false;
    for (size_t i = 0; i < shapes.count; i++)
        model_group_for(model, shapes.items[i]);
    model->has_rejoined = false;
    model_forget_all_heads(model);
    for (size_t i = 0; i < model->holders.count; i++)
        model_retire(model, model->holders.items[i], free_holder);
    model->holders.count = 0;

    if (!model_load_changed_jobs(model, placed.items, placed.count, err))
        return false;
    retire_unused_shapes(model);
    return true;
}

void model_clear_jobs(struct model *model) {
    keyed_clear(&model->holders, free_holder);
    keyed_clear(&model->shapes, free_shape);
}
