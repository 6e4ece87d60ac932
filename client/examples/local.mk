# The examples. They are built and tested, but not installed.

noinst_PROGRAMS += client/examples/arena client/examples/lockstep client/examples/tutorial \
	client/examples/worker

client_examples_arena_LDADD = client/lib/libtimerd.la
client_examples_lockstep_LDADD = client/lib/libtimerd.la
client_examples_tutorial_LDADD = client/lib/libtimerd.la
client_examples_worker_LDADD = client/lib/libtimerd.la $(LIBEVENT_LIBS)
EXTRA_DIST += client/examples/demo.sh client/examples/zone.lua \
	client/examples/zone-cpp/CMakeLists.txt client/examples/zone-cpp/zone.cpp
