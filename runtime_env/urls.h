/* The parts of the URLs that installers read and write. */
#pragma once

#include "base/json.h"

/* The "@" that ends the credentials at the start of `authority` (what follows "://"), or NULL. */
const char *url_credentials_end(const char *authority);
char *url_without_credentials(const char *url);
/* The decoded path of a "file:" URL. */
char *file_url_path(const char *url);
/* `text` with the branch or tag of each "git+" URL replaced by the commit that `packages`, a
 * lock's, has for it. */
char *git_urls_pinned(const char *text, const json_t *packages, const json_t *variables);
