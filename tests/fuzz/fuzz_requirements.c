/* Requirement lines, scanned as the CLI does, which looks at nothing outside the working dir. */
#include "fuzz.h"
#include "runtime_env/pip/requirements.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    OWNED(drop_memory) char *text = text_clean_utf8((const char *)data, size);
    OWNED(drop_json) json_t *variables = json_pack("{ss}", "VAR", "value");
    OWNED(requirements_clear) struct requirements scan = {0};
    requirements_init(&scan, "/nonexistent", variables, false);
    struct error err = {0};
    REQUIRE(requirements_scan_lines(&scan, text, "input", &err) || *err.message);
    return 0;
}
