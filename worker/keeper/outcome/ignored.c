#include "keeper/outcome/ignored.h"

#include <string.h>

#include "base/string_list.h"
#include "base/text.h"
#include "base/units.h"
#include "keeper/safe_open.h"
#include "package/ignore.h"

#define MAX_FILE_SIZE (64 * KIB)

/* The file `name` in the folder that the first `base` bytes of `path` spell. */
static void add_rules(struct ignore_rules *rules, int root, uid_t owner, const char *path,
                      size_t base, const char *name) {
    OWNED(drop_memory) char *file = xasprintf("%.*s%s", (int)base, path, name);
    OWNED(buffer_clear) struct buffer saved = {0};
    OWNED(drop_memory) char *text = NULL;
    if (!safe_read(root, file, owner, MAX_FILE_SIZE, &saved, NULL) ||
        !text_decode(buffer_text(&saved), saved.size, &text, &(struct error){0}))
        return;
    OWNED(strings_clear) struct strings lines = {0};
    strings_split(&lines, text, '\n');
    for (size_t i = 0; i < lines.count; i++) {
        OWNED(drop_memory) char *source = xasprintf("%s, line %zu", file, i + 1);
        ignore_add_line(rules, lines.items[i], base, source);
    }
}

char *ignored_by_rule(int root, const char *path, uid_t owner) {
    OWNED(ignore_clear) struct ignore_rules gits = {0};
    OWNED(ignore_clear) struct ignore_rules ours = {0};
    for (size_t base = 0, end; path[base]; base = end + (path[end] == '/')) {
        end = base + strcspn(path + base, "/");
        OWNED(drop_memory) char *step = xstrndup(path, end);
        if (end == base || text_equal(step + base, ".."))
            return NULL;
        add_rules(&gits, root, owner, path, base, ".gitignore");
        add_rules(&ours, root, owner, path, base, ".jobsubmitignore");
        const struct ignore_rule *rule = ignore_match(&ours, step, path[end] == '/');
        rule = rule ? rule : ignore_match(&gits, step, path[end] == '/');
        if (rule && !rule->negated)
            return xasprintf("%s (%s)", rule->source, rule->text);
    }
    return NULL;
}
