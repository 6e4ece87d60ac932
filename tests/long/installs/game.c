/* The game of main_job.sh. "start" makes sure of an upgrade, and "work" finishes one. */
#include <stdio.h>
#include <string.h>
#include <timerd.h>

static void on_set(timerd *td, const timerd_answer *answer, void *finished)
{
    (void)td;
    if (answer->status != TIMERD_OK)
        puts(answer->message);
    else
        puts(answer->created ? "the upgrade has begun" : "the upgrade is under way");
    *(bool *)finished = true;
}

static void on_build_due(timerd *td, const timerd_task *task, void *finished)
{
    printf("built %s\n", (const char *)task->payload);
    timerd_done(td, task->token, NULL, 0);
    *(bool *)finished = true;
}

int main(int argc, char **argv)
{
    const timerd_timer_options *upgrade =
        TIMERD_TIMER(.in = TIMERD_HOURS(8), .if_exists = TIMERD_IF_EXISTS_KEEP, .queue = "builds",
                     .payload = "level 2");
    bool finished = false;
    timerd *td;

    if (argc != 2 || timerd_open(&td, NULL) < 0)
        return 2;
    if (strcmp(argv[1], "start") == 0)
        timerd_then(td, timerd_set(td, "city/7/barracks", upgrade), on_set, &finished);
    else
        timerd_serve(td, "builds", NULL, on_build_due, &finished);
    while (!finished && timerd_run(td, TIMERD_FOREVER) == 0)
        continue;
    return timerd_close(td) == 0 && finished ? 0 : 1;
}
