#include "client/cli/upstream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "common/socket_path.h"

enum {
    PASSED_FD = 3 /* where a daemon finds its socket, by the rules of socket activation */
};

static pid_t relay;
static char relay_socket[sizeof "/proc/self/fd/2147483647"];

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);

    return value && *value;
}

bool upstream_applies(const char *socket)
{
    return !socket && !is_set("TIMERD_SOCKET") && is_set("TIMERD_URL");
}

/*
 * Makes `listener` listen on a socket whose name is removed at once, and which we reach through a
 * descriptor. So no other user can connect to it, and a kill leaves nothing behind. Returns 0 or a
 * negative errno value.
 */
static int listen_privately(int listener)
{
    char folder[PATH_MAX];
    char path[sizeof folder + sizeof "/s"];
    struct sockaddr_un address;
    int fd = -1;

    snprintf(folder, sizeof folder, "%s/timerctl-XXXXXX",
             is_set("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    if (!mkdtemp(folder))
        return -errno;
    snprintf(path, sizeof path, "%s/s", folder);

    int error = socket_path_to_address(path, &address);

    if (error == 0 &&
        (bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
         listen(listener, SOMAXCONN) < 0 || (fd = open(path, O_PATH | O_CLOEXEC)) < 0))
        error = -errno;
    unlink(path);
    rmdir(folder);
    snprintf(relay_socket, sizeof relay_socket, "/proc/self/fd/%d", fd);
    return error;
}

/* Leaves the relay its URL and its socket, and no setting that was meant for another daemon. */
static void prepare_environment(void)
{
    struct text url = {0};
    char pid[16];
    char **kept = environ;

    text_append(&url, bytes_of(getenv("TIMERD_URL")));
    for (char **entry = environ; *entry; entry++) {
        if (!starts_with(*entry, "TIMERD_") && !starts_with(*entry, "NOTIFY_SOCKET="))
            *kept++ = *entry;
    }
    *kept = NULL;
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    setenv("LISTEN_PID", pid, 1);
    setenv("LISTEN_FDS", "1", 1);
    setenv("TIMERD_UPSTREAM", url.data, 1);
    setenv("TIMERD_LOG_LEVEL", "error", 1);
    text_free(&url);
}

/*
 * `serve` still reports its last tasks after a signal that a terminal or a service manager has sent
 * to all our processes. So the relay starts with those signals blocked, and SIGUSR1 stops it.
 */
static void prepare_signals(void)
{
    sigset_t stops;

    sigemptyset(&stops);
    sigaddset(&stops, SIGHUP);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_SETMASK, &stops, NULL);
    signal(SIGUSR1, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* Runs after the fork, and returns only on failure. */
static void become_relay(int listener, pid_t timerctl)
{
    prepare_signals();
    if (setsid() < 0 || getppid() != timerctl || dup2(listener, PASSED_FD) < 0 ||
        fcntl(PASSED_FD, F_SETFD, 0) < 0)
        return;
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    prepare_environment();
    execlp("timerd", "timerd", "--config", "/dev/null", (char *)NULL);
    cli_warn("TIMERD_URL needs the program timerd, in a folder of PATH: %s", strerror(errno));
}

static int start_relay(void)
{
    pid_t timerctl = getpid();
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (listener < 0)
        return -errno;

    int error = listen_privately(listener);

    if (error == 0 && (relay = fork()) < 0)
        error = -errno;
    if (error == 0 && relay == 0) {
        become_relay(listener, timerctl);
        _exit(EXIT_FAILURE);
    }
    close(listener);
    return error;
}

int upstream_choose_socket(const char **socket)
{
    if (!upstream_applies(*socket))
        return 0;
    *socket = relay_socket;
    return relay > 0 ? 0 : start_relay();
}

void upstream_stop(void)
{
    /* If `serve` has reaped the relay, its pid may be another process's by now. */
    if (relay > 0 && waitpid(relay, NULL, WNOHANG) == 0 && kill(relay, SIGUSR1) == 0)
        waitpid(relay, NULL, 0);
}
