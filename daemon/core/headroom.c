#include "daemon/core/headroom.h"

#include <stdlib.h>

enum {
    EXCUSED_MAX = HEADROOM_PIECES / 8 /* since the holes may be of no use to what comes next */
};

void headroom_init(struct headroom *headroom, struct pool *pool, size_t bytes)
{
    *headroom = (struct headroom){
        .pool = pool, .piece_bytes = bytes / HEADROOM_PIECES, .lacking = HEADROOM_PIECES};
}

void headroom_free(struct headroom *headroom)
{
    while (headroom->held > 0)
        free(headroom->pieces[--headroom->held]);
}

static bool trim_pool(const struct headroom *headroom)
{
    return headroom->pool && pool_trim(headroom->pool);
}

/* The pieces come from malloc, not mmap, because what was drawn may have become part of its heap.
 */
void headroom_refill(struct headroom *headroom)
{
    while (headroom->lacking > 0) {
        void *piece = malloc(headroom->piece_bytes);

        if (piece) {
            headroom->pieces[headroom->held++] = piece;
            headroom->lacking--;
        } else if (!trim_pool(headroom)) {
            return;
        }
    }
}

void headroom_note_load(struct headroom *headroom, uint64_t load)
{
    if (load > headroom->peak_load)
        headroom->peak_load = load;

    uint64_t eased = headroom->lacking ? (headroom->peak_load - load) / headroom->piece_bytes : 0;

    headroom->excused = eased < EXCUSED_MAX ? (int)eased : EXCUSED_MAX;
}

bool headroom_draw(struct headroom *headroom, enum demand demand)
{
    headroom->strained = true;
    if (trim_pool(headroom))
        return true;
    if (headroom->held <= (int)demand)
        return false;
    free(headroom->pieces[--headroom->held]);
    headroom->lacking++;
    return true;
}

void *headroom_allocate(struct headroom *headroom, enum demand demand, size_t size)
{
    void *memory;

    while (!(memory = malloc(size)) && headroom_draw(headroom, demand))
        continue;
    return memory;
}

char *headroom_copy_text(struct headroom *headroom, enum demand demand, struct bytes text)
{
    char *copy = headroom_allocate(headroom, demand, text.size + 1);

    if (copy) {
        bytes_copy(copy, text);
        copy[text.size] = '\0';
    }
    return copy;
}
