#include "daemon/make_token.h"

#include <errno.h>
#include <sys/random.h>

#include "common/url.h"
#include "daemon/io/net/port.h"
#include "daemon/io/net/tls.h"
#include "daemon/service/log.h"

enum {
    SECRET_SIZE = sizeof TOKEN_PREFIX + 2 * TOKEN_RANDOM_BYTES
};

static bool make_secret(char secret[static SECRET_SIZE], struct digest *hash)
{
    uint8_t random[TOKEN_RANDOM_BYTES];
    char *digits = stpcpy(secret, TOKEN_PREFIX);

    if (getrandom(random, sizeof random, 0) != sizeof random)
        return false;
    for (size_t i = 0; i < sizeof random; i++)
        snprintf(digits + 2 * i, 3, "%02x", random[i]);
    return token_hash(bytes_of(secret), hash);
}

static bool is_in_fleet(const struct config *config)
{
    return config->store && config_is_url(config->store);
}

/* A certificate's key may change with each renewal, so its URL has no `pin`, which is then NULL. */
static void print_url(const char *secret, const struct config *config, const struct digest *pin)
{
    char address[PORT_ADDRESS_SIZE];
    /* Port 0 is chosen only when the daemon starts. */
    bool has_address = port_advertised(config, address) &&
                       !host_port_parse(bytes_of(address), &(struct host_port){0});

    printf("Its URL, for a client's TIMERD_URL:\n\n    " URL_SCHEME "%s@%s%s%s\n\n", secret,
           has_address ? address : "HOST:PORT", pin ? "?pin=" : "",
           pin ? digest_format(pin).hex : "");
    if (!has_address)
        puts("These settings name no port, so fill in HOST:PORT. The key 'listen' opens a port,\n"
             "and 'advertise' gives the address of one that systemd opens.");
    if (!pin)
        puts("The certificate must be for that host. If its authority is not one of the client's\n"
             "system, add ?ca=FILE with the authority's certificate.");
    else if (is_in_fleet(config))
        puts("The URL reaches every space of the fleet through this daemon. For another daemon, "
             "put\n"
             "in the address and the pin that 'timerctl status' shows there.");
    else
        puts("The pin stands for the daemon's key. 'timerctl status' must show the same one.");
}

static void print_lines(const char *name, const struct digest *hash, const struct config *config,
                        const char *path)
{
    const char *file = is_in_fleet(config) ? "the configuration of every daemon of the fleet"
                       : path              ? path
                                           : "the daemon's configuration file";

    if (tokens_find_name(&config->tokens, name)) {
        printf("\nAdd this line to [token %s] in %s:\n\n    sha256 = %s\n\n"
               "Then reload with SIGHUP. The older secret works until you remove its line.\n",
               name, file, digest_format(hash).hex);
        return;
    }
    printf("\nAdd these lines to %s:\n\n    [token %s]\n    sha256 = %s\n\n", file, name,
           digest_format(hash).hex);
    printf("The token may use only the spaces whose section lists it. For example:\n\n"
           "    [space default]\n    tokens = %s\n\n"
           "Under 'read_tokens' it may only read. Then reload with SIGHUP.\n"
           "On the client, export TIMERD_URL, and name a space that lists the token:\n\n"
           "    timerctl --space default ls\n",
           name);
}

bool make_token(const char *name, const struct config *config, const char *path)
{
    char secret[SECRET_SIZE];
    struct digest hash;
    struct digest pin;

    if (!token_can_hash) {
        log_error("--make-token needs OpenSSL, and this timerd was built without it");
        return false;
    }
    if (config->upstream) {
        log_error("a daemon with 'upstream' has no port; make the token on the upstream's host");
        return false;
    }
    if (!config->tls_cert && !tls_find_pin(config, &pin))
        return false;
    if (!make_secret(secret, &hash)) {
        log_error("cannot make a secret: %s", strerror(errno));
        return false;
    }
    printf("The token '%s'. Keep it secret. It is stored nowhere, and shown only this once:\n\n"
           "    %s\n\n",
           name, secret);
    print_url(secret, config, config->tls_cert ? NULL : &pin);
    print_lines(name, &hash, config, path);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    log_error("cannot write the token: %s", strerror(errno));
    return false;
}
