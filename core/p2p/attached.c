/* The space that the user attaches for buffered sends. */
#include "core/p2p/state.h"

enum weft_status weft_p2p_attach(struct weft_p2p *p2p, void *space, size_t length)
{
    struct weft_attached *attached = &p2p->attached;
    if (attached->present) {
        return WEFT_ERR_STATE;
    }
    attached->present = true;
    attached->space = space;
    attached->length = length;
    return WEFT_OK;
}

enum weft_status weft_p2p_try_detach(struct weft_p2p *p2p, void **space, size_t *length)
{
    struct weft_attached *attached = &p2p->attached;
    if (!attached->present) {
        return WEFT_ERR_STATE;
    }
    if (!TAILQ_EMPTY(&attached->segments)) {
        return WEFT_ERR_BUSY;
    }
    attached->present = false;
    *space = attached->space;
    *length = attached->length;
    return WEFT_OK;
}

enum weft_status weft_p2p_detach(struct weft_p2p *p2p, void **space, size_t *length)
{
    enum weft_status status;
    while ((status = weft_p2p_try_detach(p2p, space, length)) == WEFT_ERR_BUSY) {
        weft_loop_turn(p2p->transport->loop);
    }
    return status;
}

/* Places `segment` in the gap after `before`, or at the start if that is NULL, if it fits. */
static bool place_after(struct weft_attached *attached, struct weft_segment *before,
                        struct weft_segment *segment)
{
    struct weft_segment *after =
        before ? TAILQ_NEXT(before, link) : TAILQ_FIRST(&attached->segments);
    segment->offset = before ? before->offset + before->length : 0;
    if (segment->length > (after ? after->offset : attached->length) - segment->offset) {
        return false;
    }
    if (before) {
        TAILQ_INSERT_AFTER(&attached->segments, before, segment, link);
    } else {
        TAILQ_INSERT_HEAD(&attached->segments, segment, link);
    }
    attached->latest = segment;
    return true;
}

/* The first two tries are the circular queue of MPI 3.1, section 3.6.1. */
enum weft_status weft_attached_take(struct weft_attached *attached, struct weft_segment *segment,
                                    size_t length)
{
    segment->length = length;
    if (!attached->present) {
        return WEFT_ERR_SPACE;
    }
    if (place_after(attached, attached->latest, segment) || place_after(attached, NULL, segment)) {
        return WEFT_OK;
    }
    struct weft_segment *before;
    TAILQ_FOREACH(before, &attached->segments, link) {
        if (place_after(attached, before, segment)) {
            return WEFT_OK;
        }
    }
    WEFT_PROBE("p2p.attached_space_full");
    return WEFT_ERR_SPACE;
}

void weft_attached_return(struct weft_attached *attached, struct weft_segment *segment)
{
    if (attached->latest == segment) {
        attached->latest = TAILQ_PREV(segment, weft_segments, link);
    }
    TAILQ_REMOVE(&attached->segments, segment, link);
}
