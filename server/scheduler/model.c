#include "server/scheduler/model.h"

void model_retire(struct model *model, void *memory, void (*release)(void *memory)) {
    if (memory)
        *APPEND(model->retired, model->retired_count) = (struct retired){memory, release};
}

void model_free_retired(struct model *model) {
    for (size_t i = 0; i < model->retired_count; i++)
        model->retired[i].release(model->retired[i].memory);
    free(TAKE(model->retired));
    model->retired_count = 0;
}

void model_clear(struct model *model) {
    model_clear_groups(model);
    model_clear_jobs(model);
    model_clear_cluster(model);
    model_free_retired(model);
    records_clear(&model->waits);
    records_clear(&model->changing_families);
}
