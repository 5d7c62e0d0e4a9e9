/* Ray's logs go with the job's temporary folder, so those of a failed job become outputs. They are
 * bounded, so that they cannot crowd out the job's own. */
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "launch/ray.h"

/* Of a larger file, the end is kept. */
#define MAX_FILE (4 * MIB)
#define MAX_TOTAL (128 * MIB)
#define MAX_FILES 2000

/* Returns how many bytes it kept. */
static int64_t keep_file(const char *path, const char *folder) {
    OWNED(drop_fd) int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (source < 0 || fstat(source, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    OWNED(drop_memory) char *copy = path_join(folder, path_name(path));
    OWNED(drop_fd) int target = open(copy, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    off_t start = max_i64(status.st_size - MAX_FILE, 0);
    return max_i64(sendfile(target, source, &start, MAX_FILE), 0);
}

void ray_keep_logs(void) {
    const char *outputs = getenv("JOBSUBMIT_OUTPUT_DIR");
    if (!outputs)
        return;
    OWNED(drop_memory) char *kept = path_join(outputs, "ray-logs");
    OWNED(drop_memory) char *folder = ray_folder();
    OWNED(strings_clear) struct strings logs = {0};
    paths_matching(folder, "session_latest/logs/{raylet.*,gcs_server.*,runtime_env*,worker-*}",
                   &logs);
    if (!logs.count || !folder_make(kept, 0755, &(struct error){0}))
        return;
    int64_t total = 0, files = 0;
    for (size_t i = 0; i < logs.count && total < MAX_TOTAL && files < MAX_FILES; i++) {
        int64_t size = keep_file(logs.items[i], kept);
        total += size;
        files += size > 0;
    }
}
