/* The model's jobs: their shapes, and those that hold room. */
#include "base/text.h"
#include "server/scheduler/model.h"
#include "service/jobs/ids.h"
#include "service/notify/topics.h"

struct keys {
    int64_t *items;
    size_t count;
};

static void keys_clear(struct keys *keys) {
    free(keys->items);
}

static bool query_by_keys(const struct model *model, const struct embedded *statement,
                          const int64_t *keys, size_t count, struct rows **out, struct error *err) {
    OWNED(buffer_clear) struct buffer list = {0};
    buffer_add_keys(&list, keys, count);
    return store_query(model->store, *statement, out, err, TEXT(list.data));
}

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

/* No table lists the shapes: one is read off the spec of any job that has it. */
static bool load_shapes_of(struct model *model, const struct keys *jobs, struct error *err) {
    OWNED(drop_rows) struct rows *rows = NULL;
    if (jobs->count == 0)
        return true;
    if (!query_by_keys(model, &sql_load_shapes, jobs->items, jobs->count, &rows, err))
        return false;
    for (int row = 0; row < rows_count(rows); row++) {
        int64_t id = rows_integer(rows, row, "shape");
        if (keyed_find(&model->shapes, id))
            continue;
        OWNED(job_spec_clear) struct job_spec spec = {0};
        if (!job_spec_from_text(rows_text(rows, row, "spec"), &spec, err))
            return false;
        struct model_shape *shape = xcalloc(1, sizeof *shape);
        shape->id = id;
        struct ancestors ancestors = ancestors_parse(rows_text(rows, row, "ancestors"));
        shape_from_spec(&spec, rows_text(rows, row, "owner"), ancestors.keys, ancestors.count,
                        &shape->shape);
        keyed_insert(&model->shapes, shape);
    }
    return true;
}

static bool load_new_shapes(struct model *model, const struct rows *jobs, struct error *err) {
    OWNED(keys_clear) struct keys samples = {0};
    struct map sampled = {0};
    for (int row = 0; row < rows_count(jobs); row++) {
        int64_t shape = rows_integer(jobs, row, "shape");
        if (!keyed_find(&model->shapes, shape) && !map_put(&sampled, &shape, sizeof shape, model))
            *APPEND(samples.items, samples.count) = rows_integer(jobs, row, "job");
    }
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
                                       const char *id, const struct rows *rows, int row) {
    struct model_holder *holder = xcalloc(1, sizeof *holder);
    *holder = (struct model_holder){
        .job = rows_integer(rows, row, "job"),
        .name = xstrdup(rows_text(rows, row, "name")),
        .shape = shape,
        .attempt = rows_integer(rows, row, "attempt"),
        .assigned_at = rows_integer(rows, row, "assigned_at"),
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

static void read_run(struct model *model, struct model_shape *shape, const struct rows *rows,
                     int row) {
    struct model_holder *holder = keyed_find(&model->holders, rows_integer(rows, row, "job"));
    if (!holder) {
        holder = add_holder(model, shape, rows_text(rows, row, "id"), rows, row);
        holder->started_at = rows_integer(rows, row, "started_at");
    }
    struct model_run run = {rows_integer(rows, row, "node"),
                            (uint64_t)rows_integer(rows, row, "gpus")};
    add_run(model, holder, run, rows_integer(rows, row, "cache_key"));
}

/* A full read may have come between a job's commit and its arrival here. If the job has even ended
 * since, it stays a head until its assignment is refused, or until the next such read. */
void model_add_arrivals(struct model *model, const struct arrival *arrivals, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!keyed_find(&model->holders, arrivals[i].head.job))
            model_add_head(model, arrivals[i].shape, arrivals[i].head);
}

void model_start_job(struct model *model, const struct scheduler_view *view,
                     const struct plan_start *start, const struct rows *rows, int row) {
    const struct snapshot_group *group = &view->snapshot.groups[start->group];
    const struct snapshot_head *head = &group->heads[start->head];
    model_forget_jobs(model, &head->job, 1);
    struct model_holder *holder =
        add_holder(model, keyed_find(&model->shapes, group->id), head->id, rows, row);
    for (size_t rank = 0; rank < start->placement_count; rank++) {
        const struct placement *placement = &start->placements[rank];
        add_run(model, holder,
                (struct model_run){view->nodes[placement->node].key, placement->gpus},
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
    OWNED(drop_rows) struct rows *rows = NULL;
    if (count == 0)
        return true;
    if (!query_by_keys(model, &sql_load_changed_jobs, jobs, count, &rows, err) ||
        !load_new_shapes(model, rows, err))
        return false;
    model_forget_jobs(model, jobs, count);
    for (int row = 0; row < rows_count(rows); row++) {
        struct model_shape *shape = keyed_find(&model->shapes, rows_integer(rows, row, "shape"));
        if (!shape)
            read_again(model, rows_integer(rows, row, "job"));
        else if (rows_bool(rows, row, "placed"))
            read_run(model, shape, rows, row);
        else if (rows_bool(rows, row, "ready"))
            model_add_head(model, shape->id, model_head_of(rows, row));
    }
    return true;
}

/* Gives every group its heads, and a group that is new its shape. */
static bool complete_groups(struct model *model, struct error *err) {
    if (!model_load_heads(model, err))
        return false;
    model_drop_empty_groups(model);
    OWNED(keys_clear) struct keys samples = {0};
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
    OWNED(drop_rows) struct rows *placed = NULL, *shapes = NULL;
    if (!store_query_plain(model->store, sql_load_placed_jobs, &placed, err) ||
        !store_query_plain(model->store, sql_load_shapes_in_use, &shapes, err))
        return false;
    for (int row = 0; row < rows_count(shapes); row++)
        model_group_for(model, rows_integer(shapes, row, "shape"));
    model_forget_all_heads(model);
    for (size_t i = 0; i < model->holders.count; i++)
        model_retire(model, model->holders.items[i], free_holder);
    model->holders.count = 0;

    OWNED(keys_clear) struct keys jobs = {0};
    for (int row = 0; row < rows_count(placed); row++)
        *APPEND(jobs.items, jobs.count) = rows_integer(placed, row, "job");
    if (!model_load_changed_jobs(model, jobs.items, jobs.count, err))
        return false;
    retire_unused_shapes(model);
    return true;
}

void model_clear_jobs(struct model *model) {
    keyed_clear(&model->holders, free_holder);
    keyed_clear(&model->shapes, free_shape);
}
