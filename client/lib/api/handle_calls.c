/* The public calls that open a handle, and those about its space as a whole. */
#include <stdio.h>

#include "client/lib/api/arguments.h"
#include "client/lib/link/outbox.h"
#include "client/lib/loop/lifetime.h"
#include "client/lib/loop/reconnect.h"
#include "client/lib/mirror/clocks.h"

const char *timerd_version(void)
{
    return PACKAGE_VERSION;
}

/*
 * Copies the names of the space and the client. A program whose own name is not a valid client's
 * name is called "unnamed".
 */
static int take_names(timerd *td, const timerd_options *options)
{
    const char *space = options->space ? options->space : "default";
    const char *name = options->name ? options->name : system_program_name();

    if (!options->name && name_check_client(bytes_of(name)))
        name = "unnamed";
    if (name_check_space(bytes_of(space)) || name_check_client(bytes_of(name)))
        return -EINVAL;
    snprintf(td->space, sizeof td->space, "%s", space);
    snprintf(td->name, sizeof td->name, "%s", name);
    return 0;
}

int timerd_open(timerd **td, const timerd_options *options)
{
    timerd *handle = handle_new();
    timerd_options known;

    *td = NULL;
    if (!handle)
        return -ENOMEM;

    READ_OPTIONS(handle, known, options);

    int error = handle->rejection ? handle->rejection : handle_note_process(handle);

    if (error == 0)
        error = take_names(handle, &known);
    if (error == 0)
        error = clocks_init(handle);
    if (error == 0) {
        handle->on_error = known.on_error;
        handle->on_link = known.on_link;
        handle->data = known.data;
        handle->only_looks = known.only_looks;
        outbox_init(&handle->outbox, known.buffer_bytes);
        error = reconnect_open(handle, known.socket,
                               known.patience ? value_of(known.patience) : TIME_NEVER);
    }
    if (error < 0)
        handle_free(handle);
    else
        *td = handle;
    return error;
}

timerd_request timerd_space_remove(timerd *td)
{
    Timerd__RemoveSpace message = TIMERD__REMOVE_SPACE__INIT;

    return outbox_submit(td, REQUEST(REMOVE_SPACE, remove_space, &message), false);
}

timerd_request timerd_space_release(timerd *td)
{
    Timerd__ReleaseSpace message = TIMERD__RELEASE_SPACE__INIT;

    return outbox_submit(td, REQUEST(RELEASE_SPACE, release_space, &message), false);
}
