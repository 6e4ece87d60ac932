timerd(8)

# NAME

timerd - keep clocks, timers and task queues for game servers

# SYNOPSIS

*timerd* [*--config* _FILE_] [*--socket* _PATH_] [*--store* _STORE_] [*--metrics* _ADDRESS_]
\[*--history* _SIZE_] [*--listen* _ADDRESS_]

*timerd --upstream* [_URL_] [*--config* _FILE_] [*--socket* _PATH_] [*--metrics* _ADDRESS_]

*timerd --make-token* _NAME_ [*--config* _FILE_] [*--store* _STORE_] [*--listen* _ADDRESS_]

*timerd --check-config* _FILE_

*timerd --check* [*--store* _STORE_]

*timerd --salvage* [*--store* _STORE_]

*timerd --move-space* _NAME_ [*--store* _STORE_] *--to* _STORE_

# DESCRIPTION

Game servers reach *timerd* through *libtimerd*(3), and operators through *timerctl*(1). It runs in
the foreground, logs to standard error, and needs no privileges.

If another daemon is using the socket, *timerd* exits with 1 and touches nothing. A socket that was
left behind by a killed daemon is replaced.

# OPTIONS

*--config* _FILE_
	Read limits, access rules and defaults for the other options: see *timerd.conf*(5). An option
	on the command line overrides a variable (see *ENVIRONMENT*), and a variable overrides the file.

	Without this option, the daemon reads _@pkgsysconfdir@/timerd.conf_, but only if that file exists
	and the daemon uses the system's socket or store. Those are the ones in *FILES*, or the ones
	that the file itself names. Any other daemon reads no file. To be sure that none is read, give
	*--config /dev/null*.

*--socket* _PATH_
	Where to listen; see *FILES* for the default. The socket is open to its owner and its group,
	unless *socket_mode* says otherwise.

*--store* _STORE_
	The folder where durable things are kept; see *FILES* for the default. With *none* they are
	kept in memory, and outlive their client but not the daemon.

	A URL that starts with *postgresql://* names a database that the daemons of several hosts
	share. It takes all of libpq's options and variables, and its password file.

*--listen* _ADDRESS_
	Also take clients over TLS, on _HOST_:_PORT_, or on _PORT_ of 127.0.0.1. _HOST_ is localhost, or
	is in numbers, such as 0.0.0.0 or [::]. Such a client needs a token: see _network.md_.

*--upstream* [_URL_]
	Have no store, and relay the socket's clients to the daemon at _URL_, which looks like
	*timerds://*_TOKEN_*@*_HOST_*:*_PORT_. Without _URL_, it takes *TIMERD_URL*. Prefer that: every user
	can read a command line, and the daemon can blank the URL there only once it runs. This option
	does not go with a store or with *--listen*. The clients have at most the token's rights, and this
	daemon's access rules apply too. See _network.md_.

*--metrics* _ADDRESS_
	Serve totals to Prometheus over HTTP, on an address like that of *--listen*. The port also has
	_/healthz_ and _/readyz_: see _containers.md_. Without either option, the daemon opens no port.

*--history* _SIZE_
	Memory for *timerctl history*, such as 64M. The default is 8M, and 0 keeps none.

*--make-token* _NAME_
	Print a new random token for the TLS port, its URL, and its lines for *timerd.conf*(5), and exit.
	Run it with the daemon's own settings, as root or as the daemon's user, since the URL has the
	daemon's address and the pin of its key. It makes that key if there is none yet, and changes
	nothing else. See _security.md_.

*--check*
	Verify a store by loading every space, change nothing, and exit. If the store is a folder, no
	daemon may be using it.

*--salvage*
	Recover a store in a folder that the daemon refuses to open because its write-ahead log,
	_timerd.db-wal_, is damaged, cut short, missing, or belongs to another store. Any changes that
	were only in that log are lost.

	It prints what is known about the loss and what is left, and keeps a copy of the log as
	_timerd.db-wal.damaged_. It does not change a store that is sound, or one whose _timerd.db_ is
	damaged. See _storage.md_.

*--move-space* _NAME_, *--to* _STORE_
	Move a space that no daemon is serving to another store, and exit. If either store is a
	folder, no daemon may be using it. If the move is interrupted, run it again.

*--check-config* _FILE_
	Verify a configuration file together with this command's variables and options, and exit. An error
	is reported with its line number or its variable. To verify only variables, give _/dev/null_. It
	reads the keys and certificates that the settings name, but opens no store or port.

*--help*, *--version*
	Print a summary of the options, or the version.

# SIGNALS

*SIGTERM*, *SIGINT*, *SIGUSR1*
	Store what has changed, and stop.

*SIGHUP*
	Read the configuration, the time zones, and the port's key and certificate again. If the new
	ones are bad, the old ones stay. Clients that have lost a right are disconnected, and so are
	those that are relayed with a key that is no longer the fleet's: see _security.md_.

# EXIT STATUS

*0*
	It was stopped by a signal, or a check, a salvage or a move went well.

*1*
	It could not start, the store failed, a check found a fault, or a salvage or a move failed.

*2*
	The command line is wrong.

# SYSTEMD

*timerd.socket* listens, and starts *timerd.service* for the first client. Members of the group
*timerd* may connect. The socket stays open while the service restarts, so clients wait on it. To keep
the daemon stopped, stop both units.

The service starts after *time-sync.target*; _service.md_ says how to make that wait for NTP.
It is ready when the store has been loaded, and is given more time for as long as the
loading makes progress. If the daemon fails, or its event loop stands still for 30 seconds, it is
started again. *systemctl reload* checks the configuration, and then sends SIGHUP. *systemctl status* shows how
many clients, timers and tasks there are, and why the daemon is not ready if it is not; all that is at most ten seconds old.

The service can write only to _/var/lib/timerd_, and has no network. For a store in another folder,
add *ReadWritePaths=* with *systemctl edit timerd*. These drop-ins in _@pkgdatadir@/drop-ins_ open the network:

_listen.conf_
	Lets the daemon open the TLS port that *listen* names, and any host reach it.

_metrics.conf_
	Lets this host reach the metrics port. Name other hosts with *IPAddressAllow=*.

_postgresql.conf_
	Lets the daemon reach PostgreSQL over TCP, and the other daemons of its fleet. It reads passwords from _@pkgsysconfdir@/pgpass_,
	which must belong to the user *timerd* and have mode 0600.

_upstream.conf_
	Lets the daemon reach an upstream. Put the line *TIMERD_UPSTREAM=*_URL_ into
	_@pkgsysconfdir@/upstream.env_, and give that file mode 0600, since the URL has a token.

To use one:

```
mkdir -p /etc/systemd/system/timerd.service.d
ln -s @pkgdatadir@/drop-ins/metrics.conf \\
    /etc/systemd/system/timerd.service.d/
systemctl daemon-reload
systemctl restart timerd
```

A further drop-in, _port.conf_, is for the socket unit. With it systemd opens the TLS port, so
*listen* is not needed, and the service keeps its whole sandbox. Copy it, and change the port if you like:

```
install -D -m 644 -t /etc/systemd/system/timerd.socket.d \\
    @pkgdatadir@/drop-ins/port.conf
systemctl daemon-reload
systemctl stop timerd
systemctl restart timerd.socket timerd
```

A user's own systemd has units of the same names, without the sandbox. Their socket is open to that
user alone. At its first start, that service copies the sample configuration to
_~/.config/timerd/timerd.conf_.

# ENVIRONMENT

*TIMERD_<KEY>*
	Each key of *[daemon]* in *timerd.conf*(5), in capitals, such as *TIMERD_STORE* or *TIMERD_LOG_LEVEL*.
	It overrides the file, also after a reload. An empty variable counts as unset, and blanks and
	quotes around a value are dropped. The log names the variables that are in use.

	*TIMERD_SOCKET* is the exception: it counts only if the file names no socket. Clients read it too,
	so it may have been exported to lead them to another daemon.

	A variable whose name is one typo away from one of these gets a warning.

*TIMERD_URL*
	The URL for an *--upstream* that has none. Without that option, it is not read.

*LISTEN_FDS*, *LISTEN_PID*
	Listening sockets, as in *sd_listen_fds*(3): one Unix socket with a path, one TCP socket, or both.
	They take the places of *--socket* and *--listen*.

*NOTIFY_SOCKET*, *WATCHDOG_USEC*, *WATCHDOG_PID*
	Where to report readiness and status, and how often to feed the watchdog, as in *sd_notify*(3).

*JOURNAL_STREAM*
	If it names standard error, each line of the log carries its priority.

# FILES

_/run/timerd/timerd.sock_, _/var/lib/timerd_
	The socket and the store of root, and of the system's service.

_$XDG_RUNTIME_DIR/timerd/timerd.sock_
	The socket of another user. Without that variable, it is _/tmp/timerd-UID/timerd.sock_.

_$XDG_STATE_HOME/timerd_
	The store of another user. Without that variable, it is _~/.local/state/timerd_.

_@pkgsysconfdir@/timerd.conf_
	The configuration of the system's service, and of any daemon that uses its socket or store.

_SOCKET_*.node*
	With a store in PostgreSQL, this file beside the socket holds the random id that tells this
	daemon from the others. If the socket's folder cannot be written to, the id is kept in the file
	_node_ in the default store's folder.

_STORE_*/tls.key*
	The key that the daemon makes for its port, unless *tls_key* names another file. If the store is
	not a folder, the key is kept in the default store's folder: see _network.md_.

_@pkgdatadir@/timerd.proto_
	The protocol, for writing a client in another language.

# SEE ALSO

*timerctl*(1), *libtimerd*(3), *timerd.conf*(5)

The guides in _@docdir@_: _service.md_ for setting it up, _storage.md_ for backups and damage,
_fleets.md_ for PostgreSQL, _network.md_ for the TLS port, and _containers.md_ for images and probes.
