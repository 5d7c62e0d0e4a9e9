#include "service/files/packs.h"

#include <inttypes.h>

#include "service/files/blobs.h"
#include "service/files/checkpoints.h"
#include "tree/deflated.h"
#include "tree/frames.h"
#include "tree/tree.h"

#define MAX_FRAMES 10000
#define MAX_CONTENT (256 * MIB)

void segment_list_add(struct segment_list *list, const struct digest *digest, int64_t size) {
    hex_decode(buffer_room(&list->hashes, SHA256_DIGEST_SIZE), digest->hex, SHA256_DIGEST_SIZE);
    buffer_fill(&list->hashes, SHA256_DIGEST_SIZE);
    *APPEND(list->sizes, list->count) = size;
}

void segment_list_clear(struct segment_list *list) {
    buffer_clear(&list->hashes);
    free(list->sizes);
}

struct contents {
    struct segment_list segments;
    int64_t *frame_sizes;
    size_t count;
};

static void contents_clear(struct contents *contents) {
    segment_list_clear(&contents->segments);
    free(contents->frame_sizes);
}

static bool check_takes_more(size_t count, int64_t total, struct error *err) {
    return (count < MAX_FRAMES && total <= MAX_CONTENT) ||
           fail(err, ERROR_TOO_LARGE, "One request takes up to %d segments, of %s in all.",
                MAX_FRAMES, format_size(MAX_CONTENT).text);
}

bool packs_from_deflated(struct bytes streams, struct buffer *frames, struct error *err) {
    OWNED(buffer_clear) struct buffer content = {0};
    int64_t total = 0;
    for (size_t at = 0, count = 0, size; at < streams.size; at += size, count++) {
        if (!check_takes_more(count, total, err))
            return false;
        if (!deflated_read(streams.data + at, streams.size - at, MAX_SEGMENT_SIZE, &content, &size,
                           err))
            return fail_prefix(err, "Segment %zu of the body: ", count + 1);
        frame_add(frames, content.data, content.size);
        if (frames->size > MAX_PACK_SIZE)
            return fail(err, ERROR_TOO_LARGE, "One request takes up to %s of segments under zstd.",
                        format_size(MAX_PACK_SIZE).text);
        total += (int64_t)content.size;
    }
    return true;
}

static bool read_contents(struct bytes frames, struct contents *out, struct error *err) {
    OWNED(buffer_clear) struct buffer content = {0};
    int64_t total = 0;
    for (size_t at = 0, size; at < frames.size; at += size) {
        if (!check_takes_more(out->count, total, err))
            return false;
        if (!frame_read(frames.data + at, frames.size - at, MAX_SEGMENT_SIZE, &content, &size, err))
            return fail_prefix(err, "Segment %zu of the body: ", out->count + 1);
        struct digest digest = digest_of(content.data, content.size);
        segment_list_add(&out->segments, &digest, (int64_t)content.size);
        *APPEND(out->frame_sizes, out->count) = (int64_t)size;
        total += (int64_t)content.size;
    }
    return true;
}

static bool add_pack(struct service *service, struct new_pack pack, struct bytes frames,
                     int64_t *stranger, struct error *err) {
    OWNED(contents_clear) struct contents contents = {0};
    if (!read_contents(frames, &contents, err))
        return false;
    pack.segments = &contents.segments;
    pack.frame_sizes = contents.frame_sizes;
    struct blob_source source = {.data = frames.data, .size = (int64_t)frames.size};
    return blobs_write(service, source, &pack.blob, err) &&
           store_add_pack(service->transfers, &pack, stranger, err);
}

bool packs_store(struct service *service, const char *owner, struct bytes frames, bool of_save,
                 struct error *err) {
    int64_t stranger;
    if (!(of_save ? checkpoints_check_room : service_check_storage)(service, (int64_t)frames.size,
                                                                    err) ||
        !add_pack(service, (struct new_pack){.owner = owner}, frames, &stranger, err))
        return false;
    *(of_save ? &service->saves_size : &service->storage_used) += (int64_t)frames.size;
    if (!stranger)
        return true;
    error_set(err, ERROR_UNPROCESSABLE,
              "Segment %" PRId64 " of the body has a hash that the manifest does not name. If a "
              "file has changed, send a new manifest.",
              stranger);
    err->code = "segment_not_named";
    return false;
}

bool packs_read(struct service *service, int64_t blob, int64_t offset, int64_t size,
                struct buffer *out, struct error *err) {
    if (blobs_read(service, blob, offset, size, out, err))
        return true;
    if (err->kind == ERROR_GONE && store_note_lost(service->transfers, blob, &(struct error){0}))
        error_prefix(err, "Sending these files again mends this. ");
    return false;
}

bool packs_rewrite_next(struct service *service, int64_t *last, bool *more, struct error *err) {
    OWNED(records_clear) struct frames left = {0};
    if (!store_sparse_pack(service->transfers, *last, &left, err))
        return false;
    /* Moving on first, so that a pack that cannot be read holds up no other. */
    *last = left.count ? left.items[0].blob : 0;
    if (left.count == 0)
        return true;
    const struct frame *end = &left.items[left.count - 1];
    OWNED(buffer_clear) struct buffer whole = {0}, kept = {0};
    if (!packs_read(service, *last, 0, end->start + end->size, &whole, err))
        return false;
    for (const struct frame *frame = left.items; frame <= end; frame++)
        buffer_add(&kept, whole.data + frame->start, (size_t)frame->size);
    int64_t removed_meanwhile;
    *more = true;
    return add_pack(service, (struct new_pack){.owner = end->owner, .replaced = *last},
                    (struct bytes){kept.data, kept.size}, &removed_meanwhile, err);
}
