# The containers, the rules for names, and the protocol's frames and codec.

unit_common_programs = \
	tests/unit/common/test_codec \
	tests/unit/common/test_frame \
	tests/unit/common/test_name \
	tests/unit/common/test_name_tree \
	tests/unit/common/test_operation \
	tests/unit/common/test_pool \
	tests/unit/common/test_scale \
	tests/unit/common/test_table
check_PROGRAMS += $(unit_common_programs)
TESTS += $(unit_common_programs)

tests_unit_common_test_codec_LDADD = tests/unit/common/libsample.la proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_operation_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_frame_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_name_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_name_tree_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_pool_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_scale_LDADD = proto/libproto.la $(TEST_LIBS)
tests_unit_common_test_table_LDADD = proto/libproto.la $(TEST_LIBS)

check_LTLIBRARIES += tests/unit/common/libsample.la
generated_samples = tests/unit/common/codec_sample.pb-c.c tests/unit/common/codec_sample.pb-c.h
nodist_tests_unit_common_libsample_la_SOURCES = $(generated_samples)
tests_unit_common_libsample_la_CFLAGS = $(BASE_CFLAGS)
BUILT_SOURCES += $(generated_samples)
CLEANFILES += $(generated_samples)
EXTRA_DIST += tests/unit/common/codec_sample.proto

tests/unit/common/%.pb-c.c tests/unit/common/%.pb-c.h: $(top_srcdir)/tests/unit/common/%.proto
	$(generate_c)
