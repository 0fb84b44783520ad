#include "tests/unit/support/verbs_rig.h"

#include <stdlib.h>

static struct rig_end *end_of(struct weft_verbs_port *port)
{
    return WEFT_CONTAINER_OF(port, struct rig_end, port);
}

/* Passes only the bytes that a host would. */
static void call_device(struct weft_verbs_port *port, struct weft_call *call, struct weft_caller)
{
    struct rig_end *end = end_of(port);
    struct weft_call copy;
    end->calls++;
    memcpy(&copy, call, call->bytes);
    weft_client_call(end->client, end->actor, &copy);
    memcpy(call, &copy, copy.bytes);
}

static void poll_empty(struct weft_verbs_port *, struct weft_caller)
{
}

static int open_descriptor(struct weft_verbs_port *port)
{
    struct rig_end *end = end_of(port);
    return end->descriptors < RIG_DESCRIPTORS ? end->descriptors++ : -EMFILE;
}

static void close_descriptor(struct weft_verbs_port *port, int descriptor)
{
    end_of(port)->ready[descriptor] = false;
}

static int await_descriptor(struct weft_verbs_port *port, int descriptor, enum weft_call_op)
{
    struct rig_end *end = end_of(port);
    if (end->while_blocked) {
        end->while_blocked(end);
    }
    return end->ready[descriptor] ? 0 : EAGAIN;
}

static void *locate(void *, uint64_t address, size_t)
{
    return (void *)(uintptr_t)address;
}

static bool read_memory(void *host, uint64_t address, void *buffer, size_t length)
{
    return !((struct rig_end *)host)->unmapped &&
           memcpy(buffer, (void *)(uintptr_t)address, length);
}

static bool write_memory(void *host, uint64_t address, const void *data, size_t length)
{
    return read_memory(host, (uintptr_t)data, (void *)(uintptr_t)address, length);
}

static bool mapped(void *host, uint64_t, uint64_t, bool)
{
    return !((struct rig_end *)host)->unmapped;
}

static void set_ready(void *host, int descriptor, bool ready)
{
    ((struct rig_end *)host)->ready[descriptor] = ready;
}

static void attach(struct rig *rig, struct rig_end *end, uint32_t node, bool hosted)
{
    static const struct weft_verbs_port_ops port_ops = {call_device, poll_empty, open_descriptor,
                                                        close_descriptor, await_descriptor};
    static const struct weft_client_ops resident = {.locate = locate, .set_ready = set_ready};
    static const struct weft_client_ops process = {
        .read = read_memory, .write = write_memory, .mapped = mapped, .set_ready = set_ready};
    end->port.ops = &port_ops;
    end->actor = weft_actor_create(rig->engine, node, end == &rig->a ? "A" : "B");
    end->client = weft_client_create(rig->devices, end->actor, hosted ? &process : &resident, end);
    if (hosted) {
        end->port.cq_flags = end->cq_flags;
        end->port.cq_flag_count = sizeof end->cq_flags;
        weft_client_share_cq_flags(end->client, end->cq_flags, sizeof end->cq_flags);
    }
    weft_verbs_use_port(&end->port);
}

static void create_objects(struct rig_end *end, struct rig_options options)
{
    struct ibv_device **list = ibv_get_device_list(NULL);
    end->context = ibv_open_device(list[0]);
    ibv_free_device_list(list);
    end->pd = ibv_alloc_pd(end->context);
    end->memory = calloc(1, RIG_BYTES);
    end->mr = ibv_reg_mr(end->pd, end->memory, RIG_BYTES, RIG_ACCESS);
    end->channel = ibv_create_comp_channel(end->context);
    end->send_cq = ibv_create_cq(end->context, 4 * RIG_DEPTH, end, end->channel, 0);
    end->recv_cq = ibv_create_cq(end->context, 4 * RIG_DEPTH, end, end->channel, 0);
    if (options.srq) {
        end->srq = ibv_create_srq(end->pd, &(struct ibv_srq_init_attr){.attr = {RIG_DEPTH, 4, 0}});
    }
    struct ibv_qp_init_attr_ex init = {.send_cq = end->send_cq,
                                       .recv_cq = end->recv_cq,
                                       .srq = end->srq,
                                       .cap = {RIG_DEPTH, RIG_DEPTH, 4, 4, 512},
                                       .qp_type = options.type ? options.type : IBV_QPT_RC,
                                       .comp_mask =
                                           IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                                       .pd = end->pd};
    end->qp = ibv_create_qp_ex(end->context, &init);
    CHECK(end->mr && end->qp);
}

static void aim(struct rig_end *end, struct rig_end *peer)
{
    struct ibv_port_attr port;
    CHECK_EQUAL(ibv_query_port(peer->context, 1, &port), 0);
    end->peer = peer;
    end->attr = (struct ibv_qp_attr){.path_mtu = IBV_MTU_1024,
                                     .qkey = RIG_QKEY,
                                     .rq_psn = 0xfffff0, /* Close to where it wraps. */
                                     .sq_psn = 0xfffff0,
                                     .dest_qp_num = peer->qp->qp_num,
                                     .qp_access_flags = RIG_REMOTE,
                                     .ah_attr = {.dlid = port.lid, .port_num = 1},
                                     .max_rd_atomic = 4,
                                     .max_dest_rd_atomic = 4,
                                     .min_rnr_timer = 1,
                                     .port_num = 1,
                                     .timeout = 8,
                                     .retry_cnt = 7,
                                     .rnr_retry = 7};
    if (port.link_layer == IBV_LINK_LAYER_ETHERNET) {
        end->attr.ah_attr.is_global = 1;
        end->attr.ah_attr.grh.sgid_index = 3;
        CHECK_EQUAL(ibv_query_gid(peer->context, 1, 3, &end->attr.ah_attr.grh.dgid), 0);
    }
    if (end->qp->qp_type == IBV_QPT_UD) {
        end->ah = ibv_create_ah(end->pd, &end->attr.ah_attr);
    }
}

void rig_create(struct rig *rig, struct rig_options options)
{
    static struct weft_platform *platform;
    if (!platform) {
        char *error;
        platform = weft_platform_load(
            &(struct weft_platform_config){.nodes = 3,
                                           .bandwidth_bits_per_s = 100000000000,
                                           .latency_ns =
                                               options.latency_ns ? options.latency_ns : 500},
            &error);
    }
    struct weft_device_config config = options.config ? *options.config : weft_device_defaults;
    config.link_layer = options.roce ? WEFT_LINK_ROCE : WEFT_LINK_INFINIBAND;
    *rig = (struct rig){.engine = weft_engine_create(options.strategy)};
    rig->fabric = weft_fabric_create(rig->engine, platform, WEFT_FABRIC_HYBRID);
    rig->devices = weft_devices_create(rig->engine, rig->fabric, 3, &config);
    attach(rig, &rig->b, !options.one_node, options.hosted);
    create_objects(&rig->b, options);
    attach(rig, &rig->a, 0, options.hosted);
    create_objects(&rig->a, options);
    aim(&rig->a, &rig->b);
    aim(&rig->b, &rig->a);
    for (size_t i = 0; i < RIG_BYTES; i++) {
        rig->a.memory[i] = (uint8_t)(i % 251 + 1);
    }
}

void rig_raise(struct rig_end *end, enum ibv_qp_state state)
{
    enum {
        INIT = IBV_QP_PKEY_INDEX | IBV_QP_PORT,
        RTR = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN
    };
    static const int masks[][IBV_QPS_RTS + 1] = {
        [IBV_QPT_RC] = {0, INIT | IBV_QP_ACCESS_FLAGS,
                        RTR | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
                        IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                            IBV_QP_MAX_QP_RD_ATOMIC},
        [IBV_QPT_UC] = {0, INIT | IBV_QP_ACCESS_FLAGS, RTR, IBV_QP_SQ_PSN},
        [IBV_QPT_UD] = {0, INIT | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN},
    };
    while (end->qp->state < state) {
        end->attr.qp_state = end->qp->state + 1;
        CHECK_EQUAL(ibv_modify_qp(end->qp, &end->attr,
                                  IBV_QP_STATE | masks[end->qp->qp_type][end->attr.qp_state]),
                    0);
    }
}

int rig_move(struct rig_end *end, enum ibv_qp_state state)
{
    return ibv_modify_qp(end->qp, &(struct ibv_qp_attr){.qp_state = state}, IBV_QP_STATE);
}

enum ibv_qp_state rig_state(struct rig_end *end)
{
    struct ibv_qp_attr attr;
    struct ibv_qp_init_attr init;
    CHECK_EQUAL(ibv_query_qp(end->qp, &attr, IBV_QP_STATE, &init), 0);
    return attr.qp_state;
}

void rig_connect(struct rig *rig)
{
    rig_raise(&rig->a, IBV_QPS_RTS);
    rig_raise(&rig->b, IBV_QPS_RTS);
}

void rig_open(struct rig *rig, struct rig_options options)
{
    rig_create(rig, options);
    rig_connect(rig);
}

void rig_close(struct rig *rig)
{
    struct rig_end *ends[] = {&rig->a, &rig->b};
    for (size_t i = 0; i < WEFT_COUNT_OF(ends); i++) {
        weft_client_destroy(ends[i]->client);
        weft_verbs_port_release(&ends[i]->port);
        free(ends[i]->memory);
    }
    weft_fabric_destroy(rig->fabric);
    weft_devices_destroy(rig->devices);
    weft_engine_destroy(rig->engine);
}

void rig_run(struct rig *rig, uint64_t duration_ns)
{
    uint64_t until_ns = rig->engine->now_ns + duration_ns;
    weft_fabric_run(rig->fabric, until_ns);
    weft_engine_advance(rig->engine, until_ns);
}

void rig_settle(struct rig *rig)
{
    weft_fabric_run(rig->fabric, rig->engine->now_ns + UINT64_C(60000000000));
}

struct rig_request rig_request(const struct rig_end *end, enum ibv_wr_opcode opcode,
                               uint32_t length)
{
    struct rig_request request = {
        .wr = {.wr_id = 1, .num_sge = 1, .opcode = opcode, .send_flags = IBV_SEND_SIGNALED},
        .sge = {(uintptr_t)end->memory, length, end->mr->lkey}};
    if (end->ah) {
        request.wr.wr.ud.ah = end->ah;
        request.wr.wr.ud.remote_qpn = end->attr.dest_qp_num;
        request.wr.wr.ud.remote_qkey = RIG_QKEY;
    } else if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
        request.wr.wr.atomic.remote_addr = (uintptr_t)end->peer->memory;
        request.wr.wr.atomic.rkey = end->peer->mr->rkey;
    } else {
        request.wr.wr.rdma.remote_addr = (uintptr_t)end->peer->memory;
        request.wr.wr.rdma.rkey = end->peer->mr->rkey;
    }
    return request;
}

int rig_post(struct rig_end *end, struct rig_request request)
{
    struct ibv_send_wr *bad;
    request.wr.sg_list = request.wr.sg_list ? request.wr.sg_list : &request.sge;
    return ibv_post_send(end->qp, &request.wr, &bad);
}

void rig_send(struct rig_end *end, enum ibv_wr_opcode opcode, uint32_t length)
{
    CHECK_EQUAL(rig_post(end, rig_request(end, opcode, length)), 0);
}

int rig_receive(struct rig_end *end, uint32_t offset, uint32_t length)
{
    struct ibv_sge sge = {(uintptr_t)end->memory + offset, length, end->mr->lkey};
    struct ibv_recv_wr wr = {.wr_id = offset, .sg_list = &sge, .num_sge = 1}, *bad;
    return end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) : ibv_post_recv(end->qp, &wr, &bad);
}

struct ibv_wc rig_expect(struct rig *rig, struct ibv_cq *cq, enum ibv_wc_status status)
{
    struct ibv_wc wc;
    rig_settle(rig);
    weft_test_check(ibv_poll_cq(cq, 1, &wc) == 1, __FILE__, __LINE__, "no completion\n%s",
                    rig_notes(rig));
    weft_test_check(wc.status == status, __FILE__, __LINE__, "%s, not %s\n%s",
                    ibv_wc_status_str(wc.status), ibv_wc_status_str(status), rig_notes(rig));
    return wc;
}

bool rig_empty(struct ibv_cq *cq)
{
    struct ibv_wc wc;
    return ibv_poll_cq(cq, 1, &wc) == 0;
}

int rig_event(struct rig_end *end)
{
    struct ibv_async_event event;
    if (ibv_get_async_event(end->context, &event) != 0) {
        return -1;
    }
    ibv_ack_async_event(&event);
    return (int)event.event_type;
}

static char text[16384];

static FILE *open_text(void)
{
    text[0] = '\0';
    return fmemopen(text, sizeof text, "w");
}

const char *rig_notes(const struct rig *rig)
{
    FILE *out = open_text();
    for (size_t i = 0; i < rig->engine->verdict->note_count; i++) {
        fprintf(out, "%s\n", rig->engine->verdict->notes[i].text);
    }
    fclose(out);
    return text;
}

const char *rig_describe(const struct rig_end *end)
{
    FILE *out = open_text();
    weft_client_describe(end->client, "  ", out);
    fclose(out);
    return text;
}

static uint32_t decide(struct weft_strategy *strategy, const struct weft_choice *choice)
{
    return WEFT_MIN(((struct rig_strategy *)strategy)->answer, choice->max);
}

struct rig_strategy rig_always(enum weft_choice_kind kind, uint32_t answer)
{
    return (struct rig_strategy){{.kinds = 1u << kind, .decide = decide}, answer};
}
