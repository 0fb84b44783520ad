#include "sim/device/explain.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <uthash.h>

#include "sim/engine/site.h"

/* Programs often use an address as a wr_id. None is as low as this. */
enum { SHOWN_WR_IDS = 1 << 22 };

struct weft_site_text {
    const struct weft_site *site;
    char *text;
    UT_hash_handle hh;
};

#define FORMAT_INTO(reason, format)                                                                \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf((reason)->text, sizeof(reason)->text, format, arguments);                        \
        va_end(arguments);                                                                         \
    } while (0)

bool weft_because(struct weft_reason *reason, const char *format, ...)
{
    FORMAT_INTO(reason, format);
    return false;
}

const char *weft_explain_site(struct weft_devices *devices, const struct weft_site *site)
{
    struct weft_site_text *known;
    HASH_FIND_PTR(devices->site_texts, &site, known);
    if (!known) {
        known = WEFT_NEW(struct weft_site_text);
        known->site = site;
        known->text = weft_site_describe(site);
        HASH_ADD_PTR(devices->site_texts, site, known);
    }
    return known->text;
}

void weft_explain_release(struct weft_devices *devices)
{
    struct weft_site_text *known = devices->site_texts;
    HASH_CLEAR(hh, devices->site_texts);
    while (known) {
        struct weft_site_text *next = known->hh.next;
        free(known->text);
        free(known);
        known = next;
    }
}

void weft_explain(const struct weft_client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    weft_verdict_note(client->devices->engine, "%s on n%u: %s", client->actor->name,
                      client->actor->node, text);
    free(text);
}

int weft_refuse(const struct weft_request *request, int error, const char *format, ...)
{
    if (!request->caller) {
        return error;
    }
    struct weft_reason why;
    FORMAT_INTO(&why, format);
    const struct weft_site *site = request->caller->site;
    const char *name = strerrorname_np(error);
    weft_explain(request->client, "%s failed with %s: %s",
                 site ? weft_explain_site(request->client->devices, site)
                      : weft_call_names[request->call->op],
                 name ? name : "an error", why.text);
    weft_record(request->caller, WEFT_EVENT(weft_event_refuse, request->call->op, error));
    return error;
}

struct weft_label weft_label_constant(const char *prefix, const char *word)
{
    struct weft_label label;
    snprintf(label.text, sizeof label.text, "%s%s", prefix, word);
    for (char *letter = label.text; *letter; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    return label;
}

struct weft_label weft_label_qp(const struct weft_qp *qp)
{
    static const char *const types[] = {
        [IBV_QPT_RC] = "RC", [IBV_QPT_UC] = "UC", [IBV_QPT_UD] = "UD"};
    struct weft_label label;
    snprintf(label.text, sizeof label.text, "%s queue pair %#x on n%u", types[qp->type], qp->number,
             qp->adapter->node);
    return label;
}

static struct weft_label label_request(const char *what, uint32_t length, uint64_t wr_id)
{
    struct weft_label label;
    if (wr_id < SHOWN_WR_IDS) {
        snprintf(label.text, sizeof label.text, "%.32s of %u bytes (wr_id %" PRIu64 ")", what,
                 length, wr_id);
    } else {
        snprintf(label.text, sizeof label.text, "%.32s of %u bytes", what, length);
    }
    return label;
}

struct weft_label weft_label_work(const struct weft_work *work)
{
    struct weft_label opcode =
        weft_label_constant("IBV_WR_", weft_wr_opcode_names[work->request.opcode]);
    return label_request(opcode.text, work->length, work->request.wr_id);
}

static void explain_failure(const struct weft_qp *qp, const char *what,
                            const struct weft_site *site, enum ibv_wc_status status,
                            const char *why)
{
    weft_explain(qp->object.client, "%s on queue pair %#x%s%s%s failed with %s: %s", what,
                 qp->number, site ? ", posted by " : "",
                 site ? weft_explain_site(qp->devices, site) : "", site ? "," : "",
                 weft_label_constant("IBV_WC_", weft_wc_status_names[status]).text, why);
}

void weft_explain_work(const struct weft_work *work, enum ibv_wc_status status, const char *format,
                       ...)
{
    struct weft_reason why;
    FORMAT_INTO(&why, format);
    explain_failure(work->qp, weft_label_work(work).text, work->site, status, why.text);
}

void weft_explain_receive(const struct weft_qp *qp, const struct weft_receive *receive,
                          enum ibv_wc_status status, const char *why)
{
    explain_failure(qp, label_request("a receive", receive->length, receive->wr_id).text,
                    receive->site, status, why);
}

const char *weft_kind_name(enum weft_kind kind)
{
    static const char *const names[WEFT_KINDS] = {
        [WEFT_KIND_CM_ID] = "rdma_cm_id",
        [WEFT_KIND_CM_CHANNEL] = "event channel",
        [WEFT_KIND_QP] = "queue pair",
        [WEFT_KIND_AH] = "address handle",
        [WEFT_KIND_MW] = "memory window",
        [WEFT_KIND_MR] = "memory region",
        [WEFT_KIND_SRQ] = "shared receive queue",
        [WEFT_KIND_CQ] = "completion queue",
        [WEFT_KIND_CHANNEL] = "completion channel",
        [WEFT_KIND_PD] = "protection domain",
        [WEFT_KIND_CONTEXT] = "device context",
    };
    return names[kind];
}
