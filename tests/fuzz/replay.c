/* Runs a fuzzer's saved inputs as an ordinary test, without libFuzzer. */
#include "base/files.h"
#include "base/units.h"
#include "fuzz.h"

int main(int argc, char **argv) {
    REQUIRE(argc > 1);
    for (int i = 1; i < argc; i++) {
        OWNED(buffer_clear) struct buffer input = {0};
        struct error err;
        REQUIRE(file_read(argv[i], MIB, &input, &err));
        puts(argv[i]);
        LLVMFuzzerTestOneInput((const uint8_t *)buffer_text(&input), input.size);
    }
    return 0;
}
