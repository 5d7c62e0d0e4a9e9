/* jobsubmit-setup: all between a run's assignment and the start of its command, and the upload of
 * its outputs afterwards. */
#include <signal.h>
#include <string.h>

#include "base/files.h"
#include "base/flags.h"
#include "runtime_env/cache.h"
#include "runtime_env/masking.h"
#include "setup/setup.h"

struct options {
    bool verify, upload;
};

static const struct flag flags[] = {
    {"verify", 0, FLAG_SWITCH, offsetof(struct options, verify), NULL,
     "Retire those of the cached environments that a job has changed."},
    {"upload", 0, FLAG_SWITCH, offsetof(struct options, upload), NULL,
     "Upload a job's outputs, as the request on standard input says."},
    {0},
};

static const struct usage usage = {
    .name = "jobsubmit-setup",
    .synopsis = "REQUEST RESULT | --verify FOLDER... | --upload",
    .summary = "Fetches a job's code and inputs, prepares its environment, and uploads its "
               "outputs. The worker runs it; people need not.",
    .tables = (const struct flag *const[]){flags, NULL},
    .examples = "  jobsubmit-setup request.json result.json\n",
};

static int report(const struct error *err, int status) {
    setup_note("%s", err->message);
    return status;
}

static int verify(const struct strings *prefixes) {
    for (size_t i = 0; i < prefixes->count; i++) {
        bool retired;
        struct error err;
        if (!cache_verify(prefixes->items[i], &retired, &err))
            return report(&err, 1);
        if (retired)
            setup_note("The environment was changed, so the next job gets a new one.");
    }
    return 0;
}

/* libcurl finds the node's proxy in our own variables, and we find git there. */
static void adopt_variables(const json_t *inherited) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)inherited, name, value)
        setenv(name, json_string_value(value), 1);
}

static int run(const char *request_path, const char *result_path) {
    json_error_t syntax;
    OWNED(drop_json) json_t *request = json_load_file(request_path, 0, &syntax);
    if (!json_is_object(json_object_get(request, "inherited"))) {
        setup_note("Cannot read a request from %s. %s", request_path, request ? "" : syntax.text);
        return 1;
    }
    adopt_variables(json_object_get(request, "inherited"));
    OWNED(drop_json) json_t *result = setup_run(request);
    OWNED(drop_memory) char *text = json_to_text(result);
    struct error err;
    if (!file_replace(result_path, text, strlen(text), 0600, false, &err))
        return report(&err, 1);
    return json_is_null(json_object_get(result, "failure")) ? 0 : 1;
}

/* The answer goes to standard output, since a job may well have filled the disk. */
static int upload(void) {
    OWNED(drop_json) json_t *request = json_loadf(stdin, 0, NULL);
    struct error err;
    if (setup_upload_outputs(request, &err))
        return 0;
    OWNED(drop_json)
    json_t *answer = json_pack("{s:o, s:b}", "message", json_text(err.message), "too_large",
                               err.kind == ERROR_TOO_LARGE);
    json_dumpf(answer, stdout, 0);
    return 1;
}

int main(int argc, char **argv) {
    struct options options = {0};
    OWNED(arguments_clear) struct arguments arguments = {0};
    struct error err;
    if (!flags_parse(&usage, argc, argv, &options, &arguments, &err))
        return report(&err, 2);
    signal(SIGPIPE, SIG_IGN);
    if (options.verify)
        return verify(&arguments.words);
    if (options.upload)
        return upload();
    if (arguments.words.count == 2)
        return run(arguments.words.items[0], arguments.words.items[1]);
    flags_print_help(&usage, stderr);
    return 2;
}
