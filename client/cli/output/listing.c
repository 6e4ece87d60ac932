/* Collects the rows of a listing, sorts them, and prints them. See output.h. */
#include "client/cli/output/output.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COLUMNS_MAX = 16,
    GAP = 2, /* the blanks between columns */
};

/* A row is turned into text as it arrives, since the library only lends its strings. */
struct row {
    struct row_order order;
    char *text; /* for a table, its cells, each ending in a tab */
};

/* Appends a record's cells, each ending in a tab. */
static void render_cells(const char *columns, const struct record *record, struct text *out)
{
    for (const char *at = columns; (at = strchr(at, '='));) {
        record_as_cell(record, ++at, out);
        text_append(out, bytes_of("\t"));
    }
}

void listing_add(struct listing *listing, struct record record, struct row_order order)
{
    struct text text = {0};

    if (listing->cli->json)
        record_as_json(&record, &text);
    else if (listing->columns)
        render_cells(listing->columns, &record, &text);
    else
        record_as_block(&record, &text);
    /* The array grows whenever the count reaches a power of two, so it needs no capacity. */
    if ((listing->count & (listing->count - 1)) == 0)
        listing->rows =
            must_have(realloc(listing->rows, (2 * listing->count + 1) * sizeof *listing->rows));
    listing->rows[listing->count++] =
        (struct row){order, must_have(realloc(text.data, text.size + 1))};
}

static int compare_rows(const void *a, const void *b)
{
    const struct row *first = a;
    const struct row *second = b;

    for (size_t i = 0; i < sizeof first->order.key / sizeof *first->order.key; i++) {
        if (first->order.key[i] != second->order.key[i])
            return first->order.key[i] < second->order.key[i] ? -1 : 1;
    }
    return strcmp(first->text, second->text);
}

/* Returns the first cell of `*cells`, and moves `*cells` on to the next. */
static struct bytes take_cell(const char **cells)
{
    struct bytes cell = {*cells, strcspn(*cells, "\t")};

    *cells += cell.size + 1;
    return cell;
}

/*
 * Widens the columns, with their gaps, to fit one row. An empty cell, "-", does not count. A column
 * that has only such cells keeps a width of 0, and print_cells leaves it out.
 */
static void widen(size_t widths[static COLUMNS_MAX], const char *cells)
{
    for (size_t i = 0; i < COLUMNS_MAX && *cells; i++) {
        struct bytes cell = take_cell(&cells);
        size_t width = bytes_equal(cell, bytes_of("-")) ? 0 : display_width(cell) + GAP;

        widths[i] = width > widths[i] ? width : widths[i];
    }
}

/* The ANSI colour code for a state that should catch the eye, or NULL for any other cell. */
static const char *colour_of(struct bytes heading, struct bytes cell)
{
    if (!bytes_equal(heading, bytes_of("STATE")))
        return NULL;
    if (bytes_equal(cell, bytes_of("dead")))
        return "31";
    if (bytes_equal(cell, bytes_of("paused")) || bytes_equal(cell, bytes_of("retrying")))
        return "33";
    return bytes_equal(cell, bytes_of("running")) || bytes_equal(cell, bytes_of("firing")) ? "32"
                                                                                           : NULL;
}

static void print_cells(const size_t widths[static COLUMNS_MAX], const char *headings,
                        const char *cells, bool colour)
{
    bool is_heading = cells == headings;
    size_t gap = 0;

    for (size_t i = 0; i < COLUMNS_MAX && *cells; i++) {
        struct bytes cell = take_cell(&cells);
        const char *code = is_heading ? "1" : colour_of(take_cell(&headings), cell);

        if (widths[i] == 0)
            continue;

        printf("%*s", (int)gap, "");
        if (colour && code)
            printf("\033[%sm%.*s\033[0m", code, BYTES_ARG(cell));
        else
            printf("%.*s", BYTES_ARG(cell));
        gap = widths[i] - display_width(cell);
    }
    putchar('\n');
}

static void print_table(const struct listing *listing, size_t count)
{
    size_t widths[COLUMNS_MAX] = {0};
    struct text headings = {0};
    const char *column = listing->columns;
    bool colour = cli_has_colour();

    for (size_t i = 0; i < count; i++)
        widen(widths, listing->rows[i].text);
    /* An optional column that is empty so far gets an empty heading too. */
    for (size_t i = 0; i == 0 || *column; i++, column = strchrnul(column, ' ')) {
        column += *column == ' ';

        struct bytes heading = {column, strcspn(column, "?=")};
        bool is_left_out = column[heading.size] == '?' && widths[i] == 0;

        text_format(&headings, "%.*s\t", BYTES_ARG(is_left_out ? bytes_of("-") : heading));
    }
    widen(widths, headings.data);
    print_cells(widths, headings.data, headings.data, colour);
    for (size_t i = 0; i < count; i++)
        print_cells(widths, headings.data, listing->rows[i].text, colour);
    text_free(&headings);
}

static void print_rows(struct listing *listing)
{
    bool json = listing->cli->json;
    size_t count =
        listing->limit && listing->limit < listing->count ? listing->limit : listing->count;

    qsort(listing->rows, listing->count, sizeof *listing->rows, compare_rows);
    if (!json && listing->columns) {
        print_table(listing, count);
        return;
    }
    for (size_t i = 0; i < count; i++)
        printf("%s%s\n", i > 0 && !json ? "\n" : "", listing->rows[i].text);
}

void listing_clear(struct listing *listing)
{
    while (listing->count > 0)
        free(listing->rows[--listing->count].text);
    free(listing->rows);
    listing->rows = NULL;
}

enum exit_code listing_end(struct listing *listing, enum exit_code code)
{
    if (code == EXIT_OK && listing->count > 0)
        print_rows(listing);
    else if (code == EXIT_OK && !listing->cli->json && listing->if_empty)
        fprintf(stderr, "%s\n", listing->if_empty);
    listing_clear(listing);
    return code == EXIT_OK ? cli_done(listing->cli) : code;
}

enum exit_code listing_await(struct listing *listing, timerd_request request)
{
    cli_may_take_long(listing->cli, "Reading rows", &listing->count);
    return listing_end(listing, cli_await(listing->cli, request, NULL));
}
