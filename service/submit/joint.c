#include "service/submit/joint.h"

#include "service/submit/new_jobs.h"
#include "service/submit/order.h"

static bool join(struct service *service, struct joint_submission *joint, struct new_jobs *jobs) {
    OWNED(order_clear)
    struct order order = order_new(service, joint->caller, &(struct submission){0});
    order.origin.is_hurried = true;
    submitted_make_room(&joint->submitted, 1);
    struct draft *draft = joint->submitted.drafts;
    if (!service_check_storage(service, 0, &joint->err) ||
        !draft_prepare(service, &order.origin, joint->request, draft, &joint->err))
        return false;
    order_guard_draft(&order, 0, draft);
    if (json_object_size(order.guards) > 0 || job_is_sweep(&draft->job))
        return false;
    new_jobs_add(jobs, service, &order.origin, draft);
    return true;
}

void submit_jointly(struct service *service, struct joint_submission *const *all, size_t count) {
    OWNED(new_jobs_clear) struct new_jobs jobs = {0};
    for (size_t i = 0; i < count; i++)
        if (!join(service, all[i], &jobs))
            submitted_clear(&all[i]->submitted);
    if (jobs.count == 0)
        return;
    OWNED(drop_rows) struct rows *rows = NULL;
    struct error err;
    bool made = new_jobs_insert(&jobs, service, &rows, &err);
    int row = 0;
    for (size_t i = 0; i < count; i++) {
        struct joint_submission *joint = all[i];
        if (joint->submitted.count == 0)
            continue;
        if (made) {
            joint->outcome = JOINT_MADE;
            draft_note_inserted(joint->submitted.drafts, rows, row++);
            continue;
        }
        /* One caller's fault must not fail the others. But what may have committed is not tried
         * again. */
        joint->outcome = err.kind == ERROR_UNAVAILABLE ? JOINT_FAILED : JOINT_LEFT_OUT;
        joint->err = err;
        submitted_clear(&joint->submitted);
    }
}
