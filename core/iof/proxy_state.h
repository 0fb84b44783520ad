/* What a proxy's sources, sinks and requests share. Private to core/iof. */
#ifndef WEFT_IOF_PROXY_STATE_H
#define WEFT_IOF_PROXY_STATE_H

#include "core/base/handles.h"
#include "core/iof/index.h"
#include "core/iof/message.h"
#include "core/iof/proxy.h"

/* Callbacks may destroy any source or sink, so code that makes one holds a handle across it. */
struct weft_iof_proxy {
    struct weft_control_listener listener;
    struct weft_iof_config config;
    struct weft_loop *loop;
    struct weft_system *system;
    struct weft_iof_counters counters;
    struct weft_handles sources;
    struct weft_iof_index by_stream; /* The same sources. */
    struct weft_handles sinks;
    struct weft_handles requests;
    uint32_t serial; /* Of the last DATA. */
    bool silent;     /* The service has gone, or this is being destroyed. */
};

/* proxy.c: sends to the service. */
WEFT_MUST_CHECK enum weft_status weft_iof_proxy_send(struct weft_iof_proxy *proxy,
                                                     const struct weft_iof_message *message);
/* proxy.c: sends a request, whose handle it fills in. */
WEFT_MUST_CHECK enum weft_status weft_iof_proxy_request(struct weft_iof_proxy *proxy,
                                                        struct weft_iof_message request,
                                                        weft_iof_done *done, void *context);
void weft_iof_proxy_count_stale(struct weft_iof_proxy *proxy);

/* source.c */
void weft_iof_source_take_ack(struct weft_iof_source *source, const struct weft_iof_message *ack);
/* The service has gone. */
void weft_iof_source_abandon(struct weft_iof_source *source);
void weft_iof_source_describe(const struct weft_iof_source *source, struct weft_text *text);

/* sink.c */
void weft_iof_sink_take_data(struct weft_iof_sink *sink, const struct weft_iof_message *data);
void weft_iof_sink_describe(const struct weft_iof_sink *sink, struct weft_text *text);

#endif
