/* The public calls that open a handle, and those about its space or its daemon as a whole. */
#include <stdio.h>

#include "client/lib/api/arguments.h"
#include "client/lib/link/link.h"
#include "client/lib/loop/loop.h"
#include "client/lib/mirror/clocks.h"

const char *timerd_version(void)
{
    return PACKAGE_VERSION;
}

/* Gives a new handle its options, and tries to connect. Returns 0 or a negative errno value. */
static int start(timerd *td, const timerd_options *options)
{
    const char *space = options->space ? options->space : "default";
    const char *name = options->name ? options->name : system_program_name();
    const char *clock = options->clock ? options->clock : secure_getenv("TIMERD_CLOCK");

    /* A program's own name need not be valid as a client's name. */
    if (!options->name && name_check_client(bytes_of(name)))
        name = "unnamed";
    /* An empty variable counts as unset, and "real" is what the daemon assumes anyway. */
    if (clock && ((!options->clock && !*clock) || strcmp(clock, "real") == 0))
        clock = NULL;
    if (name_check_space(bytes_of(space)) || name_check_client(bytes_of(name)) ||
        (clock && name_check(bytes_of(clock))))
        return -EINVAL;
    snprintf(td->default_clock, sizeof td->default_clock, "%s", clock ? clock : "");
    snprintf(td->space, sizeof td->space, "%s", space);
    snprintf(td->name, sizeof td->name, "%s", name);
    td->on_error = options->on_error;
    td->on_link = options->on_link;
    td->data = options->data;
    td->only_looks = options->only_looks;
    td->guest = options->guest;
    td->no_relay = options->no_relay;
    td->no_upstream = options->no_upstream;
    outbox_init(&td->outbox, options->buffer_bytes);
    if (!handle_note_process(td) || !clocks_init(td))
        return -ENOMEM;
    return reconnect_open(td, options->socket,
                          options->patience ? value_of(options->patience) : TIME_NEVER);
}

int timerd_open(timerd **td, const timerd_options *options)
{
    timerd *handle = handle_new();
    timerd_options known;

    *td = NULL;
    if (!handle)
        return -ENOMEM;

    READ_OPTIONS(handle, known, options);

    int error = handle->rejection ? handle->rejection : start(handle, &known);

    if (error < 0)
        handle_free(handle);
    else
        *td = handle;
    return error;
}

timerd_request timerd_space_remove(timerd *td)
{
    Timerd__RemoveSpace message = TIMERD__REMOVE_SPACE__INIT;

    return outbox_submit(td, REQUEST(REMOVE_SPACE, remove_space, &message));
}

timerd_request timerd_space_release(timerd *td)
{
    Timerd__ReleaseSpace message = TIMERD__RELEASE_SPACE__INIT;

    return outbox_submit(td, REQUEST(RELEASE_SPACE, release_space, &message));
}

timerd_request timerd_drain(timerd *td, bool undo)
{
    Timerd__Drain message = TIMERD__DRAIN__INIT;

    PUT_NONZERO(message, undo, undo);
    return outbox_submit(td, REQUEST(DRAIN, drain, &message));
}
