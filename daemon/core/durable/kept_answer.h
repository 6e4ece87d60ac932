/*
 * What once keys and reply caches keep of a result besides its struct answer, so that they can give
 * it again: the message of a refusal, or the answers to the steps of a transaction.
 */
#ifndef DAEMON_CORE_DURABLE_KEPT_ANSWER_H
#define DAEMON_CORE_DURABLE_KEPT_ANSWER_H

#include <stdlib.h>

#include "daemon/core/result.h"

/*
 * The answers to a transaction's steps. Its result, its once key and its cached reply share them,
 * so keeping them needs no memory once the transaction has been applied.
 */
struct step_answers {
    uint32_t references;
    uint32_t count;
    struct answer answers[];
};

/* Makes room for `count` answers, with one reference. Returns NULL without memory. */
static inline struct step_answers *step_answers_new(size_t count)
{
    struct step_answers *steps = malloc(sizeof *steps + count * sizeof *steps->answers);

    if (steps)
        *steps = (struct step_answers){.references = 1, .count = (uint32_t)count};
    return steps;
}

/* These take and give up a reference. Both ignore NULL. */
static inline struct step_answers *step_answers_share(struct step_answers *steps)
{
    if (steps)
        steps->references++;
    return steps;
}

static inline void step_answers_release(struct step_answers *steps)
{
    if (steps && --steps->references == 0)
        free(steps);
}

/* The status of the answer that it goes with says which member is in use. Either may be NULL. */
union answer_detail {
    struct step_answers *steps; /* for STATUS_OK */
    char *message;
};

static inline struct step_answers *kept_steps(const struct answer *answer,
                                              union answer_detail detail)
{
    return answer->status == STATUS_OK ? detail.steps : NULL;
}

static inline char *kept_message(const struct answer *answer, union answer_detail detail)
{
    return answer->status == STATUS_OK ? NULL : detail.message;
}

/* This cannot fail: a message for which there is no memory is left out. */
static inline union answer_detail answer_detail_keep(const struct result *result)
{
    if (result->answer.status == STATUS_OK)
        return (union answer_detail){.steps = step_answers_share(result->steps)};
    return (union answer_detail){.message = strdup(result->message)};
}

static inline void answer_detail_free(const struct answer *answer, union answer_detail detail)
{
    if (answer->status == STATUS_OK)
        step_answers_release(detail.steps);
    else
        free(detail.message);
}

/* Makes a fresh result what it was the first time. */
static inline void result_recall(struct result *result, const struct answer *answer,
                                 union answer_detail detail)
{
    result->answer = *answer;
    if (answer->status == STATUS_OK)
        result->steps = step_answers_share(detail.steps);
    else
        result_refuse(result, answer->status, "%s",
                      detail.message ? detail.message : "it was refused the first time");
}

#endif
