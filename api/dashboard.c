/* The dashboard's files, which the build compiles in from web/. */
#include <string.h>

#include "api/embedded.h"
#include "api/routes.h"
#include "base/text.h"

/* Only our own files load, only our own API is called, and no string can become markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const struct file_kind {
    const char *extension, *content_type;
    const struct embedded *const *files;
} kinds[] = {
    {".js", "text/javascript; charset=utf-8", script_files},
    {".css", "text/css; charset=utf-8", style_files},
    {".svg", "image/svg+xml", image_files},
    {0},
};

static bool respond_file(struct response *response, const char *content_type,
                         const struct embedded *file) {
    response->content_type = content_type;
    response_header(response, "Content-Security-Policy", "%s", POLICY);
    response_header(response, "Referrer-Policy", "no-referrer");
    /* After an upgrade, a browser must not mix old modules with new ones. */
    response_header(response, "Cache-Control", "no-cache");
    buffer_add_text(&response->body, file->text);
    return respond_empty(response, 200);
}

bool get_dashboard(struct request *request, struct response *response, struct error *err) {
    (void)request, (void)err;
    return respond_file(response, "text/html; charset=utf-8", &page_index);
}

bool get_dashboard_file(struct request *request, struct response *response, struct error *err) {
    const char *name = request->subject;
    for (const struct file_kind *kind = kinds; kind->extension; kind++)
        for (const struct embedded *const *file = kind->files; *file; file++) {
            size_t stem = strlen((*file)->name);
            if (strncmp(name, (*file)->name, stem) == 0 && text_equal(name + stem, kind->extension))
                return respond_file(response, kind->content_type, *file);
        }
    return fail(err, ERROR_NOT_FOUND, "The dashboard has no such file.");
}
