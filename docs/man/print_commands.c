/* Prints the commands of timerctl(1) in scdoc's markup, from the table that --help uses. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/command.h"

/* A backslash makes any character plain. */
static void print_plain(struct bytes text)
{
    for (size_t i = 0; i < text.size; i++) {
        if (strchr("\\*_", text.data[i]) || (i == 0 && strchr("-.#;[]|`", text.data[i])))
            putchar('\\');
        putchar(text.data[i]);
    }
}

/* Lines that are indented in the help are examples, and stand apart. */
static void print_lines(const char *prefix, const char *lines)
{
    while (*lines) {
        size_t indent = strspn(lines, " ");
        size_t length = strcspn(lines, "\n");

        printf("%s%s", indent ? "\n\t" : "", prefix);
        print_plain((struct bytes){lines + indent, length - indent});
        putchar('\n');
        lines += length + (lines[length] == '\n');
    }
}

static void print_option(enum option option, const char *help)
{
    const char *placeholder = option_placeholder(option);

    printf("\n*%s*", option_name(option));
    if (placeholder)
        printf(" _%s_", placeholder);
    putchar('\n');
    print_lines("\t", help);
}

static void print_command(const struct command *command)
{
    printf("\n## %s%s%s\n\n", command->name, *command->operands ? " " : "", command->operands);
    print_plain(bytes_of(command->summary));
    puts(".");
    print_lines("", command->details ? command->details : "");
    if (command_takes(command, OPT_ONCE))
        puts("It takes *--once*.");
    for (const struct command_option *option = command->options; option->option; option++)
        print_option(option->option, command_option_help(command, option->option));
    puts("\nExamples:\n\n```");
    print_lines("timerctl ", command->examples);
    puts("```");
}

int main(void)
{
    for_each_command(command) {
        if (command == family->commands) {
            fputs("\n# ", stdout);
            for (const char *letter = family->title; *letter; letter++)
                putchar(toupper((unsigned char)*letter));
            putchar('\n');
        }
        print_command(command);
    }
    return fflush(stdout) == 0 && !ferror(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
