#include "daemon/store/sqlite/sqlite_wal.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "daemon/store/backend.h"

enum {
    STAMP_PAGE = 3,
    SECTOR_BYTES = 512,     /* a power cut tears a write only between sectors */
    WAL_MAGIC = 0x377f0682, /* plus 1 if the checksums read words as big-endian */
};

/*
 * The header and a frame, as they are in SQLite's log, with big-endian numbers. A checksum is two
 * sums of 32 bits.
 */

struct wal_header {
    uint32_t magic;
    uint32_t version;
    uint32_t page_bytes;
    uint32_t checkpoints;
    uint64_t salts; /* they change when the log starts over, and are repeated in each frame */
    uint64_t checksum;
};

struct frame {
    uint32_t page_number;
    uint32_t commit; /* not 0 in the last frame of a commit */
    uint64_t salts;
    /* Of the first two fields and the page, going on from the checksum of the frame before. */
    uint64_t checksum;
    uint32_t page[PAGE_BYTES / sizeof(uint32_t)];
};

/* What WAL_LENGTH_FILE holds. */
struct length_record {
    uint64_t salts;
    uint64_t frames;
    uint64_t checksum;
};

/* ---- Stamps --------------------------------------------------------------------------------- */

struct packed_stamp stamp_pack(struct stamp stamp)
{
    struct packed_stamp packed = {
        {htole64(stamp.previous), htole64(stamp.current), htole64(stamp.is_open)}};
    struct bytes fields = {(const char *)packed.words, 3 * sizeof(uint64_t)};

    packed.words[3] = htole64(batch_checksum("/stamp", 0, fields));
    return packed;
}

/* The stamp at the end of a page. It is zeroed if the page has none, or a damaged one. */
static struct stamp stamp_in(const void *page)
{
    struct packed_stamp found;

    memcpy(&found, (const char *)page + PAGE_BYTES - sizeof found, sizeof found);

    struct stamp stamp = {le64toh(found.words[0]), le64toh(found.words[1]), found.words[2] != 0};

    return stamp_pack(stamp).words[3] == found.words[3] ? stamp : (struct stamp){0};
}

/* Fills what the file lacks with zeros. Returns false with errno set, also if there is no file. */
static bool read_part(int folder_fd, const char *name, off_t offset, void *bytes, size_t size)
{
    int fd = openat(folder_fd, name, O_RDONLY | O_CLOEXEC);

    memset(bytes, 0, size);
    if (fd < 0)
        return false;

    bool was_read = pread(fd, bytes, size, offset) >= 0;

    close(fd);
    return was_read;
}

/* ---- The log's length ----------------------------------------------------------------------- */

static struct length_record make_length_record(uint64_t salts, uint64_t frames)
{
    return (struct length_record){salts, frames,
                                  batch_checksum("/length", salts ^ frames, bytes_of(""))};
}

void wal_length_note(struct wal_length *length, int folder_fd, uint32_t frames)
{
    struct wal_header header;

    if (length->wal_fd < 0)
        length->wal_fd = openat(folder_fd, WAL_FILE, O_RDONLY | O_CLOEXEC);
    if (length->fd < 0)
        length->fd =
            openat(folder_fd, WAL_LENGTH_FILE, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    /* The salts change only when the log starts over. */
    if (frames == 0 && pread(length->wal_fd, &header, sizeof header, 0) == sizeof header)
        length->salts = header.salts;

    struct length_record record = make_length_record(length->salts, frames);

    (void)!pwrite(length->fd, &record, sizeof record, 0);
}

/* How many frames the log with these salts is known to have had. */
static uint64_t noted_frames(int folder_fd, uint64_t salts)
{
    struct length_record record;
    bool is_valid = read_part(folder_fd, WAL_LENGTH_FILE, 0, &record, sizeof record) &&
                    record.checksum == make_length_record(salts, record.frames).checksum;

    return is_valid ? record.frames : 0;
}

/* ---- Reading the log ------------------------------------------------------------------------ */

struct scan {
    struct stamp database; /* in the database file itself */
    struct wal_header header;
    bool has_header;
    bool is_big_endian;

    /* The checksum that the previous frame has, and the one that it should have. */
    uint64_t stored;
    uint64_t computed;
    bool follows_lost_commit; /* the previous frame ends a commit that SQLite will not replay */

    uint32_t good_frames;      /* from the first on, with none bad between */
    uint32_t committed_frames; /* of those, the ones that SQLite will replay */
    uint32_t lost_commits;
    bool has_lost_synced_commit;

    struct stamp last_stamp;      /* in any frame with the log's salts */
    struct stamp committed_stamp; /* in the frames that will be replayed */
    bool continues_database;      /* the log's stamps follow on from the database's */
    bool has_reached_database;    /* a checkpoint of this log has at least begun */
};

static uint64_t add_to_checksum(const struct scan *scan, uint64_t sum, const void *bytes,
                                size_t size)
{
    uint32_t first = (uint32_t)(be64toh(sum) >> 32);
    uint32_t second = (uint32_t)be64toh(sum);
    uint32_t pair[2];

    for (size_t offset = 0; offset < size; offset += sizeof pair) {
        memcpy(pair, (const char *)bytes + offset, sizeof pair);
        first += (scan->is_big_endian ? be32toh(pair[0]) : le32toh(pair[0])) + second;
        second += (scan->is_big_endian ? be32toh(pair[1]) : le32toh(pair[1])) + first;
    }
    return htobe64((uint64_t)first << 32 | second);
}

static uint64_t checksum_of(const struct scan *scan, const struct frame *frame, uint64_t before)
{
    uint64_t sum = add_to_checksum(scan, before, frame, offsetof(struct frame, salts));

    return add_to_checksum(scan, sum, frame->page, sizeof frame->page);
}

static off_t offset_of_frame(uint32_t index)
{
    return (off_t)(sizeof(struct wal_header) + index * sizeof(struct frame));
}

static void check_header(struct scan *scan)
{
    const struct wal_header *header = &scan->header;
    bool has_magic = (be32toh(header->magic) & ~1U) == WAL_MAGIC;

    scan->is_big_endian = be32toh(header->magic) & 1;
    scan->computed = add_to_checksum(scan, 0, header, offsetof(struct wal_header, checksum));
    scan->stored = header->checksum;
    scan->has_header = has_magic && scan->computed == scan->stored;
    if (!scan->has_header)
        scan->is_big_endian = BYTE_ORDER == BIG_ENDIAN;
}

/*
 * A power cut can leave any mixture of old and new sectors in the last commit. But a frame is only
 * written after a commit once that has been synced. So a frame whose checksum goes on from a commit
 * that SQLite will not replay proves damage. The remains of failed writes never do that.
 */
static void take_frame(struct scan *scan, const struct frame *frame, uint32_t index)
{
    struct stamp *stamp = &scan->last_stamp;
    uint64_t computed = checksum_of(scan, frame, scan->stored);
    /* It belongs to this use of the log file, and is not left from an earlier one. */
    bool is_current = frame->salts == scan->header.salts && frame->page_number != 0;
    /* Its checksum goes on from the one that is stored in the frame before. */
    bool is_valid = is_current && computed == frame->checksum;
    /* Or from what that frame's contents give, in case only its stored checksum is damaged. */
    bool is_linked =
        is_valid || (is_current && checksum_of(scan, frame, scan->computed) == frame->checksum);
    /* SQLite will read it: it is valid, and so is all before it. */
    bool is_good = is_valid && scan->has_header && scan->good_frames == index;
    /* In a torn frame, a header that spans two sectors may have the commit field of an old one. */
    bool is_header_in_one_sector =
        (size_t)offset_of_frame(index) % SECTOR_BYTES + offsetof(struct frame, page) <=
        SECTOR_BYTES;

    scan->good_frames += is_good;
    if (is_current && be32toh(frame->page_number) == STAMP_PAGE) {
        *stamp = stamp_in(frame->page);
        scan->has_reached_database |=
            stamp->current != 0 && stamp->current == scan->database.current;
    }
    if (is_good && frame->commit) {
        scan->committed_frames = scan->good_frames;
        scan->committed_stamp = *stamp;
        scan->continues_database |=
            scan->has_reached_database ||
            (stamp->current != 0 && stamp->previous == scan->database.current);
    }
    scan->lost_commits += !is_good && is_current && frame->commit;
    scan->has_lost_synced_commit |= scan->follows_lost_commit && is_linked;
    scan->follows_lost_commit = !is_good && frame->commit && (is_linked || is_header_in_one_sector);
    scan->stored = frame->checksum;
    scan->computed = computed;
}

static bool scan_log(struct scan *scan, int fd)
{
    struct frame frame;
    ssize_t size = pread(fd, &scan->header, sizeof scan->header, 0);

    check_header(scan);
    for (uint32_t index = 0; size > 0; index++) {
        size = pread(fd, &frame, sizeof frame, offset_of_frame(index));
        if (size != sizeof frame)
            break;
        if (index == 0 && !scan->has_header)
            scan->header.salts = frame.salts;
        take_frame(scan, &frame, index);
    }
    return size >= 0;
}

static enum wal_state judge(const struct scan *scan, int folder_fd)
{
    const struct stamp *database = &scan->database;
    bool has_stamps = database->current != 0 || scan->committed_stamp.current != 0;

    if (!scan->has_header) {
        /* The header is rewritten when the log starts over, after all of it was checkpointed. */
        bool is_spent = database->current != 0 && scan->last_stamp.current == database->current;

        return !is_spent && (database->is_open || scan->has_lost_synced_commit) ? WAL_BAD_HEADER
                                                                                : WAL_WHOLE;
    }
    if (be32toh(scan->header.page_bytes) != PAGE_BYTES ||
        (scan->committed_frames > 0 && has_stamps && !scan->continues_database))
        return WAL_FOREIGN;
    if (scan->has_lost_synced_commit)
        return WAL_BAD_FRAME;
    if (scan->committed_frames < noted_frames(folder_fd, scan->header.salts))
        return scan->lost_commits > 0 ? WAL_BAD_FRAME : WAL_CUT_SHORT;
    return WAL_WHOLE;
}

bool wal_inspect(int folder_fd, struct wal_report *report)
{
    char page[PAGE_BYTES];

    if (!read_part(folder_fd, STORE_FILE, (off_t)(STAMP_PAGE - 1) * PAGE_BYTES, page, sizeof page))
        return false;

    struct scan scan = {.database = stamp_in(page)};
    int fd = openat(folder_fd, WAL_FILE, O_RDONLY | O_CLOEXEC);

    *report = (struct wal_report){.state = scan.database.is_open ? WAL_MISSING : WAL_WHOLE,
                                  .stamp = scan.database};
    if (fd < 0)
        return errno == ENOENT;

    bool was_read = scan_log(&scan, fd);

    close(fd);
    report->exists = true;
    report->state = judge(&scan, folder_fd);
    report->good_bytes = (uint64_t)offset_of_frame(scan.good_frames);
    report->lost_commits = report->state == WAL_FOREIGN ? 0 : scan.lost_commits;
    report->is_worth_replaying =
        report->state != WAL_FOREIGN && scan.committed_frames > 0 && !scan.has_reached_database;
    if (scan.committed_frames > 0 && (report->state == WAL_WHOLE || report->is_worth_replaying))
        report->stamp = scan.committed_stamp;
    return was_read;
}
