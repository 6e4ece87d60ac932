#include "client/cli/commands/metrics.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void add_chunk(timerd *td, const timerd_chunk *chunk, void *page)
{
    (void)td;
    text_append(page, (struct bytes){chunk->data, chunk->size});
}

/* Takes apart `NAME VALUE` or `NAME{LABELS} VALUE`. A bucket's bound is its last label. */
static void print_sample(const struct cli *cli, char *line)
{
    struct record record = {0};
    const char *value = strrchr(line, ' ');
    char *last_label = strrchr(line, '=');

    if (*line == '#' || !value)
        return;
    line[strcspn(line, "{ ")] = '\0';
    record_text(&record, "metric", line);
    if (last_label && strstr(line, "_bucket"))
        record_text(&record, "le", strtok_r(last_label + 1, "\"", &(char *){NULL}));
    if (strchr(value + 1, '.'))
        record_add(&record, "value", FIELD_SCALE, llround(strtod(value + 1, NULL) * 1e6));
    else
        record_number(&record, "value", strtoull(value + 1, NULL, 10));
    cli_print(cli, &record);
}

static void print_page(const struct cli *cli, char *page)
{
    if (!cli->json) {
        fputs(page, stdout);
        return;
    }
    while (page)
        print_sample(cli, strsep(&page, "\n"));
}

enum exit_code metrics_run(struct cli *cli, const struct arguments *arguments)
{
    struct text page = {0};
    timerd_answer answer = {0};
    enum exit_code code = cli_await(cli, timerd_metrics(cli->td, add_chunk, &page), &answer);

    (void)arguments;
    if (code == EXIT_OK && page.data)
        print_page(cli, page.data);
    text_free(&page);
    return code == EXIT_OK ? cli_answer(cli, &answer, SHOW_NOTHING) : code;
}
