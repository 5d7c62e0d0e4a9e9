/* Naming a job's outputs in a line. */
#include "cli/show/outputs.h"

#include "cli/connection/remote.h"
#include "cli/show/describe.h"

char *outputs_describe(struct cli *cli, const json_t *job) {
    OWNED(drop_json) json_t *page = NULL;
    struct error ignored;
    OWNED(drop_memory) char *list = xasprintf("/jobs/%s/outputs", member(job, "id"));
    if (json_get_bool(job, "done"))
        remote_list(cli, list, "outputs", 3, &page, &ignored);
    struct buffer text = {0};
    const json_t *output;
    EACH(output, page, "outputs") {
        OWNED(drop_memory) char *path = text_shorten(member(output, "path"), 40);
        buffer_printf(&text, "%s%s", text.size ? ", " : "", path);
    }
    if (text.size)
        buffer_printf(&text, "%s (`jobsubmit download %s`)",
                      json_get_text(page, "next") ? " and more" : "", describe_id(job).text);
    return buffer_take(&text);
}
