/* Why Python finds no module of that name. */
#include <string.h>

#include "base/files.h"
#include "base/text.h"
#include "job/diagnosis/rules.h"

const char *package_of_module(const char *module) {
    static const char *const names[][2] = {
        {"sklearn", "scikit-learn"},
        {"skimage", "scikit-image"},
        {"cv2", "opencv-python"},
        {"PIL", "pillow"},
        {"yaml", "pyyaml"},
        {"bs4", "beautifulsoup4"},
        {"dotenv", "python-dotenv"},
        {"dateutil", "python-dateutil"},
        {"pkg_resources", "setuptools<81"},
        {"hydra", "hydra-core"},
        {"absl", "absl-py"},
        {"attr", "attrs"},
        {"Crypto", "pycryptodome"},
        {"faiss", "faiss-cpu"},
        {"git", "gitpython"},
        {"google", "protobuf"},
        {"OpenGL", "pyopengl"},
        {"umap", "umap-learn"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(module, names[i][0]))
            return names[i][1];
    }
    return module;
}

const char *list_of_packages(const struct evidence *evidence) {
    const struct runtime_env *env = &evidence->spec->runtime_env;
    return env->conda     ? "the conda environment"
           : env->script  ? "the script's inline `dependencies`"
           : env->project ? "the project's dependencies (or choose its --extra or --group)"
                          : "runtime_env.pip (--pip)";
}

/* Names that projects give their own modules. An index's package of that name is a stranger's. */
static bool is_usually_own(const char *module) {
    static struct pattern own = {
        .text = "^(src|lib|libs|app|core|common|utils?|helpers?|tools|scripts|configs?|settings|"
                "constants|models?|modules|networks?|nets|layers|loss|losses|metrics|data|dataset|"
                "dataloaders?|train|trainer|training|main|engine|tests|my_?[a-z_]+)$|_(utils?|"
                "helpers?)$"};
    static struct pattern published = {.text = "^(mypy|mysql|qwen_)"};
    return pattern_matches(&own, module) && !pattern_matches(&published, module);
}

static bool is_well_known(const char *module) {
    static struct pattern known = {
        .text =
            "^(numpy|scipy|pandas|matplotlib|seaborn|tqdm|requests|torch|torchvision|torchaudio|"
            "lightning|pytorch_lightning|tensorflow|keras|jax|flax|transformers|accelerate|peft|"
            "diffusers|timm|einops|xgboost|lightgbm|wandb|mlflow|tensorboard|omegaconf|ray|h5py)$"};
    return pattern_matches(&known, module) || !text_equal(package_of_module(module), module);
}

static char *module_elsewhere(const struct evidence *evidence, const char *module) {
    OWNED(drop_memory) char *file = xasprintf("%s.py", module);
    OWNED(drop_memory) char *path = find_in_working_dir(evidence, file);
    if (!path)
        path = find_in_working_dir(evidence, module);
    if (!path)
        return NULL;
    if (!strchr(path, '/'))
        return xasprintf("%s is at the top of the working dir, which is not where Python looks "
                         "here. If the job sets PYTHONPATH, keep the working dir in it.",
                         path);
    /* As a member of a workspace, it may have its code deeper still. */
    if (evidence->spec->runtime_env.project)
        return xasprintf("The working dir has %s, but the project does not install it. Add it to "
                         "the project's dependencies, or choose a member of the workspace that has "
                         "it with --subdir. For plain code, set PYTHONPATH in env_vars.",
                         path);
    return xasprintf("%s lies in a subfolder, where Python does not look: set PYTHONPATH=.:%.*s in "
                     "env_vars, or send it with --py-module.",
                     path, (int)(path_name(path) - path) - 1, path);
}

static char *module_ignored(const struct evidence *evidence, const char *module) {
    OWNED(drop_memory) char *path = xstrdup(module);
    for (char *dot = strchr(path, '.'); dot; dot = strchr(dot, '.'))
        *dot = '/';
    static const char *const endings[] = {"/", ".py", "/__init__.py"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        OWNED(drop_memory) char *candidate = xasprintf("%s%s", path, endings[i]);
        char *hint = hint_if_ignored(evidence, candidate);
        if (hint)
            return hint;
    }
    return NULL;
}

static bool is_part_of_windows(const char *module) {
    static struct pattern known = {.text = "^(_?winreg|msvcrt|winsound|_winapi|win32[a-z]+)$"};
    return pattern_matches(&known, module);
}

static char *explain_absent_module(const struct evidence *evidence, const char *module) {
    if (is_part_of_windows(module))
        return xasprintf("'%s' exists only on Windows, and the nodes run Linux.", module);
    const char *own_code =
        evidence->spec->runtime_env.working_dir
            ? "it is not in the working dir: --dry-run lists what is packed, and --py-module sends "
              "code from elsewhere"
            : "the job was sent none of your files: submit with -w DIR, or --py-module PATH";
    if (is_usually_own(module))
        return xasprintf("'%s' looks like your own code, and %s.", module, own_code);
    if (is_well_known(module))
        return xasprintf("Add the package that provides '%s' (%s) to %s.", module,
                         package_of_module(module), list_of_packages(evidence));
    return xasprintf(
        "If '%s' is your own code, %s. Otherwise add the package that provides '%s' to %s.", module,
        own_code, module, list_of_packages(evidence));
}

char *explain_module(const struct evidence *evidence, const char *module) {
    /* An index's package of that name is not ours. */
    if (text_equal(module, "jobsubmit"))
        return xstrdup("Nodes give each job the package jobsubmit on PYTHONPATH, but those of "
                       "release 0.1.0 do not. Add to that variable instead of replacing it, as in "
                       "PYTHONPATH=src:$PYTHONPATH, and run Python without -E or -I.");
    const char *dot = strrchr(module, '.');
    OWNED(drop_memory) char *own_code = module_ignored(evidence, module);
    if (dot && own_code)
        return TAKE(own_code);
    if (dot)
        return xasprintf("'%.*s' is there, but has no '%s': check its version in the job's "
                         "environment, or that this part was packed (see --dry-run).",
                         (int)(dot - module), module, dot + 1);
    if (!own_code)
        own_code = module_elsewhere(evidence, module);
    if (!own_code)
        return explain_absent_module(evidence, module);
    if (is_usually_own(module))
        return TAKE(own_code);
    /* A folder such as wandb/ may only share its name with the package that is meant. */
    return xasprintf("%s If you meant the package %s, add it to %s.", own_code,
                     package_of_module(module), list_of_packages(evidence));
}
