#include "daemon/io/timerfd.h"

#include <stdio.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "common/system_clock.h"

#define DATE_NOISE_NS NS_PER_MILLISECOND

/* The two clocks run at one rate, so each request needs only one reading. */
static struct moment read_system_time(void *context)
{
    const struct system_time *time = context;
    int64_t boottime_ns = system_clock_ns(CLOCK_BOOTTIME);

    return (struct moment){boottime_ns, boottime_ns + time->date_less_boottime_ns};
}

/* Returns whether the date has been stepped. The difference errs low, so no date comes early. */
static bool measure_date(struct system_time *time)
{
    int64_t before = system_clock_ns(CLOCK_BOOTTIME);
    int64_t date = system_clock_ns(CLOCK_REALTIME);
    int64_t least = date - system_clock_ns(CLOCK_BOOTTIME);
    int64_t known = time->date_less_boottime_ns;
    bool stepped = known > date - before || known < least - DATE_NOISE_NS;

    if (stepped || known < least)
        time->date_less_boottime_ns = least;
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
static uint64_t identify_boot_clock(void)
{
    uint64_t boot_id = system_boot_id();

    return boot_id ? boot_id ^ hash_boottime_offset() : 0;
}

struct time_source system_time_source(struct system_time *time)
{
    *time = (struct system_time){0};
    measure_date(time);
    return (struct time_source){
        .read = read_system_time, .context = time, .boot = identify_boot_clock()};
}

void wakeup_check_date(struct wakeup *wakeup)
{
    if (measure_date(wakeup->service->time.context))
        service_note_date_step(wakeup->service);
}

static void arm(const struct wakeup_timer *timer, int flags, int64_t at_ns)
{
    struct itimerspec setting = {.it_value = {at_ns / NS_PER_SECOND, at_ns % NS_PER_SECOND}};

    timerfd_settime(timer->fd, TFD_TIMER_ABSTIME | flags, &setting, NULL);
}

static void drain(int fd)
{
    uint64_t expirations;

    if (read(fd, &expirations, sizeof expirations) < 0)
        return; /* that it woke the loop is all that matters */
}

static void on_deadline(evutil_socket_t fd, short what, void *argument)
{
    struct wakeup *wakeup = argument;

    (void)what;
    drain(fd);
    wakeup->armed_ns = TIME_NEVER;
}

/* This timer never expires. The kernel cancels it when the date is set, and after a suspend. */
static void on_date_step(evutil_socket_t fd, short what, void *argument)
{
    struct wakeup *wakeup = argument;

    (void)what;
    drain(fd);
    arm(&wakeup->date_step, TFD_TIMER_CANCEL_ON_SET, TIME_END);
}

static bool open_timer(struct wakeup_timer *timer, struct event_base *base, clockid_t clock,
                       event_callback_fn callback, struct wakeup *wakeup)
{
    timer->fd = timerfd_create(clock, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer->fd >= 0)
        timer->event = event_new(base, timer->fd, EV_READ | EV_PERSIST, callback, wakeup);
    return timer->event && event_add(timer->event, NULL) == 0;
}

bool wakeup_open(struct wakeup *wakeup, struct event_base *base, struct service *service)
{
    *wakeup = (struct wakeup){
        .service = service, .deadline.fd = -1, .date_step.fd = -1, .armed_ns = TIME_NEVER};
    if (!open_timer(&wakeup->deadline, base, CLOCK_BOOTTIME, on_deadline, wakeup) ||
        !open_timer(&wakeup->date_step, base, CLOCK_REALTIME, on_date_step, wakeup))
        return false;
    arm(&wakeup->date_step, TFD_TIMER_CANCEL_ON_SET, TIME_END);
    return true;
}

static void close_timer(struct wakeup_timer *timer)
{
    if (timer->event)
        event_free(timer->event);
    if (timer->fd >= 0)
        close(timer->fd);
}

void wakeup_close(struct wakeup *wakeup)
{
    close_timer(&wakeup->deadline);
    close_timer(&wakeup->date_step);
}

/* A timer that is armed for too early costs one idle turn, which is cheaper than moving it. */
void wakeup_at(struct wakeup *wakeup, int64_t real_ns)
{
    if (real_ns >= wakeup->armed_ns)
        return;
    wakeup->armed_ns = real_ns;
    arm(&wakeup->deadline, 0, time_max(1, real_ns));
}
