/*
 * `timerctl move`: packs a group, and is then the worker of the move's task. docs/moving.md says
 * why these steps move it exactly once, wherever they are cut short:
 *
 * 1. Take the task from its queue at the source.
 * 2. Unpack its payload at the target that the payload names.
 * 3. If the verdict is ok, report the task as done. If it is a refusal, put the group back. If
 *    there is no verdict, fail the attempt, which leaves the task for a later run.
 * 4. Tell the target that the source has finished.
 *
 * Each target has a serial queue of its own, so a target that is away holds up no other. Runs that
 * overlap may get each other's tasks, and learn how their own ended by watching the queue.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/command.h"
#include "common/buffer.h"
#include "common/hash.h"
#include "common/name.h"
#include "proto/move_mark.h"

/* A move whose task had not ended when we looked. */
struct open_move {
    uint64_t task;
    timerd_task_state state;
    char queue[NAME_SIZE];
    timerd_move names;
};

struct mover {
    const struct cli *cli; /* the command's own, which is not connected for this */
    struct cli source;
    struct cli target;
    char target_name[sizeof((timerd_move){0}).target]; /* what `target` is connected to, or "" */
    char target_space[LABEL_BYTES_MAX + 1];
    struct buffer open_moves; /* of struct open_move */

    /* The move that is waited for, and once it is over, how it went. */
    uint64_t awaited;
    bool is_over;
    timerd_status status;
    char reason[REASON_SIZE];

    /* The task in hand, if `token.task` is not 0. */
    timerd_token token;
    struct text payload;
};

/* ---- Targets --------------------------------------------------------------------------------- */

/* A task names its target as "SPACE", or as "SPACE@/path/of/socket". A space's name has no "/". */
static enum exit_code name_target(const struct cli *cli, const struct value *option,
                                  struct open_move *move)
{
    const char *space = option[OPT_TO].text;
    const char *socket = option[OPT_TO_SOCKET].text;
    const char *fault = name_check_space(bytes_of(space));
    char *folder = socket && socket[0] != '/' ? getcwd(NULL, 0) : NULL;
    char *target = move->names.target;
    size_t size =
        (size_t)snprintf(target, sizeof move->names.target, "%s%s%s%s%s", space, socket ? "@" : "",
                         folder ? folder : "", folder ? "/" : "", socket ? socket : "");

    free(folder);
    if (fault)
        return cli_invalid(cli, "the space's name %s", fault);
    if (size >= sizeof move->names.target || (socket && target[strlen(space) + 1] != '/'))
        return cli_invalid(cli, "--to-socket needs the path of a socket");
    if (!socket && strcmp(space, cli->space ? cli->space : "default") == 0)
        return cli_invalid(cli, "the group is in the space '%s' already", space);
    size = (size_t)snprintf(move->queue, sizeof move->queue, MOVE_QUEUES "%s", space);
    if (socket)
        snprintf(move->queue + size, sizeof move->queue - size, "@%08" PRIx32,
                 (uint32_t)hash_bytes((struct hash_key){0}, bytes_of(target)));
    return EXIT_OK;
}

static enum exit_code connect_target(struct mover *mover, const char *name)
{
    if (strcmp(mover->target_name, name) == 0 && mover->target.client_id &&
        mover->target.link_status == TIMERD_OK)
        return EXIT_OK;
    timerd_close(mover->target.td);
    snprintf(mover->target_name, sizeof mover->target_name, "%s", name);

    const char *socket = strchr(mover->target_name, '/');

    snprintf(mover->target_space, sizeof mover->target_space, "%.*s",
             socket ? (int)(socket - mover->target_name) - 1 : LABEL_BYTES_MAX, name);
    mover->target =
        cli_another(&mover->source, socket ? socket : mover->cli->socket, mover->target_space);
    return cli_connect(&mover->target);
}

/* Returns an answer's status without printing it. A failure of the call reads as a refusal. */
static timerd_answer await(struct cli *cli, timerd_request request)
{
    const timerd_answer *answer;
    int status = timerd_wait(cli->td, request, cli_patience(cli, TIMERD_FOREVER), &answer);

    if (status == -ETIMEDOUT)
        timerd_then(cli->td, request, NULL, NULL);
    if (status >= 0)
        return *answer;
    return (timerd_answer){.status = TIMERD_UNKNOWN, .message = timerd_last_error(cli->td)};
}

/*
 * Finds out, while the group is still in its place, whether the target takes moves from this user
 * at all. If it does, it gets as far as finding that an empty payload is invalid.
 */
static enum exit_code check_target(struct mover *mover, const char *name)
{
    enum exit_code code = connect_target(mover, name);

    if (code != EXIT_OK)
        return code;

    timerd_answer answer = await(&mover->target, timerd_unpack(mover->target.td, "", 0));

    if (answer.status == TIMERD_INVALID)
        return EXIT_OK;
    return cli_refuse(&mover->source, answer.status, "%s takes no move: %s", name, answer.message);
}

/* ---- One task -------------------------------------------------------------------------------- */

static void note_end(struct mover *mover, uint64_t task, timerd_status status, const char *reason)
{
    if (task != mover->awaited)
        return;
    mover->is_over = true;
    mover->status = status;
    snprintf(mover->reason, sizeof mover->reason, "%s", reason);
}

static void on_task_end(timerd *td, const timerd_task_end *end, void *mover)
{
    (void)td;
    note_end(mover, end->task, end->outcome == TIMERD_OUTCOME_DONE ? TIMERD_OK : TIMERD_CONFLICT,
             end->reason);
}

static void on_start(timerd *td, const timerd_task *task, void *data)
{
    struct mover *mover = data;

    /* A task in hand has been taken back, or there would be no credit for this one. */
    (void)td;
    mover->token = task->token;
    mover->payload.size = 0;
    text_append(&mover->payload, (struct bytes){task->payload, task->payload_size});
}

/* Leaves the task as dead, for a person to look at. The next run tries it again. */
static void set_aside(struct mover *mover, timerd_token token, timerd_status status,
                      const char *cause)
{
    char reason[REASON_SIZE];

    snprintf(reason, sizeof reason, "the group is kept in task %" PRIu64 ", because %s", token.task,
             cause);
    if (await(&mover->source, timerd_fail_final(mover->source.td, token, reason)).status ==
        TIMERD_OK)
        note_end(mover, token.task, status, reason);
}

/* Steps 3 and 4, after a verdict. If the lease has been lost, the task's next worker does them. */
static enum exit_code follow_verdict(struct mover *mover, timerd_token token,
                                     const timerd_answer *verdict)
{
    struct cli *source = &mover->source;
    struct text reason = {0};
    enum exit_code code = EXIT_OK;

    text_format(&reason, "%s refused the group, which is back in its place: %s", mover->target_name,
                verdict->message);

    timerd_answer end = await(source, verdict->status == TIMERD_OK
                                          ? timerd_done(source->td, token, NULL, 0)
                                          : timerd_put_back(source->td, token, reason.data));

    if (end.status == TIMERD_OK) {
        note_end(mover, token.task, verdict->status, reason.data);
        await(&mover->target,
              timerd_unpack_forget(mover->target.td, mover->payload.data, mover->payload.size));
    } else if (end.status == TIMERD_UNKNOWN) {
        code = cli_refuse(source, end.status, "%s; run 'timerctl move' to finish", end.message);
    } else if (end.status != TIMERD_LEASE_LOST) {
        reason.size = 0;
        text_format(&reason, "%s refused it (%s), and it cannot be put back (%s)",
                    mover->target_name, verdict->message, end.message);
        set_aside(mover, token, end.status, reason.data);
    }
    text_free(&reason);
    return code;
}

/* Steps 2 to 4, for the task in hand. It fails if there was no verdict to be had. */
static enum exit_code deliver(struct mover *mover)
{
    struct cli *source = &mover->source;
    timerd_token token = mover->token;
    timerd_move move;

    mover->token.task = 0;
    if (timerd_read_move(mover->payload.data, mover->payload.size, &move) < 0 ||
        strcmp(move.target, mover->target_name) != 0) {
        set_aside(mover, token, TIMERD_INVALID, "it is not a move to the target of its queue");
        return EXIT_OK;
    }

    timerd_answer verdict = await(
        &mover->target, timerd_unpack(mover->target.td, mover->payload.data, mover->payload.size));

    if (verdict.id != 0)
        return follow_verdict(mover, token, &verdict);
    /* Normally this finds the lease lost, because another run has finished the move. */
    if (verdict.status == TIMERD_TOO_LATE) {
        set_aside(mover, token, verdict.status, "its target has been told that it has finished");
        return EXIT_OK;
    }
    await(source, timerd_fail(source->td, token, verdict.message));
    return cli_refuse(source, verdict.status,
                      "%s: %s. The move waits in task %" PRIu64
                      "; run 'timerctl move' to finish it",
                      move.target, verdict.message, token.task);
}

/* Step 1. It also returns when the awaited move is over, and after a reconnect. */
static enum exit_code take_task(struct mover *mover, const char *queue)
{
    struct cli *source = &mover->source;
    uint64_t client_id = source->client_id;
    enum exit_code code = cli_await(
        source, timerd_serve(source->td, queue, TIMERD_SERVE(.credit = 1), on_start, mover), NULL);

    while (code == EXIT_OK && !mover->token.task && !mover->is_over &&
           source->client_id == client_id) {
        int error =
            cli_time_left(source) > 0 ? timerd_run(source->td, cli_time_left(source)) : -ETIMEDOUT;

        if (error == -ETIMEDOUT)
            code = cli_refuse(source, TIMERD_UNKNOWN,
                              "timed out; run 'timerctl move' to finish task %" PRIu64,
                              mover->awaited);
        else if (error < 0 && error != -EINTR)
            code = cli_fail(source, error);
    }
    if (code != EXIT_OK)
        return code;
    return cli_await(
        source,
        timerd_serve(source->td, queue, TIMERD_SERVE(.credit = TIMERD_ZERO), on_start, mover),
        NULL);
}

/* ---- One move -------------------------------------------------------------------------------- */

static void note_state(timerd *td, const timerd_task_row *row, void *mover)
{
    (void)td;
    if (row->state == TIMERD_TASK_DEAD)
        note_end(mover, row->id, TIMERD_CONFLICT, row->reason ? row->reason : "its task is dead");
}

/* Notes an end of the awaited task that the watch has missed, as it does while the link is down. */
static void look_at_task(struct mover *mover)
{
    struct cli *source = &mover->source;
    timerd_answer answer =
        await(source, timerd_show_task(source->td, mover->awaited, note_state, mover));

    if (answer.status == TIMERD_NOT_FOUND && !mover->is_over)
        note_end(mover, mover->awaited, TIMERD_UNKNOWN,
                 "the move is over, but its end was not seen; the group is in one of the spaces");
}

static void warn_if_held_up(timerd *td, const timerd_cause_row *row, void *data)
{
    (void)td;
    (void)data;
    if (strcmp(row->cause, "queue_paused") == 0 || strcmp(row->cause, "queue_blocked") == 0)
        cli_warn("waiting for task %" PRIu64 ": %s", row->id, row->text);
}

/* Works on the move's queue until its task has ended. It prints only a failure. */
static enum exit_code finish(struct mover *mover, const struct open_move *move)
{
    struct cli *source = &mover->source;
    enum exit_code code = connect_target(mover, move->names.target);

    mover->awaited = move->task;
    mover->is_over = false;
    if (code != EXIT_OK) {
        cli_warn("the move of '%s' to %s waits in task %" PRIu64, move->names.group,
                 move->names.target, move->task);
        return code;
    }
    if (move->state == TIMERD_TASK_DEAD || move->state == TIMERD_TASK_RETRYING)
        await(source, timerd_task_retry(source->td, move->task));
    await(source, timerd_list_causes(source->td, NULL, TIMERD_LIST(.task = move->task),
                                     warn_if_held_up, NULL));
    while (code == EXIT_OK && !mover->is_over) {
        look_at_task(mover);
        if (!mover->is_over)
            code = take_task(mover, move->queue);
        if (code == EXIT_OK && mover->token.task)
            code = deliver(mover);
    }
    if (code == EXIT_OK && mover->status != TIMERD_OK)
        return cli_refuse(source, mover->status, "%s", mover->reason);
    return code;
}

static enum exit_code print_move(const struct cli *cli, const struct open_move *move)
{
    struct record record = record_start("status", "ok");

    record_text(&record, "group", move->names.group);
    record_text(&record, "to", move->names.target);
    record_number(&record, "id", move->task);
    cli_print(cli, &record);
    return EXIT_OK;
}

/* Finishes a move that the command did not ask for, and says on standard error how that went. */
static enum exit_code finish_another(struct mover *mover, const struct open_move *move)
{
    struct cli *source = &mover->source;

    source->json = source->in_shell = false;

    enum exit_code code = finish(mover, move);

    source->json = mover->cli->json;
    source->in_shell = mover->cli->in_shell;
    if (code == EXIT_OK)
        cli_warn("finished the earlier move of '%s' to %s", move->names.group, move->names.target);
    return code;
}

static void add_open_move(timerd *td, const timerd_task_row *row, void *data)
{
    struct mover *mover = data;
    struct open_move move = {.task = row->id, .state = row->state};

    (void)td;
    snprintf(move.queue, sizeof move.queue, "%s", row->queue);
    if (timerd_read_move(row->payload, row->payload_size, &move.names) == 0 &&
        move.names.target[0] && !buffer_append(&mover->open_moves, &move, sizeof move))
        must_have(NULL);
}

/* ---- The command ----------------------------------------------------------------------------- */

/* Reports a move of the wanted group that an earlier run began, and that has left nothing here. */
static enum exit_code report_earlier(const struct mover *mover, const struct open_move *earlier,
                                     const struct open_move *wanted)
{
    if (strcmp(earlier->names.target, wanted->names.target) == 0)
        return print_move(mover->cli, earlier);
    return cli_refuse(mover->cli, TIMERD_CONFLICT,
                      "the group '%s' was on its way to %s already, and is there now",
                      earlier->names.group, earlier->names.target);
}

/*
 * Packs the group and takes it to its target. It does so even after an `earlier` move of the group
 * has been finished, because the group may have arrived long ago, and have come back since.
 */
static enum exit_code make_move(struct mover *mover, struct open_move *move,
                                const struct open_move *earlier)
{
    struct cli *source = &mover->source;
    enum exit_code code = check_target(mover, move->names.target);

    if (code != EXIT_OK)
        return code;
    hint_unused_space(&mover->target);

    timerd_answer packed =
        await(source, timerd_pack(source->td, move->names.group, move->queue, move->names.target));

    if (earlier && packed.status == TIMERD_NOT_FOUND)
        return report_earlier(mover, earlier, move);
    if (packed.status != TIMERD_OK)
        return cli_refuse(source, packed.status, "%s%s", packed.message,
                          packed.status == TIMERD_UNKNOWN ? "; run 'timerctl move' to finish" : "");
    source->change_sent = true;
    move->task = packed.id;
    code = finish(mover, move);
    return code == EXIT_OK ? print_move(mover->cli, move) : code;
}

/*
 * Finishes the open moves, and then makes the `wanted` one, unless that is NULL. If there is one,
 * only the outcome for its group counts, and moves that are in other hands are not waited for.
 */
static enum exit_code finish_all(struct mover *mover, struct open_move *wanted)
{
    const struct open_move *moves = (const void *)mover->open_moves.block;
    size_t count = buffer_size(&mover->open_moves) / sizeof *moves;
    const struct open_move *own = NULL; /* an open move of the wanted group */
    const char *given_up = "";          /* a queue whose target is away */
    size_t left = 0;

    for (size_t i = 0; i < count; i++) {
        const struct open_move *move = &moves[i];
        bool is_behind_own = own && strcmp(move->queue, own->queue) == 0;

        if (wanted && !own && strcmp(move->names.group, wanted->names.group) == 0)
            own = move;
        if (move == own || is_behind_own || (wanted && move->state == TIMERD_TASK_RUNNING))
            continue;
        if (strcmp(move->queue, given_up) == 0) {
            left++;
        } else if (finish_another(mover, move) != EXIT_OK) {
            left++;
            if (!mover->is_over)
                given_up = move->queue;
        }
    }
    if (!wanted)
        return left == 0 ? cli_answer(mover->cli, &(timerd_answer){0}, 0)
                         : cli_refuse(mover->cli, TIMERD_UNAVAILABLE,
                                      "%zu of the moves did not reach their targets", left);

    enum exit_code code = own ? finish(mover, own) : EXIT_OK;

    return code == EXIT_OK ? make_move(mover, wanted, own) : code;
}

static enum exit_code read_wanted(const struct cli *cli, const struct arguments *arguments,
                                  struct open_move *wanted)
{
    const char *group = arguments->operand[0];
    const struct value *option = arguments->option;
    const char *fault = group ? name_check_path(bytes_of(group)) : NULL;

    if (group ? !option[OPT_TO].given : option[OPT_TO].given || option[OPT_TO_SOCKET].given)
        return cli_invalid(cli, "give both a GROUP/ and --to SPACE, or neither");
    if (!group)
        return EXIT_OK;
    if (fault)
        return cli_invalid(cli, "the group's name %s", fault);
    if (cli_check_socket(cli, "--to-socket", option[OPT_TO_SOCKET].text) != EXIT_OK)
        return EXIT_INVALID;
    snprintf(wanted->names.group, sizeof wanted->names.group, "%s", group);
    return name_target(cli, option, wanted);
}

enum exit_code run_move(struct cli *cli, const struct arguments *arguments)
{
    /* A shell's own connection would go on serving and watching after the command. */
    struct mover mover = {.cli = cli, .source = cli_another(cli, cli->socket, cli->space)};
    struct cli *source = &mover.source;
    struct open_move wanted = {0};
    enum exit_code code = read_wanted(cli, arguments, &wanted);

    if (code == EXIT_OK)
        code = cli_connect(source);
    if (code == EXIT_OK)
        code =
            cli_await(source,
                      timerd_watch_queues(source->td, MOVE_QUEUES,
                                          TIMERD_WATCH(.on_task_end = on_task_end, .data = &mover)),
                      NULL);
    if (code == EXIT_OK)
        code = cli_await(
            source, timerd_list_tasks(source->td, MOVE_QUEUES, NULL, add_open_move, &mover), NULL);
    if (code == EXIT_OK)
        code = finish_all(&mover, arguments->operand[0] ? &wanted : NULL);
    timerd_close(mover.target.td);
    timerd_close(source->td);
    buffer_free(&mover.open_moves);
    text_free(&mover.payload);
    return code;
}
