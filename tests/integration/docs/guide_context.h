/* The game that the C fragments of the README and the guides are cut from. See test_guides.py. */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <timerd.h>

extern timerd *td;
extern bool running, playing;
extern time_t opening_time;
extern void *city, *hero, *player, *poison, *scene, *world;

timerd_answer_fn log_refusal, on_cancelled;
timerd_fire_fn blink, on_haste_over, on_poison, spawn;
timerd_timer_end_fn free_poison;
timerd_task_fn ask_name, on_build_due, show_title;
timerd_happening_fn print_happening;

int fail(const char *message);
void simulate_frame(void);
void apply_inputs(void);
void start_game_on_clock(timerd *handle, const char *clock);
bool finish_building(void *game, const void *payload);
void resume_coroutine(void *coroutine, const timerd_fire *fire);
