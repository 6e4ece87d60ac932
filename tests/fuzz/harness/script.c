#include "tests/fuzz/harness/script.h"

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ProtobufCMessage *script = protobuf_c_message_unpack(script_type, NULL, size, data);

    if (script) {
        script_play(script);
        protobuf_c_message_free_unpacked(script, NULL);
    }
    return 0;
}
