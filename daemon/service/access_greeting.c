/*
 * What a Hello says about who its client is, and what a relay passes on. See access.h.
 *
 * The connection tells what it knows: a Unix user, or for a peer on the network only the key that
 * the peer has proved to have. The Hello may then put another principal in that place:
 * - A token's secret makes the token the principal. The rights of the Unix user are given up.
 * - A daemon of the fleet passes on who its own client is, and how much its own rules allow. That
 *   is believed only if a live daemon has published the peer's key.
 *
 * A refusal here depends on no space, so it tells a stranger nothing about which spaces exist.
 */
#include <assert.h>
#include <stdlib.h>

#include "common/utf8.h"
#include "daemon/service/session.h"
#include "proto/frame.h"

enum {
    RELAYED_GROUPS_MAX = 512 /* fit into a stranger's Hello. One left out can only cost a right */
};

static bool become_token(struct session *session, const struct digest *hash, struct result *result)
{
    const struct token *token = tokens_find_hash(&session->service->config->tokens, hash);
    struct principal *who = &session->principal;

    if (!token)
        return REFUSE(result, STATUS_DENIED, "the token is wrong, or has been revoked");
    who->kind = PRINCIPAL_TOKEN;
    who->user = (struct credentials){.uid = UNIX_ID_UNKNOWN, .gid = UNIX_ID_UNKNOWN};
    who->token = *hash;
    memcpy(who->token_name, token->name, sizeof who->token_name);
    return true;
}

static bool accept_secret(struct session *session, struct bytes secret, struct result *result)
{
    struct digest hash;

    if (!token_can_hash)
        return REFUSE(result, STATUS_DENIED,
                      "this daemon was built without OpenSSL, and takes no token");
    if (secret.size == 0)
        return REFUSE(result, STATUS_DENIED, "the token is empty");
    return token_hash(secret, &hash) ? become_token(session, &hash, result)
                                     : REFUSE_NO_MEMORY(result);
}

static bool become_relayed_token(struct session *session, struct bytes sha256,
                                 struct result *result)
{
    struct digest hash;

    if (sha256.size != sizeof hash.bytes)
        return REFUSE(result, STATUS_INVALID, "the hash of a relayed token has 32 bytes");
    bytes_copy(hash.bytes, sha256);
    return become_token(session, &hash, result) ||
           REFUSE(result, STATUS_DENIED,
                  "the daemon that serves the space does not know the token");
}

static bool become_relayed_user(struct session *session, const Timerd__Relayed *relayed,
                                struct result *result)
{
    struct principal *who = &session->principal;
    size_t count = relayed->n_groups;

    if (!relayed->has_uid || !relayed->has_gid || count > RELAYED_GROUPS_MAX)
        return REFUSE(result, STATUS_INVALID,
                      "a relayed user has a uid, a gid and at most %d groups", RELAYED_GROUPS_MAX);
    if (count > 0) {
        who->relayed.groups = calloc(count, sizeof *relayed->groups);
        if (!who->relayed.groups)
            return REFUSE_NO_MEMORY(result);
        memcpy(who->relayed.groups, relayed->groups, count * sizeof *relayed->groups);
    }
    who->kind = PRINCIPAL_RELAYED_USER;
    who->pid = relayed->pid;
    who->user = (struct credentials){relayed->uid, relayed->gid, count, who->relayed.groups};
    who->relayed.is_privileged = relayed->privileged;
    return true;
}

static bool accept_relayed(struct session *session, const Timerd__Relayed *relayed,
                           struct result *result)
{
    struct principal *who = &session->principal;
    struct bytes via = GET_BYTES(*relayed, via);

    if (!who->has_key || !fleet_is_joined(&session->service->fleet))
        return REFUSE(result, STATUS_DENIED, "only a daemon of the fleet may relay a client");
    if (!fleet_check_key(session, &who->key, result))
        return false;
    if (!(relayed->has_token_sha256
              ? become_relayed_token(session, GET_BYTES(*relayed, token_sha256), result)
              : become_relayed_user(session, relayed, result)))
        return false;
    who->is_relayed = true;
    who->relayed.most = relayed->may_write ? ACCESS_WRITE : ACCESS_READ;
    via.size = via.size < VIA_BYTES_MAX ? via.size : VIA_BYTES_MAX;
    via.size = utf8_valid_size(via);
    bytes_copy(who->relayed.via, via);
    return true;
}

static bool identify(struct session *session, const Timerd__Hello *hello, struct result *result)
{
    if (hello->relayed && hello->has_token)
        return REFUSE(result, STATUS_DENIED, "a relayed greeting has no token of its own");
    if (hello->relayed)
        return accept_relayed(session, hello->relayed, result);
    if (hello->has_token)
        return accept_secret(session, GET_BYTES(*hello, token), result);
    return session->principal.kind != PRINCIPAL_NOBODY ||
           REFUSE(result, STATUS_DENIED, "a client on the network needs a token");
}

bool access_identify(struct session *session, const Timerd__Hello *hello, struct result *result)
{
    /* A Hello that has waited is handled again. Reloads have kept its principal under review. */
    if (session->access != ACCESS_NONE || identify(session, hello, result))
        return true;
    if (result->answer.status != STATUS_WAIT)
        access_log_refusal(session, result);
    return false;
}

void access_vouch(const struct session *session, Timerd__Hello *hello, Timerd__Relayed *relayed)
{
    const struct principal *who = &session->principal;

    assert(session->access != ACCESS_NONE && !who->is_relayed);
    timerd__relayed__init(relayed);
    hello->has_token = false;
    hello->relayed = relayed;
    PUT_BYTES(*relayed, via, bytes_of(session->service->fleet.holder.name));
    PUT_NONZERO(*relayed, may_write, session->access == ACCESS_WRITE);
    if (who->kind == PRINCIPAL_TOKEN) {
        PUT_BYTES(*relayed, token_sha256,
                  ((struct bytes){(const char *)who->token.bytes, sizeof who->token.bytes}));
        return;
    }
    PUT(*relayed, uid, who->user.uid);
    PUT(*relayed, gid, who->user.gid);
    PUT(*relayed, pid, who->pid);
    PUT_NONZERO(*relayed, privileged, access_is_privileged(session));
    relayed->groups = (uint32_t *)who->user.groups;
    relayed->n_groups =
        who->user.group_count < RELAYED_GROUPS_MAX ? who->user.group_count : RELAYED_GROUPS_MAX;
}
