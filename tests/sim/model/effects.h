/* What the files of the model share: the effect of each verb, and their means of checking it. */
#ifndef TESTS_SIM_MODEL_EFFECTS_H
#define TESTS_SIM_MODEL_EFFECTS_H

#include <inttypes.h>

#include "tests/sim/model/model.h"
#include "tests/sim/paths.h"
#include "tests/sim/sim.h"

/* An order as it is being applied, with the parts of the model that it is about. */
struct act {
    struct model *model;
    struct model_side *side;
    struct model_timer *timer;
    const struct order *order;
    const timerd_answer *answer;
    size_t index;
};

#define EXPECT(what, got, wanted)                                                                  \
    REQUIRE((int64_t)(got) == (int64_t)(wanted),                                                   \
            "order %zu has %s %" PRId64 ", and the model %" PRId64, act->index, what,              \
            (int64_t)(got), (int64_t)(wanted))

/* model.c */

struct act act_of(struct model *model, const struct order *order, size_t index);
void act_apply(const struct act *act);

/* Notes a fire or a task that the order brings about. */
void act_expect(const struct act *act, struct expected expected);

/* Checks the id of a new timer or task. */
void act_take_id(const struct act *act);

/* timers.c */

void effect_set(const struct act *act);
void effect_change_timer(const struct act *act);
void effect_speed_up(const struct act *act);

void act_fire(const struct act *act, int slot, int64_t due);
void act_end_timer(const struct act *act, enum side which, int slot);

/* Moves a timer's deadline, but not to before now. Returns by how much. */
int64_t model_timer_shift(struct model_timer *timer, int64_t by);

/* groups.c */

void effect_cancel_group(const struct act *act);
void effect_shift_group(const struct act *act);
void effect_pause_group(const struct act *act);
void effect_cancel_all(const struct act *act);
void effect_shift_all(const struct act *act);
void effect_change_crowd(const struct act *act);

/* passing_time.c */

void effect_change_clock(const struct act *act);
void effect_advance(const struct act *act);
void effect_tick(const struct act *act);

/* transactions.c */

void effect_commit(const struct act *act);

#endif
