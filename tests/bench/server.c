/* The servers under test, each on a socket and with a folder of its own. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/socket_path.h"
#include "tests/bench/bench.h"

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void server_prepare(struct server *server)
{
    server_prepare_named(server, "data");
}

void server_prepare_named(struct server *server, const char *name)
{
    snprintf(server->socket, sizeof server->socket, "%s/%s.sock", settings.folder, name);
    snprintf(server->data, sizeof server->data, "%s/%s", settings.folder, name);
    remove_tree(server->data);
    VERIFY(mkdir(server->data, 0700) == 0);
    /* So that what an earlier trial wrote is not flushed during this one. */
    int fd = open(server->data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    syncfs(fd);
    close(fd);
}

int server_connect(const struct server *server)
{
    struct sockaddr_un address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

    VERIFY(fd >= 0 && socket_path_to_address(server->socket, &address) == 0);
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

void server_start(struct server *server, const char *const argv[], const char *setting)
{
    int fd;

    unlink(server->socket);
    server->pid = fork();
    VERIFY(server->pid >= 0);
    if (server->pid == 0) {
        int nowhere = open("/dev/null", O_WRONLY);

        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(nowhere, STDOUT_FILENO);
        dup2(nowhere, STDERR_FILENO);
        if (setting)
            putenv((char *)setting);
        if (chdir(server->data) == 0)
            execvp(argv[0], (char *const *)argv);
        _exit(127);
    }
    while ((fd = server_connect(server)) < 0) {
        if (waitpid(server->pid, NULL, WNOHANG) != 0)
            give_up("%s does not start; is it installed?", argv[0]);
        usleep(500);
    }
    close(fd);
}

void server_kill(struct server *server)
{
    kill(server->pid, SIGKILL);
    waitpid(server->pid, NULL, 0);
}

double process_status(pid_t pid, const char *field)
{
    char line[256];
    double value = -1;

    snprintf(line, sizeof line, "/proc/%d/status", (int)pid);

    FILE *file = fopen(line, "re");

    VERIFY(file);
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0)
            value = strtod(line + strlen(field) + 1, NULL);
    }
    fclose(file);
    VERIFY(value >= 0);
    return value;
}

double longest_turn_ms(const struct server *server)
{
    char path[2 * TEXT_BYTES];
    int64_t ns = 0;

    snprintf(path, sizeof path, "%s/longest-turn", server->data);

    int fd = open(path, O_RDONLY | O_CLOEXEC);

    VERIFY(fd >= 0 && read(fd, &ns, sizeof ns) == sizeof ns);
    close(fd);
    return (double)ns / 1e6;
}

double resident_bytes(pid_t pid)
{
    return 1024 * process_status(pid, "VmRSS");
}
