/* The single steps of a move, for scripts, and the help of `timerctl move`, which is in move.c. */
#include <errno.h>
#include <stdio.h>

#include "client/cli/command.h"

static enum exit_code run_pack(struct cli *cli, const struct arguments *arguments)
{
    const struct value *option = arguments->option;

    if (!option[OPT_INTO].given)
        return cli_invalid(cli, "pack needs --into QUEUE, for the task of the move");
    command_use_once_key(cli, arguments);
    return cli_finish(
        cli,
        timerd_pack(cli->td, arguments->operand[0], option[OPT_INTO].text, option[OPT_TO].text),
        SHOW_ID | SHOW_COUNT);
}

/* Reads a file, or standard input for NULL. It stops at a size that is too large for a payload. */
static enum exit_code read_payload(const struct cli *cli, const char *path, struct text *payload)
{
    FILE *file = path ? fopen(path, "re") : stdin;
    char block[4096];
    size_t size;

    while (file && payload->size <= 2 * (size_t)TIMERD_PAYLOAD_MAX &&
           (size = fread(block, 1, sizeof block, file)) > 0)
        text_append(payload, (struct bytes){block, size});

    int error = !file || ferror(file) ? errno : 0;

    if (file && path)
        fclose(file);
    while (payload->size > 0 && strchr("\r\n", payload->data[payload->size - 1]))
        payload->size--;
    return error
               ? cli_invalid(cli, "cannot read %s: %s", path ? path : "the input", strerror(error))
               : EXIT_OK;
}

static enum exit_code run_unpack(struct cli *cli, const struct arguments *arguments)
{
    const char *path = arguments->operand[0];
    const struct value *option = arguments->option;
    struct text payload = {0};
    enum exit_code code = EXIT_OK;

    if (option[OPT_PAYLOAD].given ? path != NULL : !path && cli->in_shell)
        return cli_invalid(cli, "give either a FILE or --payload");
    if (option[OPT_PAYLOAD].given)
        text_append(&payload, bytes_of(option[OPT_PAYLOAD].text));
    else
        code = read_payload(cli, path && strcmp(path, "-") != 0 ? path : NULL, &payload);
    if (code == EXIT_OK && option[OPT_FORGET].given)
        code = cli_finish(cli, timerd_unpack_forget(cli->td, payload.data, payload.size), 0);
    else if (code == EXIT_OK)
        code = cli_finish(cli, timerd_unpack(cli->td, payload.data, payload.size),
                          SHOW_ID | SHOW_COUNT);
    text_free(&payload);
    return code;
}

static timerd_request ask_put_back(timerd *td, const struct arguments *arguments)
{
    return timerd_put_back(td, arguments->token, arguments->option[OPT_REASON].text);
}

const struct command move_commands[] = {
    {
        .name = "move",
        .operands = "[GROUP/]",
        .summary = "Move all that is durable in a group to another space, exactly once",
        .details = "It first finishes the moves that earlier runs left, each at its own target.\n"
                   "Without a group, that is all it does. If the target refuses, the group is put\n"
                   "back. If the target is away, the group waits in a task for the next run.",
        .examples = "move player/42/ --to zone-2\n"
                    "move player/42/ --to zone-9 --to-socket /run/timerd-b/timerd.sock\nmove",
        .options =
            {
                {OPT_TO, "the space to move it to"},
                {OPT_TO_SOCKET, "the daemon of that space; default this one"},
                {OPT_TIMEOUT, "stop waiting after D"},
            },
        .needs_no_daemon = true,
        .run = run_move,
    },
    {
        .name = "pack",
        .operands = "GROUP/",
        .summary = "Take all that is durable out of a group, into the payload of one task",
        .details = "It is the first step of a move. Until the task ends, the group is only there.",
        .examples = "pack player/42/ --into moves/zone-2 --to zone-2",
        .options =
            {
                {OPT_INTO, "the queue of the task; use one for each target"},
                {OPT_TO, "where it is to go, for the task's worker to read"},
            },
        .takes_once = true,
        .run = run_pack,
    },
    {
        .name = "unpack",
        .operands = "[FILE]",
        .summary = "Create all that the payload of a pack holds, or nothing",
        .details = "It reads FILE or standard input. An answer with an id is the space's verdict,\n"
                   "which it repeats. After any other answer, try again later.",
        .examples = "unpack --space zone-2 payload.txt\nunpack --space zone-2 --forget payload.txt",
        .options =
            {
                {OPT_PAYLOAD, "the payload itself"},
                {OPT_FORGET, "say that its task has ended, so that the verdict can go"},
            },
        .run = run_unpack,
    },
    {
        .name = "task put-back",
        .operands = "TOKEN",
        .summary = "End the task of a pack, and put its group back",
        .details = "Use it only after a verdict that refuses, or the group may be in two places.",
        .examples = "task put-back 1798187200000017.1798187200000018",
        .options = {{OPT_REASON, "passed on to the queue's watchers"}},
        .shown = SHOW_COUNT,
        .change = ask_put_back,
    },
    {0},
};
