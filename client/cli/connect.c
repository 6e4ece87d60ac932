/*
 * Connecting to the daemon, and telling the user when the connection is lost or comes back.
 *
 * cli_connect opens a handle, always as a guest, and waits two seconds for the handshake, which
 * normally comes at once. From then on the library reconnects by itself, and on_link only reports
 * what it does.
 *
 * If the handshake does not succeed:
 * - No socket accepts the connection. The command fails, and says where it looked.
 * - The socket is there, but the daemon is silent, as it is while it loads its store or the space.
 *   The command waits up to 30 seconds more.
 * - The daemon refuses for the time being. A command that stays goes on trying. Any other tries for
 *   two seconds, in which a space can change hands, and then fails with the latest cause. It tries
 *   for longer if the daemon expects the cause to pass, as when a dead host's lease has yet to end.
 * - The daemon refuses for good, as when the user has no access. The command fails with that
 *   status.
 */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/cli.h"
#include "client/cli/upstream.h"
#include "common/name.h"
#include "common/scale.h"
#include "common/socket_path.h"
#include "common/typed.h"
#include "common/url.h"

/* How long to wait for a daemon: before it is known to exist, and once it is. */
#define FIRST_PATIENCE TIMERD_SECONDS(2)
#define PATIENCE TIMERD_SECONDS(30)
#define RETRY_PAUSE_US 100000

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
    /* Such a command has endless patience, so nothing else makes the library give up in this way.
     */
    if (link->for_good && link->status == TIMERD_UNAVAILABLE && cli->stays && cli->client_id &&
        upstream_applies(cli->socket))
        cli_warn("the 'timerd --upstream' for TIMERD_URL has ended");
    cli->refused = link->refused;
    cli->refusal_eta = link->eta;
    cli->remote = link->remote;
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
    /* Such an address may have a token before it, so it is not quoted. */
    if (error == -ENOENT && has_chosen && strchr(chosen, ':') && !strchr(chosen, '/'))
        cli_refuse(cli, TIMERD_UNAVAILABLE,
                   "a socket is a path, not HOST:PORT. To reach a daemon's port, name no socket, "
                   "and put the URL from 'timerd --make-token' in TIMERD_URL");
    else if (error == -ENOENT || error == -ECONNREFUSED)
        cli_refuse(cli, TIMERD_UNAVAILABLE,
                   "no daemon is listening at %s. Start one with: timerd%s%s", places.data,
                   has_chosen ? " --socket " : "", has_chosen ? chosen : "");
    else
        cli_refuse(
            cli, TIMERD_UNAVAILABLE, "cannot connect to %s: %s%s", places.data, strerror(-error),
            error == -EACCES ? ". By default the socket is open to its owner and its group" : "");
    text_free(&places);
    return EXIT_UNREACHED;
}

static enum exit_code explain_no_relay(const struct cli *cli, int error)
{
    cli_refuse(cli, TIMERD_UNAVAILABLE, "cannot start 'timerd --upstream' for TIMERD_URL%s%s",
               error < 0 ? ": " : "", error < 0 ? strerror(-error) : "");
    return EXIT_UNREACHED;
}

/* Our own relay's socket exists before the relay starts, so it is never merely late. */
static bool has_lost_own_relay(const struct cli *cli)
{
    return upstream_applies(cli->socket) && *cli->link_message && !cli->refused;
}

static enum exit_code explain_no_handshake(struct cli *cli)
{
    if (has_lost_own_relay(cli))
        return explain_no_relay(cli, 0);
    if (cli->link_status == TIMERD_DENIED && !cli->space && strstr(cli->link_message, "'default'"))
        return cli_refuse(cli, TIMERD_DENIED, "%s. Name another with --space", cli->link_message);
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
static int probe(const struct cli *cli, const char *socket)
{
    timerd *td;
    int error = timerd_open(&td, TIMERD_OPTIONS(.socket = socket, .space = cli->space,
                                                .name = "timerctl", .only_looks = true,
                                                .no_relay = true, .patience = TIMERD_ZERO));

    timerd_close(td);
    return error;
}

/* Returns false if the patience runs out first. A command that stays waits through refusals. */
static bool await_handshake(struct cli *cli, timerd_ns patience)
{
    timerd_ns give_up = time_add(steady_now(), patience);

    while (!cli->client_id && cli->link_status == TIMERD_OK && !has_lost_own_relay(cli) &&
           (!cli->refused || cli->stays)) {
        if (steady_now() >= give_up)
            return false;
        timerd_run(cli->td, give_up - steady_now());
    }
    return true;
}

/* Makes one attempt, on a new handle. Returns 0 if there is a daemon, or a negative errno value. */
static int try_to_connect(struct cli *cli, const char *socket)
{
    timerd_ns patience = cli->is_check ? TIMERD_ZERO : cli->stays ? TIMERD_FOREVER : PATIENCE;
    /* A check is about the daemon that the user has named, which our own relay is not. */
    bool no_upstream = cli->is_check && !upstream_applies(cli->socket);

    timerd_close(cli->td);
    cli->refused = false;
    *cli->link_message = '\0';

    int error = timerd_open(&cli->td,
                            TIMERD_OPTIONS(.socket = socket, .space = cli->space,
                                           .name = "timerctl", .on_error = on_error,
                                           .on_link = on_link, .data = cli, .guest = true,
                                           .only_looks = cli->only_looks, .no_relay = cli->no_relay,
                                           .no_upstream = no_upstream, .patience = patience));

    if (error < 0 || await_handshake(cli, FIRST_PATIENCE) || cli->is_check)
        return error;
    if (!cli->refused && (error = probe(cli, socket)) == 0)
        await_handshake(cli, cli_patience(cli, PATIENCE));
    if (cli->refused)
        await_handshake(cli, cli_time_left(cli));
    return error;
}

/*
 * Tries until the daemon no longer refuses for the time being. The library would try again too, but
 * it tells of only the first refusal, and not whether a later Hello is waiting for a space to load.
 */
static int ride_out_refusals(struct cli *cli, const char *socket)
{
    int error = try_to_connect(cli, socket);
    timerd_ns refused_at = steady_now();
    timerd_ns most = cli_patience(cli, PATIENCE);
    timerd_ns eta = 0;

    while (error == 0 && cli->refused && cli->link_status == TIMERD_OK && !cli->stays) {
        timerd_ns waited = steady_now() - refused_at;

        if (eta == 0 && cli->refusal_eta > 0)
            cli_warn("waiting for the space: %s", cli->link_message);
        eta = time_max(eta, cli->refusal_eta);
        if (waited >= time_min(time_add(FIRST_PATIENCE, eta), most))
            break;
        usleep(RETRY_PAUSE_US);
        error = try_to_connect(cli, socket);
    }
    return error;
}

enum exit_code cli_check_socket(const struct cli *cli, const char *source, const char *path)
{
    if (!path || !socket_path_is_url(path))
        return EXIT_OK;
    return cli_invalid(cli,
                       "%s takes the path of a socket, not a URL. Put the URL in TIMERD_URL, or "
                       "give the socket of a 'timerd --upstream'",
                       source);
}

/* Returns what is wrong with TIMERD_URL, or NULL. It reads the URL as the relay will. */
static const char *check_url(void)
{
    struct bytes value = typed_variable("TIMERD_URL");
    char *text = must_have(strndup(value.data, value.size));
    const char *fault = url_parse(text, &(struct url){0});

    free(text);
    return fault;
}

enum exit_code cli_connect(struct cli *cli)
{
    const char *fault = cli->space ? name_check_space(bytes_of(cli->space)) : NULL;
    const char *socket = cli->socket;

    if (cli->td)
        return EXIT_OK;
    if (fault)
        return cli_invalid(cli, "the space's name %s", fault);
    if (cli_default_clock() && (fault = name_check(bytes_of(cli_default_clock()))))
        return cli_invalid(cli, "TIMERD_CLOCK: the clock's name %s", fault);
    if (cli_check_socket(cli, socket ? "--socket" : "TIMERD_SOCKET",
                         socket ? socket : getenv("TIMERD_SOCKET")) != EXIT_OK)
        return EXIT_INVALID;
    if (upstream_applies(socket) && (fault = check_url()))
        return cli_invalid(cli, "TIMERD_URL: %s", fault);

    int error = upstream_choose_socket(&socket);

    if (error == 0)
        error = ride_out_refusals(cli, socket);
    if (error < 0 && upstream_applies(cli->socket))
        return explain_no_relay(cli, error == -ECONNREFUSED ? 0 : error);
    if (error < 0)
        return explain_no_daemon(cli, error);
    return cli->client_id ? EXIT_OK : explain_no_handshake(cli);
}

struct cli cli_another(const struct cli *like, const char *socket, const char *space)
{
    return (struct cli){.socket = socket,
                        .space = space,
                        .json = like->json,
                        .in_shell = like->in_shell,
                        .deadline = like->deadline};
}

bool cli_is_elsewhere(struct cli *cli)
{
    /* A break may have come since the last command, and not have been read yet. */
    timerd_run(cli->td, 0);
    while (*cli->link_message && !cli->refused && cli->link_status == TIMERD_OK)
        timerd_run(cli->td, TIMERD_FOREVER);
    return cli->remote || cli->refused;
}
