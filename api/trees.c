/* Trees: sent as a manifest and segments, and read back the same way or as an archive. */
#include "service/files/trees.h"

#include <inttypes.h>
#include <string.h>

#include "api/routes.h"
#include "base/text.h"
#include "service/files/packs.h"
#include "service/files/tree_reader.h"
#include "tree/deflated.h"
#include "tree/frames.h"

#define MAX_SEGMENTS_READ 1000
#define PLAIN_TYPE "application/octet-stream"

static bool names_type(const struct request *request, const char *header, const char *type) {
    const char *value = request_header(request, header);
    return value && strcasestr(value, type);
}

static bool respond_status(struct response *response, const struct tree_status *status) {
    const struct tree_review *review = &status->review;
    buffer_printf(&response->body,
                  "{\"id\":\"%s\",\"size\":%" PRId64 ",\"files\":%" PRId64 ",\"missing\":%s}",
                  status->id.text, review->size, review->files, review->missing);
    return respond_body(response, 200);
}

bool post_tree(struct request *request, struct response *response, struct error *err) {
    struct bytes manifest;
    OWNED(tree_status_clear) struct tree_status status = {0};
    /* A job that is being stopped still saves its files. */
    return (request->caller.job || auth_check_may_start(&request->caller, err)) &&
           body_bytes(&request->body, &manifest, err) &&
           trees_begin(request->service, &request->caller, manifest,
                       names_type(request, "Content-Type", FRAMES_TYPE),
                       request_query(request, "use"), &status, err) &&
           respond_status(response, &status);
}

bool post_segments(struct request *request, struct response *response, struct error *err) {
    struct bytes frames;
    OWNED(buffer_clear) struct buffer converted = {0};
    if (!body_bytes(&request->body, &frames, err))
        return false;
    if (names_type(request, "Content-Type", DEFLATED_TYPE)) {
        if (!packs_from_deflated(frames, &converted, err))
            return false;
        frames = (struct bytes){buffer_text(&converted), converted.size};
    }
    return trees_add_segments(request->service, &request->caller, request->subject, frames, err) &&
           respond_empty(response, 204);
}

bool post_finish(struct request *request, struct response *response, struct error *err) {
    OWNED(tree_status_clear) struct tree_status status = {0};
    return trees_finish(request->service, &request->caller, request->subject, &status, err) &&
           respond_status(response, &status);
}

static bool find_tree(const struct request *request, struct stored_tree *out, struct error *err) {
    return trees_find(request->service, caller_viewer(&request->caller), request->subject, out,
                      err);
}

bool get_tree(struct request *request, struct response *response, struct error *err) {
    struct stored_tree tree;
    OWNED(manifest_share_release) struct manifest_share share = {0};
    bool as_frame = names_type(request, "Accept", FRAMES_TYPE);
    if (!find_tree(request, &tree, err) ||
        !(as_frame ? tree_read_manifest_frame(request->service, &tree, &response->body, err)
                   : tree_read_manifest(request->service, &tree, &share, &response->body, err)))
        return false;
    response->content_type = as_frame ? FRAMES_TYPE : PLAIN_TYPE;
    return respond_empty(response, 200);
}

struct frame_stream {
    struct frames frames;
    size_t next;
};

static void frame_stream_clear(void *state) {
    records_clear(&((struct frame_stream *)state)->frames);
}

static bool next_of_frames(struct request *request, void *state, struct buffer *out,
                           enum stream_step *step, struct error *err) {
    struct frame_stream *stream = state;
    struct frame *left = &stream->frames.items[stream->next];
    int64_t size = min_i64(left->size, request->piece_size);
    if (!packs_read(request->service, left->blob, left->start, size, out, err))
        return false;
    left->start += size;
    left->size -= size;
    stream->next += left->size == 0;
    *step = stream->next < stream->frames.count ? STEP_MORE : STEP_END;
    return true;
}

struct plain_stream {
    struct content_reader reader;
    struct buffer content;
    int64_t left;
};

static void plain_stream_clear(void *state) {
    struct plain_stream *stream = state;
    content_reader_clear(&stream->reader);
    buffer_clear(&stream->content);
}

static bool next_plain_segment(struct request *request, void *state, struct buffer *out,
                               enum stream_step *step, struct error *err) {
    struct plain_stream *stream = state;
    if (!content_read(request->service, &stream->reader, &stream->content, err))
        return false;
    buffer_add(out, stream->content.data, stream->content.size);
    *step = --stream->left > 0 ? STEP_MORE : STEP_END;
    return true;
}

/* For clients whose language has no zstd. */
static bool respond_plain_segments(struct response *response, const struct stored_tree *tree,
                                   int64_t first, int64_t count) {
    struct plain_stream *stream = xcalloc(1, sizeof *stream);
    *stream = (struct plain_stream){.reader = {.tree = tree->key, .next = first}, .left = count};
    response->stream = (struct stream){next_plain_segment, stream, .clear = plain_stream_clear};
    response->content_type = PLAIN_TYPE;
    return respond_empty(response, 200);
}

bool get_segments(struct request *request, struct response *response, struct error *err) {
    int64_t first = 0, count = 1;
    struct stored_tree tree;
    if (!request_integer(request, "first", 0, INT32_MAX, &first, err) ||
        !request_integer(request, "count", 1, MAX_SEGMENTS_READ, &count, err) ||
        !find_tree(request, &tree, err))
        return false;
    if (first + count > tree.segment_count)
        return fail_field(err, "first", "The tree has %" PRId64 " segments, counted from 0.",
                          tree.segment_count);
    if (names_type(request, "Accept", PLAIN_TYPE) && !names_type(request, "Accept", FRAMES_TYPE))
        return respond_plain_segments(response, &tree, first, count);
    struct frame_stream *stream = xcalloc(1, sizeof *stream);
    response->stream = (struct stream){next_of_frames, stream, .clear = frame_stream_clear};
    if (!store_tree_frames(request->service->transfers, tree.key, first, count, &stream->frames,
                           err))
        return false;
    if ((int64_t)stream->frames.count < count)
        return fail(err, ERROR_NOT_FOUND, "The tree has just been removed.");
    frames_join(&stream->frames);
    for (size_t i = 0; i < stream->frames.count; i++)
        response->stream.size += stream->frames.items[i].size;
    response->content_type = FRAMES_TYPE;
    return respond_empty(response, 200);
}

static void clear_archive(void *reader) {
    archive_reader_clear(reader);
}

static bool next_of_archive(struct request *request, void *state, struct buffer *out,
                            enum stream_step *step, struct error *err) {
    struct archive_reader *reader = state;
    if (!archive_read(request->service, reader, out, err))
        return false;
    *step = reader->ended ? STEP_END : STEP_MORE;
    return true;
}

bool get_tree_archive(struct request *request, struct response *response, struct error *err) {
    struct stored_tree tree;
    if (!find_tree(request, &tree, err))
        return false;
    struct archive_reader *reader = xcalloc(1, sizeof *reader);
    response->stream = (struct stream){next_of_archive, reader, .clear = clear_archive};
    response->content_type = PLAIN_TYPE;
    return archive_reader_open(request->service, &tree, reader, err) &&
           respond_empty(response, 200);
}
