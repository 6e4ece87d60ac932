# An image with timerd and timerctl: docker build -t timerd .
# docs/containers.md shows how to run it. BASE may be any image of Debian 12 or later.
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        autoconf automake gcc libc6-dev libtool make pkg-config protobuf-c-compiler \
        protobuf-compiler libevent-dev libjansson-dev libncurses-dev libpq-dev libprotobuf-c-dev \
        libsqlite3-dev libssl-dev
WORKDIR /src
COPY . .
RUN autoreconf --install \
    && ./configure --quiet --prefix=/usr --sysconfdir=/etc --disable-static \
        --with-ncurses --with-openssl --with-postgresql --without-lua \
        CFLAGS='-O2 -D_FORTIFY_SOURCE=2 -fstack-protector-strong' LDFLAGS='-Wl,-z,relro,-z,now' \
    && make -s -j"$(nproc)" install-strip DESTDIR=/stage \
    && rm /stage/usr/lib/libtimerd.so /stage/usr/lib/libtimerd.la

FROM ${BASE}
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        ca-certificates tzdata libevent-core-2.1-7 libevent-extra-2.1-7 libjansson4 libncursesw6 \
        libpq5 libprotobuf-c1 libsqlite3-0 libssl3 \
    && apt-get clean && rm -rf /var/lib/apt/lists/*
# The two folders are open as /tmp is, so that the image runs under any uid. The daemon's files in
# them are open only to that uid.
RUN groupadd --gid 7439 timerd \
    && useradd --uid 7439 --gid timerd --home-dir /var/lib/timerd --shell /usr/sbin/nologin timerd \
    && install -d -m 1777 -o timerd -g timerd /run/timerd /var/lib/timerd
COPY --from=build /stage/usr/bin/ /usr/bin/
COPY --from=build /stage/usr/lib/libtimerd.so.2 /usr/lib/
COPY --from=build /stage/etc/timerd/ /etc/timerd/
COPY LICENSE /usr/share/doc/timerd/

# The store is /var/lib/timerd only by default, so that a setting can name another or an upstream.
ENV TIMERD_SOCKET=/run/timerd/timerd.sock XDG_STATE_HOME=/var/lib
USER 7439:7439
VOLUME /var/lib/timerd
HEALTHCHECK --interval=10s --start-period=2m CMD ["timerctl", "status", "--check"]
# The daemon handles its signals and starts no process, so it needs no init.
ENTRYPOINT ["timerd"]
