# The simulator. It has its own system under the library, and its own log under the daemon.

check_PROGRAMS += tests/sim/sim tests/sim/sim_fleet
TESTS += tests/sim/sim tests/sim/sim_fleet

SIM_COMMON = \
	tests/sim/bystander.c \
	tests/sim/bystander.h \
	tests/sim/disk.c \
	tests/sim/disk.h \
	tests/sim/host.c \
	tests/sim/host.h \
	tests/sim/main.c \
	tests/sim/model/clocks.c \
	tests/sim/model/clocks.h \
	tests/sim/model/effects.h \
	tests/sim/model/groups.c \
	tests/sim/model/model.c \
	tests/sim/model/model.h \
	tests/sim/model/order.h \
	tests/sim/model/passing_time.c \
	tests/sim/model/timers.c \
	tests/sim/model/transactions.c \
	tests/sim/paths.c \
	tests/sim/paths.h \
	tests/sim/player/audit.c \
	tests/sim/player/audit.h \
	tests/sim/player/chooser.c \
	tests/sim/player/chooser.h \
	tests/sim/player/inventory.c \
	tests/sim/player/inventory.h \
	tests/sim/player/names.c \
	tests/sim/player/names.h \
	tests/sim/player/orders.c \
	tests/sim/player/orders.h \
	tests/sim/player/player.c \
	tests/sim/player/player.h \
	tests/sim/player/porter.c \
	tests/sim/player/porter.h \
	tests/sim/scenes/frozen_worker.c \
	tests/sim/scenes/frozen_worker.h \
	tests/sim/sim.h \
	tests/sim/wire.c \
	tests/sim/wire.h \
	tests/support/no_poller.c

tests_sim_sim_SOURCES = \
	$(SIM_COMMON) \
	tests/sim/lone.c \
	tests/sim/machine.c \
	tests/sim/machine.h \
	tests/sim/scenes/full_disk.c \
	tests/sim/scenes/full_disk.h \
	tests/sim/scenes/mass_mail.c \
	tests/sim/scenes/mass_mail.h \
	tests/sim/scenes/play_time.c \
	tests/sim/scenes/play_time.h \
	tests/sim/scenes/scene.c \
	tests/sim/scenes/scene.h \
	tests/sim/scenes/speed_buff.c \
	tests/sim/scenes/speed_buff.h
tests_sim_sim_LDADD = client/lib/libclient.la $(DAEMON_LIBS)

tests_sim_sim_fleet_SOURCES = \
	$(SIM_COMMON) \
	tests/sim/fleet/cluster.c \
	tests/sim/fleet/cluster.h \
	tests/sim/fleet/database.c \
	tests/sim/fleet/database.h \
	tests/sim/fleet/operator.c \
	tests/sim/fleet/operator.h \
	tests/sim/fleet/play.c \
	tests/sim/fleet/scribe.c \
	tests/sim/fleet/scribe.h \
	tests/sim/fleet/stories.c \
	tests/sim/fleet/stories.h
tests_sim_sim_fleet_LDADD = $(tests_sim_sim_LDADD)

# make simulate [SIMULATE='--seconds 3600 --first 50000']
SIMULATE = --seeds 10000
.PHONY: simulate simulate-faults
simulate: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) tests/sim/sim tests/sim/sim_fleet
	tests/sim/sim $(SIMULATE)
	tests/sim/sim_fleet $(SIMULATE)

# Plants each of the faults in a copy of the sources, and expects the simulator to catch it.
simulate-faults:
	$(top_srcdir)/tests/sim/plant_faults.sh $(top_srcdir)

EXTRA_DIST += tests/sim/faults tests/sim/plant_faults.sh
