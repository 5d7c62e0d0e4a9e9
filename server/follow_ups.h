/* The loop that finishes what a job's change began for its dependents, trials and descendants
 * (store/routines/follow_ups.sql). Every server runs one, so none need survive. */
#pragma once

#include "service/service.h"

struct follow_ups *follow_ups_start(struct service *service);
void follow_ups_stop(struct follow_ups *follow_ups);
