/* A service and three proxies on fake controls, with small pipes. Proxy 0 is the launcher's. */
#ifndef WEFT_TEST_IOF_RIG_H
#define WEFT_TEST_IOF_RIG_H

#include "core/iof/message.h"
#include "core/iof/proxy.h"
#include "core/iof/service.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { RIG_PROXIES = 3, RIG_PIPES = 8, RIG_BYTES = 256, RIG_WINDOW = 16 };

#define MILLISECOND UINT64_C(1000000)
#define STREAM(rank, tag) ((struct weft_iof_stream){WEFT_NAME_OF_RANK(rank), tag})
#define SELECT(mask, rank, tag)                                                                    \
    ((struct weft_iof_selector){WEFT_NAME_OF_RANK(rank), WEFT_NAME_##mask, tag})

/* Its number is the descriptor of whichever end the runtime has. */
struct iof_pipe {
    char text[RIG_BYTES];
    size_t consumed;
    size_t room;  /* For the runtime's writes. */
    bool hung_up; /* The test's end is closed. */
    bool closed;  /* The runtime's is. */
    struct weft_watch *watch;
};

struct iof_rig {
    struct fake_system fake;
    struct fake_network network;
    struct fake_control controls[RIG_PROXIES];
    struct weft_iof_proxy *proxies[RIG_PROXIES];
    struct weft_iof_service *service;
    struct iof_pipe pipes[RIG_PIPES];
    char failure[RIG_BYTES];
};

/* How an operation ended: pass `iof_note` and one of these. */
struct iof_outcome {
    unsigned calls;
    enum weft_status status;
};

weft_iof_done iof_note;

/* A sink that calls back. */
struct iof_taker {
    struct weft_iof_sink *sink;
    struct weft_iof_selector endpoint;
    char text[RIG_BYTES];
    size_t room;
    uint64_t first_offset;
    unsigned ends;
    bool destroys_itself;
};

void iof_rig_init(struct iof_rig *rig);

/* Destroys everything, and checks that nothing leaked. */
void iof_rig_release(struct iof_rig *rig);

void iof_rig_run(struct iof_rig *rig);

/* A source in proxy 1 that reads `pipe`. */
struct weft_iof_source *iof_rig_source(struct iof_rig *rig, int pipe, struct weft_iof_stream stream,
                                       struct iof_outcome *closed);

/* Writes to a pipe, or with NULL closes it, and runs. */
void iof_rig_write(struct iof_rig *rig, int pipe, const char *text);

/* Makes a sink whose endpoint is (rank 100 + id, tag 9). It is not yet published. */
void iof_rig_taker(struct iof_rig *rig, int proxy, uint32_t id, struct iof_taker *taker);

/* The same, published and subscribed to every stream. */
void iof_rig_pull(struct iof_rig *rig, int proxy, uint32_t id, struct iof_taker *taker);

/* Lets a taker take that much more, and runs. */
void iof_rig_feed(struct iof_rig *rig, struct iof_taker *taker, size_t room);

#endif
