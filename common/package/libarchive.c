#include "package/libarchive.h"

#include <dlfcn.h>
#include <pthread.h>

#define FILE_NAME "libarchive.so.13"

struct libarchive libarchive;

static bool find_functions(void *library) {
    bool has_all = true;
#define FIND(name) has_all = has_all && (libarchive.name = dlsym(library, "archive_" #name));
    LIBARCHIVE_FUNCTIONS(FIND)
#undef FIND
    return has_all;
}

bool libarchive_load(struct error *err) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static bool is_loaded;
    pthread_mutex_lock(&mutex);
    if (!is_loaded) {
        void *library = dlopen(FILE_NAME, RTLD_NOW | RTLD_LOCAL);
        is_loaded = library && find_functions(library);
    }
    bool loaded = is_loaded;
    pthread_mutex_unlock(&mutex);
    return loaded || fail(err, ERROR_INTERNAL, "Cannot load libarchive: %s. Install libarchive13.",
                          dlerror());
}
