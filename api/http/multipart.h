/* multipart/form-data, read as it arrives. libmicrohttpd's own reader gives no parts, and no
 * error, for forms that real clients send: a parameter after the boundary, or an unquoted name. */
#pragma once

#include "base/error.h"

struct multipart;

/* Gets each part's bytes in pieces; at least one, perhaps empty, which is the `first`. */
typedef bool multipart_sink(void *context, const char *name, bool first, const char *data,
                            size_t size, struct error *err);

bool multipart_is(const char *content_type);
bool multipart_new(const char *content_type, multipart_sink *sink, void *context,
                   struct multipart **out, struct error *err);
bool multipart_add(struct multipart *multipart, const char *data, size_t size, struct error *err);
/* Fails if the body ended before its closing boundary. */
bool multipart_finish(const struct multipart *multipart, struct error *err);
void multipart_free(struct multipart *multipart);
