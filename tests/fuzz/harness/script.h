/* For a target whose input is one of the messages of script.proto. */
#ifndef TESTS_FUZZ_HARNESS_SCRIPT_H
#define TESTS_FUZZ_HARNESS_SCRIPT_H

#include "tests/fuzz/script.pb-c.h"

/* The target defines these two. */
extern const ProtobufCMessageDescriptor *const script_type;
void script_play(const void *script);

#endif
