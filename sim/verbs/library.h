/* The virtual libibverbs from within: its objects, and how a function becomes a call. */
#ifndef WEFT_VERBS_LIBRARY_H
#define WEFT_VERBS_LIBRARY_H

#include <errno.h>

#include "core/base/macros.h"
#include "sim/verbs/port.h"

/* Only in a function that the program itself calls. */
#define WEFT_CALLER                                                                                \
    ((struct weft_caller){__builtin_return_address(0), *(void **)__builtin_frame_address(0)})

/* Precedes each structure that the program is given. */
struct weft_verbs_block {
    LIST_ENTRY(weft_verbs_block) link;
    struct weft_verbs_port *port;
    uint32_t handle;
    uint32_t acknowledged; /* Events. */
    uint32_t bytes : 30;   /* With the structure. */
    bool cold : 1;
    bool awaited : 1; /* A call to destroy it waits for more acknowledgements. */
    uint32_t flag;    /* A completion queue's index in `cq_flags`; a queue pair's sq_sig_all. */
    void *extra;      /* Freed with it. */
};

static inline struct weft_verbs_block *weft_block_of(const void *object)
{
    return (struct weft_verbs_block *)object - 1;
}

static inline struct verbs_context *weft_context_of(struct ibv_context *context)
{
    return WEFT_CONTAINER_OF(context, struct verbs_context, context);
}

static inline struct weft_verbs_block *weft_context_block(struct ibv_context *context)
{
    return weft_block_of(weft_context_of(context));
}

/* A zeroed structure; or NULL, with errno set. */
void *weft_block_create_as(struct weft_verbs_port *port, size_t bytes, bool cold);

static inline void *weft_block_create(struct weft_verbs_port *port, size_t bytes)
{
    return weft_block_create_as(port, bytes, false);
}

void weft_block_free(void *object);

/* Starts a call on that object, whose body is `bytes` of zeros. */
static inline void weft_call_begin(struct weft_call *call, enum weft_call_op op, uint32_t handle,
                                   size_t bytes)
{
    memset(call, 0, WEFT_CALL_HEADER_BYTES + bytes);
    call->op = (uint16_t)op;
    call->handle = handle;
    call->bytes = (uint32_t)(WEFT_CALL_HEADER_BYTES + bytes);
}

#define WEFT_CALL_BEGIN(call, op, block, member)                                                   \
    weft_call_begin(call, WEFT_CALL_##op, (block)->handle, WEFT_CALL_BYTES_OF(member))

/* Returns its error, and if there is one sets errno too. */
static inline int weft_call_make(struct weft_verbs_port *port, struct weft_call *call,
                                 struct weft_caller caller)
{
    port->ops->call(port, call, caller);
    if (WEFT_UNLIKELY(call->error)) {
        errno = call->error;
    }
    return call->error;
}

/* Makes the call that creates `object`. On failure frees it and returns false. It may be NULL. */
bool weft_block_open(void *object, struct weft_call *call, struct weft_caller caller);

/* Destroys and frees it, once its events have been acknowledged. 0 or an errno value. */
int weft_block_close(void *object, enum weft_call_op op, struct weft_caller caller);

/* The same two for an object with a descriptor, which is left in `call->open.descriptor`. */
void *weft_block_open_with_descriptor(struct weft_verbs_port *port, size_t bytes,
                                      struct weft_call *call, struct weft_caller caller);
int weft_block_close_with_descriptor(void *object, enum weft_call_op op, int descriptor,
                                     struct weft_caller caller);

void weft_block_acknowledge(void *object, unsigned events, struct weft_caller caller);

/* Repeats a call that reads an event until there is one. 0, or -1 with errno set. */
int weft_call_await_event(const struct weft_verbs_block *block, enum weft_call_op op,
                          int descriptor, struct weft_call *call, struct weft_caller caller);

/* Has the device explain a refusal of the library's own. Returns `error`, and sets errno. */
int weft_library_refuse(struct weft_verbs_port *port, int error, const char *why,
                        struct weft_caller caller);

/* Each file sets the operations that <infiniband/verbs.h> calls through a context. */
void weft_library_set_query_ops(struct verbs_context *context);
void weft_library_set_memory_ops(struct verbs_context *context);
void weft_library_set_cq_ops(struct verbs_context *context);
void weft_library_set_qp_ops(struct verbs_context *context);
void weft_library_set_post_ops(struct verbs_context *context);
void weft_library_set_unsupported_ops(struct verbs_context *context);

/* Sets the operations behind ibv_wr_*. */
void weft_library_set_builder_ops(struct ibv_qp_ex *qp);

/* The handle of an object that may be NULL. */
static inline uint32_t weft_handle_of(const void *object)
{
    return object ? weft_block_of(object)->handle : 0;
}

static inline void weft_request_set_bind(struct weft_send_request *request, const struct ibv_mw *mw,
                                         uint32_t rkey, const struct ibv_mw_bind_info *info,
                                         enum ibv_mw_type type)
{
    request->rkey = rkey;
    request->remote_address = info->addr;
    request->bind.length = info->length;
    request->bind.mw = weft_handle_of(mw);
    request->bind.mr = weft_handle_of(info->mr);
    request->bind.access = info->mw_access_flags;
    request->bind.type = type;
}

/* The room that any one send request needs. */
enum { WEFT_LARGEST_REQUEST = sizeof(struct weft_send_request) + WEFT_MAX_INLINE };

/* Adds to the inline data that follows `request`. */
static inline void weft_request_add_inline(struct weft_send_request *request, const void *data,
                                           size_t length)
{
    uint64_t total = request->inline_bytes + (uint64_t)WEFT_MIN(length, UINT32_MAX);
    if (length > 0 && total <= WEFT_MAX_INLINE) {
        memcpy((char *)(request + 1) + request->inline_bytes, data, length);
    }
    request->inline_bytes = (uint32_t)WEFT_MIN(total, UINT32_MAX);
}

#endif
