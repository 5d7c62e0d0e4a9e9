/* The first line is a path, and the others are ignore rules. */
#include "base/string_list.h"
#include "fuzz.h"
#include "package/ignore.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    OWNED(drop_memory) char *text = xstrndup((const char *)data, size);
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, text, '\n');
    OWNED(ignore_clear) struct ignore_rules rules = {0};
    for (size_t i = 1; i < lines.count; i++)
        ignore_add_line(&rules, lines.items[i], 0, "input");
    const char *path = lines.count ? lines.items[0] : "";
    /* Every rule that matches a file matches a folder of that name too. */
    REQUIRE(!ignore_match(&rules, path, false) || ignore_match(&rules, path, true));
    ignore_may_keep_below(&rules, path, true);
    return 0;
}
