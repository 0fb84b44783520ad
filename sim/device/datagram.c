#include "sim/device/datagram.h"

#include "sim/device/address.h"
#include "sim/device/completion.h"
#include "sim/device/delivery.h"
#include "sim/device/multicast.h"
#include "sim/device/qp.h"
#include "sim/device/work.h"

/* A Q_Key with this bit stands for the sender's own (InfiniBand specification, "Q_Keys"). */
#define CONTROLLED_QKEY 0x80000000u

static void send_copy(struct weft_qp *qp, struct weft_work *work, struct weft_endpoint to,
                      uint32_t to_qp)
{
    struct weft_packet *packet = weft_packet_new(qp, work, work->request.opcode, work->psn);
    packet->transfer.bytes = work->length;
    packet->to = to;
    packet->to_qp = to_qp;
    packet->leaving = true;
    work->undeparted++;
    weft_wire_send(qp, packet);
}

void weft_datagram_send(struct weft_qp *qp, struct weft_work *work)
{
    const struct weft_route *route = weft_work_route(work);
    uint32_t to_qp = work->request.ud.qpn & WEFT_MULTICAST_QPN;
    if (work->request.ud.qkey & CONTROLLED_QKEY) {
        work->request.ud.qkey = qp->attr.qkey;
    }
    if (!weft_route_is_multicast(&route->attr)) {
        send_copy(qp, work, route->to, to_qp);
        return;
    }
    if (to_qp != WEFT_MULTICAST_QPN) {
        weft_explain(qp->object.client,
                     "a multicast from %s was dropped: remote_qpn must be 0xffffff",
                     weft_explain_site(qp->devices, work->site));
        return;
    }
    const struct weft_membership *member;
    TAILQ_FOREACH(member, &qp->devices->memberships, link) {
        const struct weft_qp *receiver = member->qp;
        if (weft_membership_matches(member, &route->attr.grh.dgid, route->attr.dlid) &&
            !(receiver == qp && qp->block_own_multicast)) {
            send_copy(qp, work, receiver->home, receiver->number);
        }
    }
}

void weft_datagram_arrive(struct weft_qp *qp, const struct weft_packet *packet)
{
    struct weft_work *work = packet->work;
    if (work->request.ud.qkey != qp->attr.qkey) {
        qp->adapter->qkey_violations[packet->to.port - 1]++;
        weft_wire_discard(packet, "remote_qkey is %#x, but %s has the Q_Key %#x",
                          work->request.ud.qkey, weft_label_qp(qp).text, qp->attr.qkey);
        return;
    }
    struct weft_reason reason;
    enum weft_outcome outcome =
        weft_deliver_send(qp, packet, (struct weft_piece){.count = 1, .length = work->length},
                          WEFT_GRH_BYTES, &reason);
    if (outcome == WEFT_PLACED) {
        const struct ibv_ah_attr *vector = &weft_work_route(work)->attr;
        struct weft_completion *completion = weft_deliver_finish(qp, packet);
        completion->polled.wc.byte_len += WEFT_GRH_BYTES;
        completion->polled.wc.wc_flags |= vector->is_global ? IBV_WC_GRH : 0;
        completion->polled.wc.sl = vector->sl;
        weft_completion_deliver(completion);
        if (!qp->object.client->ops->expects_loss) {
            weft_verdict_progress(qp->devices->engine);
        }
    } else if (outcome == WEFT_NO_RECEIVE) {
        WEFT_PROBE("device.datagram_without_receive");
        weft_wire_discard(packet, "%s had no receive posted", weft_label_qp(qp).text);
    } else if (outcome != WEFT_VANISHED) {
        weft_qp_fail(qp);
    }
}
