#include "job/ray.h"

#include "base/text.h"

bool spec_has_own_ray(const json_t *spec) {
    const json_t *env_vars = json_object_get(json_object_get(spec, "runtime_env"), "env_vars");
    return text_equal(json_get_text(spec, "launcher"), "ray") ||
           text_equal(json_get_text(env_vars, "RAY_ADDRESS"), "local");
}
