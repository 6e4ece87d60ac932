/* Starts and stops OpenSSL, and holds the settings of all connections. */
#include <errno.h>
#include <openssl/err.h>
#include <unistd.h>

#include "common/url.h"
#include "daemon/io/net/tls_state.h"
#include "daemon/service/log.h"

enum {
    CHAIN_BYTES_MAX = 32 << 10 /* of a peer's certificates */
};

/* OpenSSL allocates through these three, so that the memory budget counts it. */
static void *counted_malloc(size_t size, const char *file, int line)
{
    (void)file;
    (void)line;
    return size > 0 ? malloc(size) : NULL;
}

static void counted_free(void *block, const char *file, int line)
{
    (void)file;
    (void)line;
    free(block);
}

static void *counted_realloc(void *block, size_t size, const char *file, int line)
{
    if (size > 0)
        return realloc(block, size);
    counted_free(block, file, line);
    return NULL;
}

const char *tls_error(void)
{
    unsigned long error = ERR_peek_error();
    const char *reason = ERR_SYSTEM_ERROR(error) ? strerrordesc_np(ERR_GET_REASON(error))
                                                 : ERR_reason_error_string(error);

    ERR_clear_error();
    return reason ? reason : "OpenSSL gave no reason";
}

bool tls_pin_of(const X509 *certificate, struct digest *pin)
{
    unsigned char *der = NULL;
    int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &der);
    bool is_hashed = size > 0 && SHA256(der, (size_t)size, pin->bytes);

    OPENSSL_free(der);
    return is_hashed;
}

/*
 * Stands in for OpenSSL's check of a peer's certificates. A client's may be anything, since only
 * its key counts. The handshake goes on to make the peer prove that it has that key.
 */
static int verify(X509_STORE_CTX *chain, void *unused)
{
    SSL *ssl = X509_STORE_CTX_get_ex_data(chain, SSL_get_ex_data_X509_STORE_CTX_idx());

    (void)unused;
    return SSL_is_server(ssl) || tls_dial_verify(SSL_get_app_data(ssl), chain);
}

SSL_CTX *tls_context_new(void)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());

    /* Groups over finite fields are left out, since their handshakes cost far more. */
    if (!context ||
        (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION &&
         !SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION)) ||
        !SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20") ||
        !SSL_CTX_set1_groups_list(context, "X25519:P-256:P-384:P-521")) {
        SSL_CTX_free(context);
        return NULL;
    }
    /* No session is resumed, so both keys are proved on each connection. */
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    /* Otherwise a peer could keep one read going for ever, with records that hold no data. */
    SSL_CTX_clear_mode(context, SSL_MODE_AUTO_RETRY);
    SSL_CTX_set_max_cert_list(context, CHAIN_BYTES_MAX);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_cert_verify_callback(context, verify, NULL);
    return context;
}

/* Returns NULL, having logged why. */
static SSL_CTX *context_with_roots(const char *ca)
{
    SSL_CTX *context = tls_context_new();

    if (!context ||
        !(ca ? SSL_CTX_load_verify_file(context, ca) : SSL_CTX_set_default_verify_paths(context))) {
        log_error("cannot read the trusted certificates in %s: %s", ca ? ca : "the system",
                  tls_error());
        SSL_CTX_free(context);
        return NULL;
    }
    /* What a user has named is trusted, even if it is not a root. */
    if (ca)
        X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
    return context;
}

bool tls_load_roots(struct tls *tls, const char *ca)
{
    SSL_CTX *context = context_with_roots(ca);

    if (!context)
        return false;
    SSL_CTX_free(tls->anonymous); /* each connection has a reference of its own */
    tls->anonymous = context;
    return true;
}

bool tls_check_settings(const struct config *config)
{
    struct url url;

    if (config->upstream && !url_parse(config->upstream, &url) && *url.ca) {
        SSL_CTX *context = context_with_roots(url.ca);

        SSL_CTX_free(context);
        return context != NULL;
    }
    /* A key without a certificate may be missing, since the daemon will make it. */
    return !(config->tls_cert || (config->tls_key && access(config->tls_key, F_OK) == 0)) ||
           tls_find_pin(config, &(struct digest){0});
}

struct tls *tls_open(struct event_base *base)
{
    struct tls *tls = calloc(1, sizeof *tls);

    CRYPTO_set_mem_functions(counted_malloc, counted_realloc, counted_free);
    if (!tls || !(tls->accepting = background_new(base, 1)) ||
        !(tls->dialling = background_new(base, 1)) ||
        !(tls->resolver.background = background_new(base, BACKGROUND_THREADS_MAX))) {
        log_error("cannot start TLS: %s", strerror(errno));
    } else if (!(tls->anonymous = tls_context_new())) {
        log_error("cannot start TLS: %s", tls_error());
    } else {
        tls->base = base;
        list_init(&tls->resolver.unanswered);
        return tls;
    }
    tls_close(tls);
    return NULL;
}

void tls_close(struct tls *tls)
{
    if (!tls)
        return;
    background_free(tls->accepting, true);
    background_free(tls->dialling, true);
    background_free(tls->resolver.background, false); /* a name server may take half a minute */
    SSL_CTX_free(tls->keyed);
    SSL_CTX_free(tls->anonymous);
    free(tls);
}
