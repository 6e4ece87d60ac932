/*
 * Connecting to the daemon, and telling the user when the connection is lost or comes back.
 *
 * cli_connect opens a handle and waits two seconds for the handshake, which normally comes at once.
 * From then on the library reconnects by itself, and on_link only reports what it does.
 *
 * If the handshake does not succeed:
 * - No socket accepts the connection. The command fails, and says where it looked.
 * - The socket is there, but the daemon is silent, as it is while it loads its store. The command
 *   waits up to 30 seconds more.
 * - The daemon refuses for the time being, as when another host serves the space. A command that
 *   stays goes on trying, and any other command fails.
 * - The daemon refuses for good, as when the user has no access. The command fails with that
 *   status.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/cli.h"
#include "common/name.h"

/* How long to wait for a daemon: before it is known to exist, and once it is. */
#define FIRST_PATIENCE TIMERD_SECONDS(2)
#define PATIENCE TIMERD_SECONDS(30)

timerd_ns cli_patience(const struct cli *cli, timerd_ns most)
{
    timerd_ns left = cli_time_left(cli) > FIRST_PATIENCE ? cli_time_left(cli) : FIRST_PATIENCE;

    return left < most ? left : most;
}

const char *cli_default_clock(void)
{
    const char *clock = getenv("TIMERD_CLOCK");

    return clock && *clock ? clock : NULL;
}

static void on_link(timerd *td, const timerd_link *link, void *data)
{
    struct cli *cli = data;

    (void)td;
    if (!link->for_good && (cli->client_id || (cli->stays && link->refused)))
        cli_warn("%s%s%s", link->up ? "the daemon is back" : "waiting for the daemon",
                 link->refused ? ": " : "", link->refused ? link->message : "");
    cli->refused = link->refused;
    cli->client_id = link->up ? link->client_id : cli->client_id;
    cli->link_status = link->for_good ? link->status : TIMERD_OK;
    snprintf(cli->link_message, sizeof cli->link_message, "%s", link->message);
}

/*
 * Gets the refusals that nobody waits for. One with no request is about a subscription that the
 * library tried to restore after a reconnect, and it ends a command that serves or watches.
 */
static void on_error(timerd *td, const timerd_answer *answer, void *data)
{
    struct cli *cli = data;

    (void)td;
    if (answer->request == 0 && !cli->in_shell)
        cli->subscription_error = cli_refuse(cli, answer->status, "%s", answer->message);
    else
        cli_warn("%s: %s", timerd_status_name(answer->status), answer->message);
}

static enum exit_code explain_no_daemon(const struct cli *cli, int error)
{
    struct text places = {0};
    char path[PATH_MAX];
    const char *chosen = cli->socket ? cli->socket : getenv("TIMERD_SOCKET");
    bool has_chosen = chosen && *chosen;

    text_append(&places, bytes_of(cli->socket));
    for (unsigned i = 0; !cli->socket && timerd_default_socket(i, path, sizeof path) == 0; i++)
        text_format(&places, "%s%s", i > 0 ? " or " : "", path);
    if (error == -ENOENT || error == -ECONNREFUSED)
        cli_refuse(cli, TIMERD_UNAVAILABLE,
                   "no daemon is listening at %s. Start one with: timerd%s%s", places.data,
                   has_chosen ? " --socket " : "", has_chosen ? chosen : "");
    else
        cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot connect to %s: %s%s", places.data,
                   strerror(-error),
                   error == -EACCES ? ". The socket is open to its owner and its group" : "");
    text_free(&places);
    return EXIT_UNREACHED;
}

static enum exit_code explain_no_handshake(struct cli *cli)
{
    if (cli->link_status != TIMERD_OK)
        return cli_refuse(cli, cli->link_status, "%s", cli->link_message);
    cli_refuse(cli, TIMERD_UNAVAILABLE, "%s",
               cli->refused ? cli->link_message
                            : "the daemon's socket is there, but it does not answer");
    return EXIT_UNREACHED;
}

/*
 * Returns 0 if a daemon has the socket, even one that is still loading its store, and otherwise a
 * negative errno value.
 */
static int probe(struct cli *cli)
{
    timerd *td;
    int error = timerd_open(&td, TIMERD_OPTIONS(.socket = cli->socket, .space = cli->space,
                                                .name = "timerctl", .only_looks = true,
                                                .patience = TIMERD_ZERO));

    timerd_close(td);
    return error;
}

/* Waits for a silent daemon. If the daemon refuses, only a command that stays goes on waiting. */
static void await_handshake(struct cli *cli)
{
    timerd_ns give_up = steady_now() + cli_patience(cli, PATIENCE);

    while (cli->refused ? cli->stays && cli_time_left(cli) > 0 : steady_now() < give_up) {
        if (timerd_sync(cli->td, FIRST_PATIENCE) != -ETIMEDOUT)
            return;
    }
}

enum exit_code cli_connect(struct cli *cli)
{
    const char *fault = cli->space ? name_check_space(bytes_of(cli->space)) : NULL;

    if (cli->td)
        return EXIT_OK;
    if (fault)
        return cli_invalid(cli, "the space's name %s", fault);
    if (cli_default_clock() && (fault = name_check(bytes_of(cli_default_clock()))))
        return cli_invalid(cli, "TIMERD_CLOCK: the clock's name %s", fault);

    int error = timerd_open(
        &cli->td, TIMERD_OPTIONS(.socket = cli->socket, .space = cli->space, .name = "timerctl",
                                 .on_error = on_error, .on_link = on_link, .data = cli,
                                 .only_looks = cli->only_looks,
                                 .patience = cli->stays ? TIMERD_FOREVER : PATIENCE));

    if (error == 0 && timerd_sync(cli->td, FIRST_PATIENCE) == -ETIMEDOUT &&
        (error = probe(cli)) == 0)
        await_handshake(cli);
    if (error < 0)
        return explain_no_daemon(cli, error);
    return cli->client_id ? EXIT_OK : explain_no_handshake(cli);
}
