/*
 * `import --rename OLD/=NEW/`: gives each name in a line its new group, as the line is read. So all
 * later steps see only the new names, and check them like any others.
 */
#include "client/cli/transfer/import/import.h"

static enum exit_code read_rule(const struct cli *cli, const char *text, struct rename_rule *rule)
{
    const char *middle = strstr(text, "/=");

    if (!middle || !name_is_group(bytes_of(middle + 2)))
        return cli_invalid(cli, "--rename: '%s' is not two groups, as in realm/=realm-2/", text);
    *rule = (struct rename_rule){.from = {text, (size_t)(middle + 1 - text)},
                                 .to = bytes_of(middle + 2)};

    const char *fault = name_check_path(rule->from);

    if (fault || (fault = name_check_path(rule->to)))
        return cli_invalid(cli, "--rename: in '%s', a group's name %s", text, fault);
    return EXIT_OK;
}

enum exit_code rename_start(struct importer *importer, const struct arguments *arguments)
{
    struct renaming *renaming = &importer->input.renaming;

    for (; renaming->count < arguments->rename_count; renaming->count++) {
        struct rename_rule *rule = &renaming->rules[renaming->count];
        enum exit_code code = read_rule(importer->cli, arguments->renames[renaming->count], rule);

        if (code != EXIT_OK)
            return code;
        for (const struct rename_rule *other = renaming->rules; other < rule; other++) {
            if (bytes_equal(other->from, rule->from))
                return cli_invalid(importer->cli, "--rename: '%.*s' is renamed twice",
                                   BYTES_ARG(rule->from));
        }
    }
    renaming->queues = renaming->count > 0 ? must_have(json_object()) : NULL;
    return EXIT_OK;
}

/* The rule with the longest group that covers the name, or NULL. */
static const struct rename_rule *rule_for(const struct renaming *renaming, const char *name)
{
    const struct rename_rule *best = NULL;

    for (size_t i = 0; i < renaming->count; i++) {
        const struct rename_rule *rule = &renaming->rules[i];

        if (name_covers(rule->from, bytes_of(name)) && (!best || rule->from.size > best->from.size))
            best = rule;
    }
    return best;
}

/* What a path puts before the names that it covers: "/" puts nothing there. */
static struct bytes prefix_of(struct bytes path)
{
    return bytes_equal(path, bytes_of("/")) ? (struct bytes){path.data, 0} : path;
}

const char *rename_name(const struct renaming *renaming, const char *old,
                        char name[static RENAMED_SIZE])
{
    const struct rename_rule *rule = rule_for(renaming, old);

    if (!rule)
        return old;

    const char *rest = old + prefix_of(rule->from).size;

    if (*rest == '\0' || strcmp(old, "/") == 0)
        snprintf(name, RENAMED_SIZE, "%.*s", BYTES_ARG(rule->to));
    else
        snprintf(name, RENAMED_SIZE, "%.*s%s", BYTES_ARG(prefix_of(rule->to)), rest);
    return name;
}

static void rename_field(struct input *input, struct entry *entry, int field)
{
    const char *old = entry_text(entry, field);
    struct renaming *renaming = &input->renaming;
    const struct rename_rule *rule = rule_for(renaming, old);
    const char *name = rename_name(renaming, old, renaming->names[field]);

    if (rule)
        renaming->rules[rule - renaming->rules].is_used = true;
    if (strcmp(name, old) == 0)
        return;

    const char *fault = name_check_path(bytes_of(name));

    if (fault)
        input_fault(input, entry, "%s: once it is renamed, '%s' %s", entry_key(entry, field), old,
                    fault);
    else
        entry_put_text(entry, field, name);
    entry->renamed |= 1U << field;
}

/*
 * A queue needs no line of its own, so input_check cannot see that two queues would become one.
 * Their tasks would then hold each other up.
 */
static void check_queue_stays_apart(struct input *input, struct entry *entry, const char *old,
                                    const char *name)
{
    const char *other = json_string_value(json_object_get(input->renaming.queues, name));

    if (!other && json_object_set_new(input->renaming.queues, name, json_string(old)) < 0)
        must_have(NULL);
    if (other && strcmp(other, old) != 0)
        input_fault(input, entry, "the queues '%s' and '%s' would both be named '%s'", other, old,
                    name);
}

static bool is_path(const struct option_spec *spec)
{
    return spec->type == VALUE_NAME || spec->type == VALUE_GROUP || spec->type == VALUE_PATH;
}

static bool names_built_in_clock(const struct entry *entry, int field)
{
    const char *key = entry_key(entry, field);

    return clock_is_built_in(entry_text(entry, field)) && strcmp(key, "timer") != 0 &&
           strcmp(key, "queue") != 0;
}

void rename_entry(struct input *input, struct entry *entry)
{
    for (int field = 0; input->renaming.count > 0 && entry_spec(entry, field)->name; field++) {
        if (!entry_has(entry, field) || !is_path(entry_spec(entry, field)) ||
            names_built_in_clock(entry, field))
            continue;

        const char *old = entry_text(entry, field);

        rename_field(input, entry, field);
        if (strcmp(entry_key(entry, field), "queue") == 0)
            check_queue_stays_apart(input, entry, old, entry_text(entry, field));
    }
}

void rename_warn_of_unused(const struct renaming *renaming)
{
    for (size_t i = 0; i < renaming->count; i++) {
        if (!renaming->rules[i].is_used)
            cli_warn("--rename: no name of the input is in '%.*s'",
                     BYTES_ARG(renaming->rules[i].from));
    }
}
