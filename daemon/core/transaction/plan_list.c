#include "daemon/core/transaction/plan_list.h"

#include <assert.h>

#include "daemon/core/space.h"

/* Prepares one more plan. Returns false if it was refused. */
static bool add_plan(struct plan_list *list, struct client *caller, plan_list_prepare_fn *prepare,
                     void *context, struct result *result)
{
    struct plan_item *item = &list->items[list->count];

    plan_init(&item->plan, caller);
    caller->space->quota_tally = item->usage;
    prepare(context, list->count++, &item->plan, result);
    caller->space->quota_tally = NULL;
    if (result->answer.status != STATUS_OK) {
        result->answer.step = (uint32_t)list->count;
        return false;
    }
    item->answer = result->answer;
    result_init(result);
    return true;
}

/*
 * Checks one quota, of which `used` units were in use before any plan was prepared. A refusal names
 * the first plan that finds no room, although all that the list frees has been counted.
 */
static bool check_sum(const struct plan_list *list, const struct space *space, enum quota quota,
                      uint64_t used, struct result *result)
{
    int64_t sum = 0;

    for (size_t i = 0; i < list->count; i++)
        sum += time_min(list->items[i].usage[quota], 0);
    for (size_t i = 0; i < list->count; i++) {
        sum += time_max(list->items[i].usage[quota], 0);
        if (!quota_check_from(space, quota, used, sum, result)) {
            result->answer.step = (uint32_t)i + 1;
            return false;
        }
    }
    return true;
}

struct plan_list *plan_list_prepare(struct client *caller, size_t count,
                                    plan_list_prepare_fn *prepare, void *context,
                                    struct result *result)
{
    struct plan_list *list = calloc(1, sizeof *list + count * sizeof *list->items);
    uint64_t used[QUOTAS];
    bool accepted = true;

    if (!check_allocated(result, list))
        return NULL;
    for (enum quota quota = 0; quota < QUOTAS; quota++)
        used[quota] = quota_in_use(caller->space, quota);
    while (accepted && list->count < count)
        accepted = add_plan(list, caller, prepare, context, result);
    for (enum quota quota = 0; accepted && quota < QUOTAS; quota++)
        accepted = check_sum(list, caller->space, quota, used[quota], result);
    if (accepted)
        return list;
    plan_list_abandon(list);
    free(list);
    return NULL;
}

void plan_list_apply(struct plan_list *list)
{
    struct result result;

    for (struct plan_item *item = list->items; item < list->items + list->count; item++) {
        struct space *space = item->plan.caller->space;

        result_init(&result);
        result.answer = item->answer;
        space->step = list->is_transaction ? (uint16_t)(item - list->items + 1) : 0;
        plan_apply(&item->plan, &result);
        space->step = 0;
        assert(result.answer.status == STATUS_OK && !item->plan.caller->job);
        item->answer = result.answer;
        item->tracked = result.tracked;
    }
}

void plan_list_abandon(struct plan_list *list)
{
    for (size_t i = list->count; i-- > 0;)
        plan_abandon(&list->items[i].plan);
}
