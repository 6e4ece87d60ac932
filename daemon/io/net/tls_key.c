/*
 * The daemon's key and certificate. It has those that the settings name. Without `tls_cert` it
 * makes a key once and keeps it in a file, and signs a certificate for it at each start.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <openssl/err.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hash.h"
#include "common/socket_path.h"
#include "daemon/io/net/tls_state.h"
#include "daemon/service/log.h"
#include "daemon/store/folders.h"

static bool has_folder_store(const struct config *config)
{
    return config->store && !config_is_url(config->store);
}

static bool has_usual_socket(const struct config *config)
{
    char path[PATH_MAX];

    return strcmp(config->socket, SOCKET_PATH_SYSTEM) == 0 ||
           (geteuid() != 0 && socket_path_of_user(path, sizeof path) == 0 &&
            strcmp(config->socket, path) == 0);
}

/*
 * The path follows from the settings alone, so that --make-token finds it too. One state folder may
 * serve several daemons, which differ in their sockets. Returns false, having logged why.
 */
static bool find_path(const struct config *config, char path[static PATH_MAX])
{
    char folder[PATH_MAX];
    int size;

    if (config->tls_key) {
        size = snprintf(path, PATH_MAX, "%s", config->tls_key);
    } else if (has_folder_store(config)) {
        size = snprintf(path, PATH_MAX, "%s/tls.key", config->store);
    } else if (!places_state_folder(folder)) {
        log_error("neither XDG_STATE_HOME nor HOME is set; give the port's key a place with "
                  "--tls-key FILE");
        return false;
    } else if (has_usual_socket(config)) {
        size = snprintf(path, PATH_MAX, "%s/tls.key", folder);
    } else {
        size = snprintf(path, PATH_MAX, "%s/tls-%016" PRIx64 ".key", folder,
                        hash_bytes((struct hash_key){0}, bytes_of(config->socket)));
    }
    if (size >= PATH_MAX)
        log_error("the path of the port's key is too long");
    return size < PATH_MAX;
}

static bool write_key(int fd)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    BIO *file = BIO_new_fd(fd, BIO_NOCLOSE);

    errno = ENOMEM; /* unless a write says otherwise */

    bool is_written = key && file && PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL);

    BIO_free(file);
    EVP_PKEY_free(key);
    ERR_clear_error();
    return is_written && fsync(fd) == 0;
}

/*
 * The file appears whole or not at all, and of two processes that make it at once, the first wins.
 * With `is_for_other`, it belongs to the owner of its folder. Returns false with errno set.
 */
static bool make_key(const char *path, bool is_for_other)
{
    char copy[PATH_MAX];
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    struct stat status;

    snprintf(copy, sizeof copy, "%s", path);
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);

    const char *folder = dirname(copy);
    int fd = folders_make(folder) && stat(folder, &status) == 0 ? mkostemp(draft, O_CLOEXEC) : -1;

    if (fd < 0)
        return false;

    bool is_made = (!is_for_other || fchown(fd, status.st_uid, status.st_gid) == 0) &&
                   write_key(fd) && (link(draft, path) == 0 || errno == EEXIST);
    int error = errno;

    close(fd);
    unlink(draft);
    errno = error;
    return is_made && folders_sync(folder);
}

/* Clients go by the key's pin, so the certificate names no host and never expires. */
static bool use_own_certificate(SSL_CTX *context, EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    X509_NAME *name = certificate ? X509_get_subject_name(certificate) : NULL;
    bool is_used = name && X509_set_version(certificate, X509_VERSION_3) &&
                   ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) &&
                   X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                              (const unsigned char *)"timerd", -1, -1, 0) &&
                   X509_set_issuer_name(certificate, name) &&
                   ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&
                   ASN1_TIME_set_string(X509_getm_notAfter(certificate), "99991231235959Z") &&
                   X509_set_pubkey(certificate, key) && X509_sign(certificate, key, NULL) &&
                   SSL_CTX_use_certificate(context, certificate);

    X509_free(certificate);
    return is_used;
}

/* Returns NULL, having logged why. */
static EVP_PKEY *read_key(const char *path)
{
    FILE *file = fopen(path, "re");
    /* Without a passphrase to try, OpenSSL would ask for one on the terminal. */
    EVP_PKEY *key = file ? PEM_read_PrivateKey(file, NULL, NULL, "") : NULL;

    if (!key)
        log_error("cannot read the key in %s: %s", path,
                  file ? "it must be a private key in PEM, without a passphrase" : strerror(errno));
    if (file)
        fclose(file);
    ERR_clear_error();
    return key;
}

static bool use_pair(SSL_CTX *context, const char *chain, EVP_PKEY *key, const char *key_path)
{
    if (chain && !SSL_CTX_use_certificate_chain_file(context, chain))
        log_error("cannot use the certificate in %s, which must be PEM: %s", chain, tls_error());
    else if (chain && !X509_check_private_key(SSL_CTX_get0_certificate(context), key))
        log_error("the key in %s is not that of the first certificate in %s", key_path, chain);
    else if ((!chain && !use_own_certificate(context, key)) ||
             !SSL_CTX_use_PrivateKey(context, key))
        log_error("cannot use the key in %s: %s", key_path, tls_error());
    else
        return true;
    ERR_clear_error();
    return false;
}

/* Returns a context with the key and its certificate, or NULL, having logged why. */
static SSL_CTX *load(const struct config *config, bool is_for_other, struct digest *pin)
{
    char path[PATH_MAX];

    if (!find_path(config, path))
        return NULL;
    if (!config->tls_cert && access(path, F_OK) < 0 && errno == ENOENT) {
        if (!make_key(path, is_for_other)) {
            log_error("cannot make a key in %s: %s", path, strerror(errno));
            return NULL;
        }
        log_info("made a key for the port in %s", path);
    }

    SSL_CTX *context = tls_context_new();
    EVP_PKEY *key = context ? read_key(path) : NULL;
    bool is_paired = key && use_pair(context, config->tls_cert, key, path);

    EVP_PKEY_free(key);
    if (is_paired && tls_pin_of(SSL_CTX_get0_certificate(context), pin))
        return context;
    if (!context || is_paired)
        log_error("cannot start TLS: %s", tls_error());
    SSL_CTX_free(context);
    return NULL;
}

/*
 * Whether the key would be looked for in this user's state folder, although the socket is that of a
 * daemon which has another. The system's service shares root's.
 */
static bool is_in_other_state_folder(const struct config *config)
{
    char folder[PATH_MAX];
    struct stat socket;
    struct stat state;

    if (config->tls_key || has_usual_socket(config) || !places_state_folder(folder) ||
        (has_folder_store(config) && strcmp(config->store, folder) != 0))
        return false;
    return stat(config->socket, &socket) == 0 && socket.st_uid != geteuid() &&
           (stat(folder, &state) < 0 || state.st_uid != socket.st_uid);
}

bool tls_find_pin(const struct config *config, struct digest *pin)
{
    if (is_in_other_state_folder(config)) {
        log_error("the daemon on %s keeps its key in another user's state folder: run this as that "
                  "user",
                  config->socket);
        return false;
    }

    SSL_CTX *context = load(config, geteuid() == 0, pin);

    SSL_CTX_free(context);
    return context != NULL;
}

bool tls_load_key(struct tls *tls, const struct config *config, struct digest *pin)
{
    SSL_CTX *context = load(config, false, pin);

    if (!context)
        return false;
    SSL_CTX_free(tls->keyed); /* each connection has a reference of its own */
    tls->keyed = context;
    return true;
}
