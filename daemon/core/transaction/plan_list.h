/*
 * Several plans (plan.h) that are applied together or not at all, with the quotas checked against
 * their sum. So a plan that frees room lets another use it, whichever of the two comes first.
 *
 * The list does not know what its plans are about. Its user must see to it that none of them starts
 * a job, and that applying one frees nothing that a later one points at.
 */
#ifndef DAEMON_CORE_TRANSACTION_PLAN_LIST_H
#define DAEMON_CORE_TRANSACTION_PLAN_LIST_H

#include "daemon/core/plan.h"
#include "daemon/core/quota.h"

struct plan_list {
    size_t count;
    bool is_transaction; /* set it to have the history number the plans as steps */
    struct plan_item {
        struct plan plan;
        int64_t usage[QUOTAS]; /* what it adds to each quota's use; negative if it frees */
        /* These two are the plan's result, once the list has been applied. */
        struct answer answer;
        bool tracked;
    } items[];
};

/* Prepares the plan that has this index. `plan` is empty, and `result` is fresh. */
typedef void plan_list_prepare_fn(void *context, size_t index, struct plan *plan,
                                  struct result *result);

/*
 * Prepares `count` plans in order. Apply or abandon the list, and then release it with free().
 *
 * If a plan is refused, or the quotas have no room for the sum, it returns NULL and leaves the
 * space as it was. `result` then has that refusal, and its `step` is the plan's number, from 1.
 */
struct plan_list *plan_list_prepare(struct client *caller, size_t count,
                                    plan_list_prepare_fn *prepare, void *context,
                                    struct result *result);

/* Applies the plans in order. This cannot fail. */
void plan_list_apply(struct plan_list *list);

void plan_list_abandon(struct plan_list *list);

#endif
