/* Planning: a snapshot of the model, and the plan for it, posted on the board. */
#pragma once

#include "server/model.h"

/* Replaces the board's view, and gives the new one. Others use its plan only under the board's
 * lock; the caller, who alone replaces it, may read the snapshot and the decisions without. */
const struct board_view *view_post(struct model *model, struct plan_memory *memory);
void view_withdraw(struct board *board);
