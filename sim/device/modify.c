#include "sim/device/modify.h"

#include "sim/device/address.h"
#include "sim/device/qp.h"
#include "sim/device/query.h"
#include "sim/device/retry.h"
#include "sim/device/wire.h"

enum { RC = 1 << IBV_QPT_RC, UC = 1 << IBV_QPT_UC, UD = 1 << IBV_QPT_UD, ANY = RC | UC | UD };

#define FROM(state) (1u << IBV_QPS_##state)

/*
 * A transition takes the attributes of every row that applies. These are the rules of
 * ibv_modify_qp(3) and of the InfiniBand specification, as Linux enforces them for every
 * driver: RESET cannot go to ERR.
 */
static const struct rule {
    uint32_t from;
    enum ibv_qp_state to;
    uint32_t types;
    uint32_t required;
    uint32_t optional;
} rules[] = {
#define READY (FROM(RTR) | FROM(RTS) | FROM(SQD))
    {~0u, IBV_QPS_RESET, ANY, 0, 0},
    {~FROM(RESET), IBV_QPS_ERR, ANY, 0, 0},
    {FROM(RESET), IBV_QPS_INIT, UD, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY, 0},
    {FROM(RESET), IBV_QPS_INIT, RC | UC, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS, 0},
    {FROM(INIT), IBV_QPS_INIT, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY},
    {FROM(INIT), IBV_QPS_INIT, RC | UC, 0, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
    {FROM(INIT), IBV_QPS_RTR, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {FROM(INIT), IBV_QPS_RTR, RC | UC,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
     IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {FROM(INIT), IBV_QPS_RTR, RC, IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER, 0},
    {FROM(RTR), IBV_QPS_RTS, ANY, IBV_QP_SQ_PSN, 0},
    {FROM(RTR), IBV_QPS_RTS, RC,
     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC, 0},
    {READY | FROM(SQE), IBV_QPS_RTS, UD, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY},
    {READY | FROM(SQE), IBV_QPS_RTS, RC | UC, 0, IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS},
    {READY, IBV_QPS_RTS, RC | UC, 0, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE},
    {READY, IBV_QPS_RTS, RC, 0, IBV_QP_MIN_RNR_TIMER},
    {FROM(RTS), IBV_QPS_SQD, ANY, 0, IBV_QP_EN_SQD_ASYNC_NOTIFY},
    {FROM(SQD), IBV_QPS_SQD, UD, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {FROM(SQD), IBV_QPS_SQD, RC | UC, 0,
     IBV_QP_AV | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX | IBV_QP_PATH_MIG_STATE},
    {FROM(SQD), IBV_QPS_SQD, RC, 0,
     IBV_QP_PORT | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC |
         IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER},
};

/* By bit of the mask. */
static const struct {
    const char *name;
    size_t offset;
    size_t bytes;
} attributes[] = {
#define FIELD(name, field)                                                                         \
    {"IBV_QP_" #name, offsetof(struct ibv_qp_attr, field), sizeof(((struct ibv_qp_attr *)0)->field)}
    {"IBV_QP_STATE", 0, 0},
    {"IBV_QP_CUR_STATE", 0, 0},
    FIELD(EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
    FIELD(ACCESS_FLAGS, qp_access_flags),
    FIELD(PKEY_INDEX, pkey_index),
    FIELD(PORT, port_num),
    FIELD(QKEY, qkey),
    FIELD(AV, ah_attr),
    FIELD(PATH_MTU, path_mtu),
    FIELD(TIMEOUT, timeout),
    FIELD(RETRY_CNT, retry_cnt),
    FIELD(RNR_RETRY, rnr_retry),
    FIELD(RQ_PSN, rq_psn),
    FIELD(MAX_QP_RD_ATOMIC, max_rd_atomic),
    FIELD(ALT_PATH, alt_ah_attr),
    FIELD(MIN_RNR_TIMER, min_rnr_timer),
    FIELD(SQ_PSN, sq_psn),
    FIELD(MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
    FIELD(PATH_MIG_STATE, path_mig_state),
    {"IBV_QP_CAP", 0, 0},
    FIELD(DEST_QPN, dest_qp_num),
};

static struct weft_reason name_attributes(uint32_t mask)
{
    struct weft_reason names = {""};
    for (size_t used = 0; mask != 0 && used < sizeof names.text; mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctz(mask);
        used += (size_t)snprintf(
            names.text + used, sizeof names.text - used, "%s%s", used ? ", " : "",
            bit < WEFT_COUNT_OF(attributes) ? attributes[bit].name : "an unsupported bit");
    }
    return names;
}

static int check_transition(struct weft_request *request, enum ibv_qp_state to, uint32_t mask)
{
    const struct weft_qp *qp = request->object;
    enum ibv_qp_state from = qp->attr.qp_state;
    uint32_t required = 0;
    uint32_t allowed = 0;
    for (const struct rule *rule = rules; rule < rules + WEFT_COUNT_OF(rules); rule++) {
        if (rule->to == to && (rule->from >> from & 1) && (rule->types >> qp->type & 1)) {
            required |= rule->required;
            allowed |= IBV_QP_STATE | rule->required | rule->optional;
        }
    }
    if (allowed == 0) {
        return weft_refuse(request, EINVAL, "%s cannot go from %s to %s", weft_label_qp(qp).text,
                           weft_qp_state_names[from],
                           to <= IBV_QPS_ERR ? weft_qp_state_names[to] : "an unknown state");
    }
    uint32_t missing = required & ~mask;
    if (missing || (mask & ~allowed)) {
        return weft_refuse(request, EINVAL, "to go from %s to %s, %s %s %s",
                           weft_qp_state_names[from], weft_qp_state_names[to],
                           weft_label_qp(qp).text, missing ? "also needs" : "does not take",
                           name_attributes(missing ? missing : mask & ~allowed).text);
    }
    return 0;
}

static int check_values(struct weft_request *request, const struct ibv_qp_attr *attr, uint32_t mask)
{
    const struct weft_qp *qp = request->object;
    const struct weft_device_config *config = &qp->devices->config;
    const struct {
        uint32_t bit;
        const char *name;
        uint32_t value, least, most;
    } ranges[] = {
        {IBV_QP_CUR_STATE, "cur_qp_state", attr->cur_qp_state, qp->attr.qp_state,
         qp->attr.qp_state},
        {IBV_QP_PKEY_INDEX, "pkey_index", attr->pkey_index, 0, 0},
        {IBV_QP_PORT, "port_num", attr->port_num, 1, config->ports},
        {IBV_QP_PATH_MTU, "path_mtu (an enum ibv_mtu, up to the port's active_mtu)", attr->path_mtu,
         IBV_MTU_256, weft_active_mtu(qp->devices)},
        {IBV_QP_TIMEOUT, "timeout", attr->timeout, 0, 31},
        {IBV_QP_RETRY_CNT, "retry_cnt", attr->retry_cnt, 0, 7},
        {IBV_QP_RNR_RETRY, "rnr_retry", attr->rnr_retry, 0, 7},
        {IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", attr->min_rnr_timer, 0, 31},
        {IBV_QP_MAX_QP_RD_ATOMIC, "max_rd_atomic", attr->max_rd_atomic, 0,
         config->limits.max_qp_rd_atom},
        {IBV_QP_MAX_DEST_RD_ATOMIC, "max_dest_rd_atomic", attr->max_dest_rd_atomic, 0,
         config->limits.max_qp_rd_atom},
        {IBV_QP_DEST_QPN, "dest_qp_num", attr->dest_qp_num, 0, WEFT_MULTICAST_QPN},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(ranges); i++) {
        if ((mask & ranges[i].bit) &&
            (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)) {
            return weft_refuse(request, EINVAL, "%s is %u; it must be from %u to %u",
                               ranges[i].name, ranges[i].value, ranges[i].least, ranges[i].most);
        }
    }
    if ((mask & IBV_QP_ALT_PATH) ||
        ((mask & IBV_QP_PATH_MIG_STATE) && attr->path_mig_state != IBV_MIG_MIGRATED)) {
        return weft_refuse(request, EOPNOTSUPP, "automatic path migration is not supported");
    }
    uint8_t port = mask & IBV_QP_PORT ? attr->port_num : qp->attr.port_num;
    if ((mask & IBV_QP_AV) && attr->ah_attr.port_num != port) {
        return weft_refuse(request, EINVAL,
                           "ah_attr.port_num is %u, but the queue pair is on port %u",
                           attr->ah_attr.port_num, port);
    }
    return 0;
}

static void apply(struct weft_qp *qp, const struct ibv_qp_attr *attr, uint32_t mask)
{
    for (uint32_t left = mask; left != 0; left &= left - 1) {
        unsigned bit = (unsigned)__builtin_ctz(left);
        memcpy((char *)&qp->attr + attributes[bit].offset,
               (const char *)attr + attributes[bit].offset, attributes[bit].bytes);
    }
    qp->home.port = qp->attr.port_num;
    if (mask & IBV_QP_SQ_PSN) {
        qp->sq.next_psn = qp->sq.acked_psn = attr->sq_psn & WEFT_PSN_MASK;
    }
    if (mask & IBV_QP_RQ_PSN) {
        qp->responder.expected_psn = attr->rq_psn & WEFT_PSN_MASK;
    }
    if (mask & (IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY)) {
        weft_retry_progress(qp);
    }
}

int weft_call_modify_qp(struct weft_request *request)
{
    struct weft_qp *qp = request->object;
    const struct ibv_qp_attr *attr = &request->call->qp.attr;
    uint32_t mask = request->call->qp.mask;
    enum ibv_qp_state to = mask & IBV_QP_STATE ? attr->qp_state : qp->attr.qp_state;
    struct weft_endpoint peer;
    int error = check_transition(request, to, mask);
    error = error ? error : check_values(request, attr, mask);
    if (!error && (mask & IBV_QP_AV)) {
        error = weft_route_resolve(request, &attr->ah_attr, &peer);
        if (!error) {
            qp->peer = peer;
            weft_wire_close(qp);
        }
    }
    if (error) {
        return error;
    }
    if (qp->attr.qp_state == IBV_QPS_RTS) {
        qp->attr.en_sqd_async_notify = 0;
    }
    apply(qp, attr, mask);
    weft_qp_enter(qp, to);
    return 0;
}
