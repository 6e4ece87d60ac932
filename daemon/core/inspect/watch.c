#include "daemon/core/inspect/watch.h"

#include <stdlib.h>

#include "daemon/core/space.h"

struct topic {
    struct name_entry entry;
    struct name_tree *tree;
    struct list watchers;
};

void space_watches_init(struct space_watches *watches, const struct core *core)
{
    for (int subject = 0; subject < WATCH_SUBJECTS; subject++)
        name_tree_init(&watches->topics[subject], core->hash_key);
}

void space_watches_release(struct space_watches *watches)
{
    for (int subject = 0; subject < WATCH_SUBJECTS; subject++)
        name_tree_free(&watches->topics[subject]);
}

static struct watcher *find_watcher(struct topic *topic, const struct client *client)
{
    list_for_each(watcher, &topic->watchers, struct watcher, topic_link) {
        if (watcher->client == client)
            return watcher;
    }
    return NULL;
}

void watcher_free(struct watcher *watcher)
{
    struct topic *topic = watcher->topic;

    list_remove(&watcher->topic_link);
    list_remove(&watcher->client_link);
    free(watcher);
    if (list_is_empty(&topic->watchers)) {
        name_tree_remove(topic->tree, &topic->entry);
        free(topic);
    }
}

void watch(struct client *caller, const struct watch_request *request, struct result *result)
{
    if (!check_path(result, "the name to watch", request->name))
        return;

    struct name_tree *tree = &caller->space->watches.topics[request->subject];
    struct topic *topic = name_tree_find(tree, request->name);
    struct watcher *watcher = topic ? find_watcher(topic, caller) : NULL;

    if (watcher && request->stop)
        watcher_free(watcher);
    else if (watcher)
        watcher->tag = request->tag;
    if (watcher || request->stop ||
        !quota_check(caller->space, QUOTA_SUBSCRIPTIONS, !topic && request->subject != WATCH_PAUSES,
                     result))
        return;

    watcher = malloc(sizeof *watcher);
    if (watcher && !topic && (topic = name_tree_add(tree, request->name, sizeof *topic))) {
        topic->tree = tree;
        list_init(&topic->watchers);
    }
    if (!watcher || !topic) {
        free(watcher);
        (void)REFUSE_NO_MEMORY(result);
        return;
    }
    *watcher = (struct watcher){.topic = topic, .client = caller, .tag = request->tag};
    list_append(&topic->watchers, &watcher->topic_link);
    list_append(&caller->watchers, &watcher->client_link);
}

void watches_end(struct space *space, enum watch_subject subject, struct bytes name)
{
    for (struct topic *topic; (topic = name_tree_find(&space->watches.topics[subject], name));)
        watcher_free(list_first(&topic->watchers, struct watcher, topic_link));
}

bool watches_exist(const struct space *space, enum watch_subject subject)
{
    return space->watches.topics[subject].count > 0;
}

const struct watcher *watch_covering(const struct client *client, enum watch_subject subject,
                                     struct bytes name)
{
    void *topics[NAME_COVERING_MAX];
    size_t count = name_tree_covering(&client->space->watches.topics[subject], name, topics);
    const struct watcher *watcher = NULL;

    while (count > 0 && !watcher)
        watcher = find_watcher(topics[--count], client);
    return watcher;
}

void watches_tell_more(struct space *space, enum watch_subject subject, struct bytes name,
                       const struct event *event, const struct client *except)
{
    void *topics[NAME_COVERING_MAX];
    size_t count = name_tree_covering(&space->watches.topics[subject], name, topics);
    uint64_t round = space->watches.round;
    struct event copy = *event;

    copy.watched = true;
    while (count > 0) {
        struct topic *topic = topics[--count];

        list_for_each(watcher, &topic->watchers, struct watcher, topic_link) {
            struct client *client = watcher->client;

            if (client == except || client->watch_round == round)
                continue;
            client->watch_round = round;
            copy.watch_tag = watcher->tag;
            if (client->backlog == BACKLOG_OVERRUN)
                client->lost_events++;
            else
                client_emit(client, &copy);
        }
    }
}

void watches_tell(struct space *space, enum watch_subject subject, struct bytes name,
                  const struct event *event, const struct client *except)
{
    space->watches.round++;
    watches_tell_more(space, subject, name, event, except);
}
