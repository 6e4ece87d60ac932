#include "client/lib/mirror/tasks.h"

#include "client/lib/link/link.h"
#include "client/lib/mirror/subscription.h"
#include "client/lib/rows.h"

struct push {
    struct record record;
    struct list link;
    struct worker worker; /* its `data` is also for `on_end` */
    timerd_task_end_fn *on_end;
    uint64_t task;          /* the task's id; 0 until the Push has been answered */
    timerd_outcome outcome; /* to be reported, once it is in td->tasks.ended_pushes */
    bool ephemeral;
    bool report_end;
    char queue[];
};

struct task_in_hand {
    struct table_node node;
    struct list link;
    timerd_token token;
    struct subscription *serve; /* NULL if this handle pushed the task for itself */
    uint64_t push_tag;          /* of that push, which may end first */
    bool finished;              /* it is done, but there was no memory for the report */
    bool is_in_commit;          /* a transaction has reported on it, whatever became of that */
    bool is_lost;       /* a new connection did not get it back, perhaps because of `open_step` */
    uint64_t open_step; /* the unanswered step that reports on it, or 0 */
};

timerd_request tasks_submit_push(timerd *td, Timerd__Push *message,
                                 const timerd_push_options *options)
{
    struct bytes queue = GET_BYTES(*message, queue);
    struct push *push = malloc(sizeof *push + queue.size + 1);
    timerd_request number =
        push ? outbox_submit(td, TAGGED_REQUEST(PUSH, push, message, td->outbox.next))
             : outbox_reject(td, FAIL_NO_MEMORY(td));

    if (!push || number < 0) {
        free(push);
        return number;
    }
    *push = (struct push){
        .worker = {options->on_start, options->on_revoked, options->data, options->done_on_return},
        .on_end = options->on_end,
        .ephemeral = options->ephemeral || message->kind == TIMERD__TASK_KIND__SELF,
        .report_end = options->report_end || options->on_end,
    };
    bytes_copy(push->queue, queue);
    push->queue[queue.size] = '\0';
    record_insert(td, &push->record, RECORD_PUSH, (uint64_t)number);
    list_append(&td->tasks.pushes, &push->link);
    return number;
}

/* tasks_report_locally will report the end. */
static void end_push_later(timerd *td, struct push *push, timerd_outcome outcome)
{
    push->outcome = outcome;
    handle_unlink(td, &push->link);
    list_append(&td->tasks.ended_pushes, &push->link);
}

void tasks_on_answer(timerd *td, const Timerd__Answer *answer)
{
    struct push *push = record_find(td, RECORD_PUSH, answer->seq);
    /* Accepted but not tracked: it was pushed on an earlier connection, and has ended since. */
    bool missed = answer->status == TIMERD__STATUS__OK && !answer->replayed;

    if (!push || td->link.state == LINK_ENDING)
        return;
    push->task = answer->id;
    if (!answer->tracked)
        end_push_later(td, push,
                       missed || answer->status == TIMERD__STATUS__UNKNOWN
                           ? TIMERD_OUTCOME_UNKNOWN
                           : TIMERD_OUTCOME_NOT_PUSHED);
}

/* Makes an event of delivery->task_end, if one was asked for. The delivery takes over the push. */
static void end_push(timerd *td, struct push *push, struct delivery *delivery)
{
    record_remove(td, &push->record);
    handle_unlink(td, &push->link);
    delivery->owned = push;
    if (push->report_end)
        DELIVER(delivery, TASK_END, task_end, push->on_end, push->worker.data);
}

/* A newer daemon's outcome must not be taken for one of those that the library adds. */
static timerd_outcome read_outcome(const Timerd__End *end)
{
    bool is_known = end->has_outcome && end->outcome >= TIMERD__END__OUTCOME__DONE &&
                    end->outcome <= TIMERD__END__OUTCOME__CANCELLED;

    return is_known ? (timerd_outcome)end->outcome : TIMERD_OUTCOME_UNKNOWN;
}

enum handling tasks_on_end(timerd *td, const Timerd__End *end, size_t step,
                           struct delivery *delivery)
{
    struct push *push = step == 0 && end->pushed ? record_find(td, RECORD_PUSH, end->tag) : NULL;
    const timerd_watch_options *watch = end->has_watch_tag ? watch_find(td, end->watch_tag) : NULL;

    if (delivery->stops_for_pull && push && push->report_end && !push->on_end)
        return HANDLE_MUST_PULL;
    delivery->task_end = (timerd_task_end){
        .task = end->task,
        .queue = text_of(end->queue),
        .result = data_of(end->result),
        .result_size = end->result.len,
        .reason = text_of(end->reason),
        .outcome = read_outcome(end),
        .also_pushed = step > 0,
    };
    if (push) {
        end_push(td, push, delivery);
        if (push->report_end)
            return watch ? HANDLE_AGAIN : HANDLED;
    }
    if (watch) {
        DELIVER(delivery, TASK_END, task_end, watch->on_task_end, watch->data);
        delivery->event.watched = true;
    }
    return HANDLED;
}

timerd_request tasks_report(timerd *td, timerd_token token, Timerd__Report__Verdict verdict)
{
    Timerd__Report report = TIMERD__REPORT__INIT;

    PUT(report, task, token.task);
    PUT(report, fence, token.fence);
    PUT(report, verdict, verdict);
    return outbox_submit_internal(td, REQUEST(REPORT, report, &report));
}

static struct task_in_hand *find_in_hand(const timerd *td, timerd_token token)
{
    struct table_node *node = table_find(&td->tasks.by_fence, hash_id(token.fence));

    for (; node; node = table_find_next(node)) {
        struct task_in_hand *task = container_of(node, struct task_in_hand, node);

        if (task->token.task == token.task && task->token.fence == token.fence)
            return task;
    }
    return NULL;
}

static void free_in_hand(timerd *td, struct task_in_hand *task)
{
    table_remove(&td->tasks.by_fence, &task->node);
    handle_unlink(td, &task->link);
    if (task->serve)
        subscription_release(td, task->serve);
    free(task);
}

void tasks_forget(timerd *td, timerd_token token)
{
    struct task_in_hand *task = find_in_hand(td, token);

    if (task)
        free_in_hand(td, task);
}

void tasks_done_unless_reported(timerd *td, timerd_token token)
{
    struct task_in_hand *task = find_in_hand(td, token);

    if (!task || task->is_in_commit)
        return;

    timerd_request request = tasks_report(td, token, TIMERD__REPORT__VERDICT__DONE);

    task->finished = request == -ENOMEM;
    td->tasks.has_unsent_reports |= task->finished;
    if (request < 0)
        return;
    /* The application should learn of a lost lease, as it would from its own report. */
    outbox_find(&td->outbox, (uint64_t)request)->internal = false;
    free_in_hand(td, task);
}

int tasks_report_finished(timerd *td)
{
    if (!td->tasks.has_unsent_reports)
        return 0;
    td->tasks.has_unsent_reports = false;
    list_for_each(task, &td->tasks.in_hand, struct task_in_hand, link) {
        if (task->finished)
            tasks_done_unless_reported(td, task->token);
    }
    return td->tasks.has_unsent_reports ? -ENOMEM : 1;
}

void tasks_release_all(timerd *td)
{
    (void)tasks_report_finished(td);
    list_for_each(task, &td->tasks.in_hand, struct task_in_hand, link) {
        if (task->serve && !task->finished)
            tasks_report(td, task->token, TIMERD__REPORT__VERDICT__RELEASE);
    }
}

enum handling tasks_on_start(timerd *td, const Timerd__Start *start, struct delivery *delivery)
{
    timerd_token token = {start->task, start->fence};
    struct subscription *serve = start->self ? NULL : subscription_find(td, start->tag);
    const struct push *push = start->self ? record_find(td, RECORD_PUSH, start->tag) : NULL;
    const struct worker *worker = serve ? &serve->wants.worker : push ? &push->worker : NULL;

    if (delivery->stops_for_pull && worker && !worker->on_start)
        return HANDLE_MUST_PULL;
    if (td->closing && !start->self)
        tasks_report(td, token, TIMERD__REPORT__VERDICT__RELEASE);
    if (td->closing || !worker || !lease_renewal_check_start(td, start))
        return HANDLED;

    struct task_in_hand *task = malloc(sizeof *task);

    if (!task)
        return HANDLE_NO_MEMORY;
    *task = (struct task_in_hand){.token = token, .serve = serve, .push_tag = start->tag};
    table_insert(&td->tasks.by_fence, &task->node, hash_id(token.fence));
    list_append(&td->tasks.in_hand, &task->link);
    delivery->start = (timerd_task){
        .token = token,
        .queue = text_of(start->queue),
        .payload = data_of(start->payload),
        .payload_size = start->payload.len,
        .lease = start->lease_ns,
        .attempt = start->attempt,
    };
    if (start->fire) {
        delivery->fire = read_fire(start->fire);
        delivery->fire.payload = delivery->start.payload;
        delivery->fire.payload_size = delivery->start.payload_size;
        delivery->start.fire = &delivery->fire;
    }
    if (serve)
        serve->references++;
    DELIVER(delivery, START, start, worker->on_start, worker->data);
    delivery->done_on_return = worker->done_on_return;
    return HANDLED;
}

/* Makes an event of the revocation, and frees the task. */
static void revoke(timerd *td, struct task_in_hand *task, const char *reason,
                   struct delivery *delivery)
{
    const struct push *push = task->serve ? NULL : record_find(td, RECORD_PUSH, task->push_tag);
    const struct worker *worker = task->serve ? &task->serve->wants.worker
                                  : push      ? &push->worker
                                              : NULL;

    delivery->revoked = (timerd_revoked){task->token, reason};
    if (worker)
        DELIVER(delivery, REVOKED, revoked, worker->on_revoked, worker->data);
    free_in_hand(td, task);
}

enum handling tasks_on_revoked(timerd *td, const Timerd__Revoked *revoked,
                               struct delivery *delivery)
{
    struct task_in_hand *task = find_in_hand(td, (timerd_token){revoked->task, revoked->fence});

    if (task)
        revoke(td, task, text_of(revoked->reason), delivery);
    return HANDLED;
}

bool tasks_end_one(timerd *td, struct delivery *delivery)
{
    struct task_in_hand *task = list_first(&td->tasks.in_hand, struct task_in_hand, link);
    struct push *push = list_first(&td->tasks.pushes, struct push, link);

    if (task)
        revoke(td, task, td->closing ? "the handle was closed" : td->link.message, delivery);
    else if (push)
        end_push_later(td, push, push->ephemeral ? TIMERD_OUTCOME_LOST : TIMERD_OUTCOME_UNKNOWN);
    return task || push;
}

bool tasks_report_locally(timerd *td, struct delivery *delivery)
{
    struct task_in_hand *task = list_first(&td->tasks.revoked, struct task_in_hand, link);
    struct push *push = list_first(&td->tasks.ended_pushes, struct push, link);

    if (task) {
        revoke(td, task, "it was taken back while the link was down", delivery);
    } else if (push) {
        delivery->task_end = (timerd_task_end){.task = push->task,
                                               .queue = push->queue,
                                               .result = "",
                                               .reason = "",
                                               .outcome = push->outcome};
        end_push(td, push, delivery);
    }
    return task || push;
}

static void note_taken_back(timerd *td, struct task_in_hand *task)
{
    handle_unlink(td, &task->link);
    list_append(&td->tasks.revoked, &task->link);
}

void tasks_note_commit(timerd *td)
{
    list_for_each(step, &td->transaction.steps, struct step, link) {
        struct task_in_hand *task = find_in_hand(td, step->token);

        if (task) {
            task->is_in_commit = true;
            task->open_step = step->seq;
        }
    }
}

void tasks_note_failed_step(timerd *td, timerd_token token)
{
    struct task_in_hand *task = find_in_hand(td, token);

    if (task)
        task->is_in_commit = true;
}

void tasks_on_step_answer(timerd *td, const struct step *step, bool applied)
{
    struct task_in_hand *task = find_in_hand(td, step->token);

    if (task && applied) {
        free_in_hand(td, task);
    } else if (task && task->open_step == step->seq) {
        task->open_step = 0;
        if (task->is_lost)
            note_taken_back(td, task);
    }
}

void tasks_lose_ephemeral(timerd *td)
{
    list_for_each(task, &td->tasks.in_hand, struct task_in_hand, link) {
        if (!task->serve)
            note_taken_back(td, task);
    }
    list_for_each(push, &td->tasks.pushes, struct push, link) {
        if (push->ephemeral && !outbox_find(&td->outbox, push->record.tag))
            end_push_later(td, push, TIMERD_OUTCOME_LOST);
    }
}

bool tasks_restore_in_hand(timerd *td, struct list *link)
{
    const struct task_in_hand *task = container_of(link, struct task_in_hand, link);
    Timerd__Reclaim reclaim = TIMERD__RECLAIM__INIT;
    char name[NAME_SIZE];

    if (!task->serve)
        return true;
    PUT(reclaim, task, task->token.task);
    PUT(reclaim, fence, task->token.fence);
    PUT_BYTES(reclaim, served, name_entry_path(&task->serve->entry, name));
    return outbox_submit_restoring(
        td, RESTORE_TASK_IN_HAND, task->token.fence,
        TAGGED_REQUEST(RECLAIM, reclaim, &reclaim, task->serve->record.tag));
}

bool tasks_restore_push(timerd *td, struct list *link)
{
    const struct push *push = container_of(link, struct push, link);
    Timerd__Reclaim reclaim = TIMERD__RECLAIM__INIT;

    if (outbox_find(&td->outbox, push->record.tag))
        return true;
    PUT(reclaim, task, push->task);
    return outbox_submit_restoring(td, RESTORE_PUSH, push->record.tag,
                                   TAGGED_REQUEST(RECLAIM, reclaim, &reclaim, push->record.tag));
}

void tasks_on_reclaim_refused(timerd *td, uint64_t fence)
{
    for (struct table_node *node = table_find(&td->tasks.by_fence, hash_id(fence)); node;
         node = table_find_next(node)) {
        struct task_in_hand *task = container_of(node, struct task_in_hand, node);

        if (task->token.fence != fence)
            continue;
        task->is_lost = true;
        if (!task->open_step)
            note_taken_back(td, task);
    }
}

void tasks_on_push_untracked(timerd *td, uint64_t tag)
{
    struct push *push = record_find(td, RECORD_PUSH, tag);

    if (push)
        end_push_later(td, push, TIMERD_OUTCOME_UNKNOWN);
}
