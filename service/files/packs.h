/* Packs: the blobs that hold segments' frames. */
#pragma once

#include "base/digest.h"
#include "service/service.h"
#include "store/trees.h"

void segment_list_add(struct segment_list *list, const struct digest *digest, int64_t size);
void segment_list_clear(struct segment_list *list);

/* Makes of zlib streams the frames that the CLI would have sent, so that limits count alike. */
bool packs_from_deflated(struct bytes streams, struct buffer *frames, struct error *err);
/* Stores frames as the owner's segments. Each is known by what it holds, not by what its sender
 * says. */
bool packs_store(struct service *service, const char *owner, struct bytes frames, bool of_save,
                 struct error *err);
/* As blobs_read, of a pack or a manifest. One that is lost is asked for from its next sender. */
bool packs_read(struct service *service, int64_t blob, int64_t offset, int64_t size,
                struct buffer *out, struct error *err);
/* Writes what is left of the next sparse pack after *last into a new one. */
bool packs_rewrite_next(struct service *service, int64_t *last, bool *more, struct error *err);
