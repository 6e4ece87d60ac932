#include "tests/sim/model.h"

#include <inttypes.h>
#include <string.h>

#include "tests/sim/sim.h"

#define EXPECT(what, got, wanted)                                                                  \
    REQUIRE((int64_t)(got) == (int64_t)(wanted),                                                   \
            "order %zu has %s %" PRId64 ", and the model %" PRId64, step->index, what,             \
            (int64_t)(got), (int64_t)(wanted))

struct step {
    struct model *model;
    struct model_side *side;
    struct model_timer *timer;
    const struct order *order;
    const timerd_answer *answer;
    size_t index;
};

void model_reset(struct model *model)
{
    for (int i = 0; i < SIDES; i++) {
        struct model_side *side = &model->side[i];

        side->now = 0;
        side->expected_count = 0;
        memset(side->timers, 0, sizeof side->timers);
        memset(side->group_paused, 0, sizeof side->group_paused);
    }
    memset(model->key_used, 0, sizeof model->key_used);
    model->has_paused = model->crowd_paused = false;
    model->crowd = model->highest_id = 0;
}

bool model_is_frozen(const struct model_side *side, int slot)
{
    return side->timers[slot].paused || side->group_paused[slot / SLOTS_PER_GROUP];
}

static void expect(const struct step *step, struct expected expected)
{
    REQUIRE(step->side->expected_count < EXPECTED_MAX, "the model has no room");
    expected.cause = step->index;
    step->side->expected[step->side->expected_count++] = expected;
}

static void fire(const struct step *step, int slot, int64_t due)
{
    struct model_timer *timer = &step->side->timers[slot];

    expect(step, (struct expected){.id = timer->id, .n = ++timer->n, .due = due, .slot = slot});
    timer->left += timer->period;
    timer->armed = timer->n < timer->count;
    timer->spent = !timer->armed && step->order->side == DURABLE;
}

static void pass(struct model_side *side, int64_t time)
{
    side->now += time;
    for (int slot = 0; slot < SLOTS; slot++)
        side->timers[slot].left -= model_is_frozen(side, slot) ? 0 : time;
}

static bool goes_first(const struct model_timer *a, const struct model_timer *b, bool in_tick)
{
    if (a->priority != b->priority && (in_tick || a->left == b->left))
        return a->priority < b->priority;
    return a->left != b->left ? a->left < b->left : a->id < b->id;
}

/* The slot of the timer that fires first within `time`, or -1. */
static int first_due(const struct model_side *side, int64_t time, bool in_tick)
{
    int first = -1;

    for (int slot = 0; slot < SLOTS; slot++) {
        const struct model_timer *timer = &side->timers[slot];

        if (timer->armed && !model_is_frozen(side, slot) && timer->left <= time &&
            (first < 0 || goes_first(timer, &side->timers[first], in_tick)))
            first = slot;
    }
    return first;
}

static void advance(const struct step *step)
{
    struct model_side *side = step->side;
    int64_t end = side->now + step->order->amount;

    for (int slot; (slot = first_due(side, end - side->now, false)) >= 0;) {
        pass(side, side->timers[slot].left);
        fire(step, slot, side->now);
    }
    pass(side, end - side->now);
    EXPECT("moved", step->answer->moved, step->order->amount);
}

static void tick(const struct step *step)
{
    struct model_side *side = step->side;

    for (uint64_t i = 0; i < step->order->count; i++) {
        pass(side, step->order->amount);
        for (int slot; (slot = first_due(side, 0, true)) >= 0;)
            fire(step, slot, side->now + side->timers[slot].left);
    }
}

/* The library drops an ephemeral timer's fires that have not been delivered by now. */
static void end_timer(const struct step *step, enum side which, int slot)
{
    struct model_side *side = &step->model->side[which];

    side->timers[slot] = (struct model_timer){0};
    for (size_t i = side->expected_count; i-- > 0 && which == EPHEMERAL;) {
        struct expected *expected = &side->expected[i];

        if (expected->cause < step->order->seen && !step->model->has_paused)
            break;
        expected->may_be_dropped |= expected->slot == slot;
    }
}

static void take_id(const struct step *step)
{
    /* An ephemeral one is new after a reconnect, and may then be above those of later orders. */
    if (step->order->side == EPHEMERAL)
        return;
    REQUIRE(step->answer->id > step->model->highest_id, "order %zu has an id that does not rise",
            step->index);
    step->model->highest_id = step->answer->id;
}

static void set(const struct step *step)
{
    const struct order *order = step->order;

    take_id(step);
    end_timer(step, order->side, order->slot);
    *step->timer = (struct model_timer){.armed = true,
                                        .id = step->answer->id,
                                        .count = order->count,
                                        .left = order->amount,
                                        .period = order->period,
                                        .priority = order->priority};
    EXPECT("state", step->answer->state,
           model_is_frozen(step->side, order->slot) ? TIMERD_TIMER_PAUSED : TIMERD_TIMER_ARMED);
}

/* In a serial queue, the tasks that no worker has seen are the newest. */
static void cancel(const struct step *step)
{
    uint64_t withdrawn = step->answer->withdrawn;

    for (size_t i = step->side->expected_count; i-- > 0 && withdrawn > 0;) {
        struct expected *expected = &step->side->expected[i];

        if (expected->n > 0 && expected->id == step->timer->id) {
            expected->withdrawn = true;
            withdrawn--;
        }
    }
    EXPECT("withdrawn tasks that it never fired:", withdrawn, 0);
    end_timer(step, step->order->side, step->order->slot);
}

static void shift(const struct step *step)
{
    struct model_timer *timer = step->timer;
    int64_t moved = timer->left + step->order->amount < 0 ? -timer->left : step->order->amount;

    timer->left += moved;
    EXPECT("moved", step->answer->moved, moved);
    EXPECT("left", step->answer->left, timer->left);
}

/* Whether the timer is there to be changed. If it is not, the answer depends on the workers' pace.
 */
static bool is_there(const struct step *step)
{
    timerd_status status = step->answer->status;

    if (step->timer->armed)
        EXPECT("status", status, TIMERD_OK);
    else if (step->timer->spent && (status == TIMERD_TOO_LATE || step->order->verb == CANCEL))
        return status == TIMERD_OK;
    else if (step->order->side == DURABLE || step->order->verb == SHIFT || status != TIMERD_OK)
        EXPECT("status", status, TIMERD_NOT_FOUND);
    return step->timer->armed;
}

static void change_timer(const struct step *step)
{
    enum verb verb = step->order->verb;

    step->model->has_paused |= verb == PAUSE && step->order->side == EPHEMERAL;
    if (!is_there(step)) {
        if (verb == CANCEL && step->order->side == EPHEMERAL)
            end_timer(step, EPHEMERAL, step->order->slot);
    } else if (verb == CANCEL) {
        cancel(step);
    } else if (verb == FIRE) {
        fire(step, step->order->slot, step->side->now);
    } else if (verb == PAUSE || verb == RESUME) {
        step->timer->paused = verb == PAUSE;
    } else {
        shift(step);
    }
}

static void speed_up(const struct step *step)
{
    struct model *model = step->model;
    int key = step->order->slot;

    EXPECT("replayed", step->answer->replayed, model->key_used[key]);
    if (model->key_used[key]) {
        EXPECT("status", step->answer->status, model->key_answer[key].status);
        EXPECT("left", step->answer->left, model->key_answer[key].left);
        return;
    }
    model->key_used[key] = true;
    model->key_answer[key] = *step->answer;
    change_timer(step);
}

static void change_group(const struct step *step)
{
    const struct order *order = step->order;
    bool paused = order->verb == PAUSE_GROUP;
    uint64_t armed = 0;
    uint64_t spent = 0;

    for (int slot = order->slot * SLOTS_PER_GROUP; slot < (order->slot + 1) * SLOTS_PER_GROUP;
         slot++) {
        armed += step->side->timers[slot].armed;
        spent += step->side->timers[slot].spent;
        /* One whose last fire has been handed out is passed over, and stays spent. */
        if (order->verb == CANCEL_GROUP && !step->side->timers[slot].spent)
            end_timer(step, order->side, slot);
    }
    if (order->verb != CANCEL_GROUP) {
        armed = step->side->group_paused[order->slot] == paused ? 0 : armed;
        spent = 0;
        step->side->group_paused[order->slot] = paused;
        step->model->has_paused |= paused && order->side == EPHEMERAL;
    }
    if (order->side == DURABLE &&
        (step->answer->count < armed || step->answer->count > armed + spent))
        EXPECT("count", step->answer->count, armed);
}

static void cancel_all(const struct step *step)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        end_timer(step, EPHEMERAL, slot);
        if (!step->model->side[DURABLE].timers[slot].spent)
            end_timer(step, DURABLE, slot);
    }
    step->model->crowd = 0;
}

static void push(const struct step *step)
{
    take_id(step);
    expect(step, (struct expected){.id = step->answer->id, .slot = -1});
}

static void change_crowd(const struct step *step)
{
    struct model *model = step->model;
    enum verb verb = step->order->verb;

    if (verb == JOIN_CROWD) {
        model->crowd++;
    } else if (verb == CANCEL_CROWD) {
        EXPECT("count", step->answer->count, model->crowd);
        model->crowd = 0;
    } else {
        EXPECT("count", step->answer->count,
               model->crowd_paused == (verb == PAUSE_CROWD) ? 0 : model->crowd);
        model->crowd_paused = verb == PAUSE_CROWD;
    }
}

void model_apply(struct model *model, const struct order *order, size_t index)
{
    static void (*const effects[VERBS])(const struct step *) = {
        [SET] = set,
        [CANCEL] = change_timer,
        [SHIFT] = change_timer,
        [PAUSE] = change_timer,
        [RESUME] = change_timer,
        [FIRE] = change_timer,
        [CANCEL_GROUP] = change_group,
        [PAUSE_GROUP] = change_group,
        [RESUME_GROUP] = change_group,
        [ADVANCE] = advance,
        [TICK] = tick,
        [CANCEL_ALL] = cancel_all,
        [PUSH] = push,
        [SPEED_UP] = speed_up,
        [JOIN_CROWD] = change_crowd,
        [CANCEL_CROWD] = change_crowd,
        [PAUSE_CROWD] = change_crowd,
        [RESUME_CROWD] = change_crowd,
    };
    struct model_side *side = &model->side[order->side];
    const struct step *step =
        &(struct step){model, side, &side->timers[order->slot], order, &order->answer, index};
    bool about_one_timer = effects[order->verb] == change_timer || order->verb == SPEED_UP;

    /*
     * A request that a full disk refused must have changed nothing, or later answers will differ.
     */
    if (order->answer.status == TIMERD_UNAVAILABLE)
        return;
    if (!about_one_timer)
        EXPECT("status", order->answer.status, TIMERD_OK);
    effects[order->verb](step);
}
