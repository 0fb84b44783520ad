#include "core/job/message.h"

#include "core/job/tree.h"

enum { MAX_SIGNAL = 64 };

uint8_t *weft_node_report_put(uint8_t *at, const struct weft_node_report *report)
{
    at = weft_put(at, report->node, 4);
    at = weft_put(at, report->arrived, 4);
    at = weft_put(at, report->deserter, 4);
    return weft_put(at, report->contacts.length, 4);
}

bool weft_node_report_get(struct weft_reader *reader, struct weft_node_report *report)
{
    if (reader->left == 0) {
        return false;
    }
    report->node = (uint32_t)weft_get(reader, 4);
    report->arrived = (uint32_t)weft_get(reader, 4);
    report->deserter = (uint32_t)weft_get(reader, 4);
    report->contacts.length = weft_get(reader, 4);
    report->contacts.data = weft_take(reader, report->contacts.length);
    return !reader->overrun;
}

void weft_job_message_encode(const struct weft_job_message *message,
                             uint8_t header[WEFT_JOB_HEADER_BYTES])
{
    uint8_t *at = weft_put(header, message->kind, 1);
    at = weft_put(at, message->gate, 1);
    at = weft_put(at, message->detail, 1);
    at = weft_put(at, (uint64_t)message->exit.signal, 1);
    at = weft_put(at, (uint32_t)message->exit.code, 4);
    weft_put(at, (uint64_t)weft_name_key(message->subject), 8);
}

static bool contacts_valid(struct weft_span contacts, struct weft_job_shape shape)
{
    struct weft_contacts_reader list = {.bytes = weft_reader_of(contacts)};
    struct weft_name name;
    struct weft_address address;
    while (weft_contacts_next(&list, &name, &address)) {
        if (!weft_job_has(shape, name)) {
            return false;
        }
    }
    return !list.bytes.overrun;
}

static bool reports_valid(struct weft_span reports, struct weft_job_shape shape)
{
    struct weft_reader reader = weft_reader_of(reports);
    struct weft_node_report report;
    while (weft_node_report_get(&reader, &report)) {
        if (report.node >= weft_job_nodes(shape) ||
            report.arrived > weft_job_ranks_on(shape, report.node) ||
            report.deserter > shape.ranks || !contacts_valid(report.contacts, shape)) {
            return false;
        }
    }
    return !reader.overrun;
}

static bool body_valid(const struct weft_job_message *message, struct weft_job_shape shape)
{
    switch (message->kind) {
    case WEFT_JOB_CONTACTS:
    case WEFT_JOB_ARRIVE:
    case WEFT_JOB_RELEASE:
        return message->detail < WEFT_STATUS_COUNT && contacts_valid(message->tail, shape);
    case WEFT_JOB_REPORT:
        return reports_valid(message->tail, shape);
    case WEFT_JOB_ENDED:
        return weft_name_is_rank(message->subject) && message->detail <= WEFT_RANK_LEFT;
    case WEFT_JOB_ABORT:
        return message->detail <= WEFT_FAILURE_EXPECTATION;
    case WEFT_JOB_LOST:
        return weft_name_is_proxy(message->subject);
    case WEFT_JOB_DIED:
        return !weft_name_equal(message->subject, WEFT_NAME_LAUNCHER);
    case WEFT_JOB_HELLO:
    case WEFT_JOB_LOOKUP:
    case WEFT_JOB_SIGNAL:
    case WEFT_JOB_KILL:
    case WEFT_JOB_DISMISS:
        return true;
    }
    return false;
}

bool weft_job_message_decode(struct weft_span bytes, struct weft_job_shape shape,
                             struct weft_job_message *message)
{
    struct weft_reader reader = weft_reader_of(bytes);
    message->kind = (enum weft_job_message_kind)weft_get(&reader, 1);
    message->gate = (enum weft_job_gate)weft_get(&reader, 1);
    message->detail = (uint8_t)weft_get(&reader, 1);
    message->exit.signal = (int)weft_get(&reader, 1);
    message->exit.code = (int32_t)weft_get(&reader, 4);
    message->subject = weft_name_from_key((int64_t)weft_get(&reader, 8));
    message->tail = (struct weft_span){reader.at, reader.left};
    return !reader.overrun && message->gate < WEFT_JOB_GATES &&
           message->exit.signal <= MAX_SIGNAL && weft_job_has(shape, message->subject) &&
           body_valid(message, shape);
}
