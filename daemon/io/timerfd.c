#include "daemon/io/timerfd.h"

#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "common/system_clock.h"

#define DATE_NOISE_NS NS_PER_MILLISECOND

/* The date less the boot time. It changes only when the date is stepped. */
static int64_t date_offset_ns;

/* The boot time and the date run at one rate, so each request needs to read only one of them. */
static struct moment read_system_time(void *context)
{
    int64_t boottime_ns = system_clock_ns(CLOCK_BOOTTIME);

    (void)context;
    return (struct moment){boottime_ns, boottime_ns + date_offset_ns};
}

/*
 * Measures `date_offset_ns` again. It errs on the low side, so that no timer fires before its date.
 */
bool system_date_was_stepped(void)
{
    int64_t before = system_clock_ns(CLOCK_BOOTTIME);
    int64_t date = system_clock_ns(CLOCK_REALTIME);
    int64_t least = date - system_clock_ns(CLOCK_BOOTTIME);
    bool stepped = date_offset_ns > date - before || date_offset_ns < least - DATE_NOISE_NS;

    if (stepped || date_offset_ns < least)
        date_offset_ns = least;
    return stepped;
}

uint64_t system_boot_id(void)
{
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    char id[64];
    bool known = file && fgets(id, sizeof id, file);

    if (file)
        fclose(file);
    return known ? hash_bytes((struct hash_key){0}, bytes_of(id)) : 0;
}

/* A hash of how far our time namespace shifts boot time. It is 0 if that is not shifted. */
static uint64_t hash_boottime_offset(void)
{
    static const char label[] = "boottime";
    FILE *file = fopen("/proc/self/timens_offsets", "re");
    char line[80];
    uint64_t hash = 0;

    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, label, strlen(label)) == 0 && strpbrk(line, "123456789"))
            hash = hash_bytes((struct hash_key){0}, bytes_of(line));
    }
    if (file)
        fclose(file);
    return hash;
}

/*
 * Two boot times can be compared only if they were read in the same boot and under the same shift.
 * So a daemon that restarts in another time namespace counts its downtime as after a reboot.
 */
struct time_source system_time_source(void)
{
    uint64_t boot_id = system_boot_id();

    system_date_was_stepped();
    return (struct time_source){.read = read_system_time,
                                .boot = boot_id ? boot_id ^ hash_boottime_offset() : 0};
}

static void arm(const struct timerfd *timer, int flags, int64_t at_ns)
{
    struct itimerspec setting = {.it_value = {at_ns / NS_PER_SECOND, at_ns % NS_PER_SECOND}};

    timerfd_settime(timer->fd, TFD_TIMER_ABSTIME | flags, &setting, NULL);
}

/*
 * The timer for steps of the date never expires. The kernel cancels it when the date is set, and
 * after a suspend, which wakes the loop.
 */
static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct timerfds *timerfds = argument;
    uint64_t expirations;

    (void)what;
    (void)!read(fd, &expirations, sizeof expirations); /* that the loop woke is all that matters */
    if (fd == timerfds->deadline.fd)
        timerfds->armed_ns = TIME_NEVER;
    else
        arm(&timerfds->date_step, TFD_TIMER_CANCEL_ON_SET, TIME_END);
}

static bool open_timer(struct timerfd *timer, struct event_base *base, clockid_t clock,
                       struct timerfds *timerfds)
{
    timer->fd = timerfd_create(clock, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer->fd >= 0)
        timer->event = event_new(base, timer->fd, EV_READ | EV_PERSIST, on_timer, timerfds);
    return timer->event && event_add(timer->event, NULL) == 0;
}

bool timerfds_open(struct timerfds *timerfds, struct event_base *base)
{
    *timerfds = (struct timerfds){.deadline.fd = -1, .date_step.fd = -1, .armed_ns = TIME_NEVER};
    if (!open_timer(&timerfds->deadline, base, CLOCK_BOOTTIME, timerfds) ||
        !open_timer(&timerfds->date_step, base, CLOCK_REALTIME, timerfds))
        return false;
    arm(&timerfds->date_step, TFD_TIMER_CANCEL_ON_SET, TIME_END);
    return true;
}

static void close_timer(struct timerfd *timer)
{
    if (timer->event)
        event_free(timer->event);
    if (timer->fd >= 0)
        close(timer->fd);
}

void timerfds_close(struct timerfds *timerfds)
{
    close_timer(&timerfds->deadline);
    close_timer(&timerfds->date_step);
}

/* A timer that is armed for too early costs one idle turn, which is cheaper than moving it. */
void timerfds_wake_at(struct timerfds *timerfds, int64_t real_ns)
{
    if (real_ns >= timerfds->armed_ns)
        return;
    timerfds->armed_ns = real_ns;
    arm(&timerfds->deadline, 0, time_max(1, real_ns));
}
