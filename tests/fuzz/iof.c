/*
 * Feeds messages to the service, and to a proxy beside it that has a source and a sink. The input
 * is a series of records: a byte that says who gets it and from whom, a length byte, and the bytes.
 */
#include <string.h>

#include "core/base/assert.h"
#include "core/base/random.h"
#include "core/iof/proxy.h"
#include "core/iof/service.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_system.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static size_t unread_bytes;

static enum weft_status watch(struct weft_system *, struct weft_watch *)
{
    return WEFT_OK;
}

static void unwatch(struct weft_system *, struct weft_watch *)
{
}

static enum weft_status read_some(struct weft_system *, int, void *buffer, size_t capacity,
                                  size_t *length)
{
    *length = WEFT_MIN(capacity, unread_bytes);
    unread_bytes -= *length;
    memset(buffer, 'x', *length);
    return WEFT_OK;
}

/* It takes little, so that streams stay open. */
static size_t deliver(void *context, struct weft_iof_stream, uint64_t, struct weft_span bytes)
{
    *(uint64_t *)context ^= weft_hash_bytes(bytes.data, bytes.length);
    return WEFT_MIN(bytes.length, 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fake_system fake;
    struct fake_network network;
    struct fake_control launcher, other;
    fake_system_init(&fake);
    fake.ops.watch = watch;
    fake.ops.unwatch = unwatch;
    fake.ops.read = read_some;
    unread_bytes = 40;
    fake_network_init(&network, &fake.loop);
    fake_control_init(&launcher, &network, WEFT_NAME_LAUNCHER);
    fake_control_init(&other, &network, WEFT_NAME_PROXY(0));

    uint64_t hash = 0;
    struct weft_iof_config config = {.control = &launcher.control, .window_bytes = 16};
    struct weft_iof_sink_config sink_config = {.deliver = deliver, .context = &hash};
    struct weft_iof_source_config source_config = {.borrowed = true};
    struct weft_iof_service *service;
    struct weft_iof_proxy *proxy;
    struct weft_iof_source *source;
    struct weft_iof_sink *sink;
    bool ready = weft_iof_service_create(&config, &service) == WEFT_OK &&
                 weft_iof_proxy_create(&config, &proxy) == WEFT_OK &&
                 weft_iof_sink_create(proxy, &sink_config, &sink) == WEFT_OK &&
                 weft_iof_pull(sink, sink_config.endpoint, NULL, NULL) == WEFT_OK &&
                 weft_iof_source_create(proxy, &source_config, &source) == WEFT_OK;
    WEFT_ASSERT(ready);
    weft_iof_source_finish(source);

    struct weft_reader reader = weft_reader_of((struct weft_span){data, size});
    while (reader.left > 0) {
        uint64_t route = weft_get(&reader, 1);
        size_t length = weft_get(&reader, 1);
        length = WEFT_MIN(length, reader.left);
        fake_network_inject(&network, (route & 1 ? &other : &launcher)->control.self,
                            WEFT_NAME_LAUNCHER,
                            route & 2 ? WEFT_CONTROL_IOF_PROXY : WEFT_CONTROL_IOF_SERVICE,
                            (struct weft_span){weft_take(&reader, length), length});
        if (route & 4) {
            weft_iof_sink_resume(sink);
        }
        if (route == UINT8_MAX) {
            fake_control_kill(&other, true);
        }
        fake_system_run(&fake, route & 8 ? 1000000000 : 0);
    }
    weft_iof_proxy_destroy(proxy);
    weft_iof_service_destroy(service);
    fake_network_release(&network);
    WEFT_ASSERT(fake.live_allocations == 0 && weft_loop_settle(&fake.loop) == WEFT_NEVER);
    return 0;
}
