/* A folder at the head of the job's PYTHONPATH, for site/sitecustomize.py and what that needs. */
#include <string.h>

#include "base/files.h"
#include "runtime_env/variables.h"
#include "setup/embedded.h"
#include "setup/setup.h"

static bool write_in(const char *folder, const char *name, const char *text, struct error *err) {
    OWNED(drop_memory) char *path = path_join(folder, name);
    return file_replace(path, text, strlen(text), 0600, false, err);
}

bool setup_site_folder(const struct setup *setup, json_t *variables, struct error *err) {
    const struct job_spec *spec = &setup->request->spec;
    if (!job_spec_has_own_ray(spec) && !spec->launcher)
        return true;
    OWNED(drop_memory) char *folder = path_join(setup->scratch_dir, "site");
    variable_prepend(variables, "PYTHONPATH", folder);
    return folder_make(folder, 0700, err) &&
           write_in(folder, "sitecustomize.py", site_sitecustomize.text, err) &&
           write_in(folder, "ray_bootstrap_config.yaml", "{}\n", err);
}
