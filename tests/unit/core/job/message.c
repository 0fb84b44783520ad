#include "core/job/message.h"

#include <string.h>

#include "core/job/ticket.h"
#include "tests/unit/test.h"

static const struct weft_job_shape shape = {5, 2};

static bool decodes(struct weft_job_message message, size_t cut)
{
    uint8_t bytes[256];
    weft_job_message_encode(&message, bytes);
    if (message.tail.length > 0) {
        memcpy(bytes + WEFT_JOB_HEADER_BYTES, message.tail.data, message.tail.length);
    }
    struct weft_span span = {bytes, WEFT_JOB_HEADER_BYTES + message.tail.length - cut};
    return weft_job_message_decode(span, shape, &message);
}

WEFT_TEST(job_message, fields_round_trip)
{
    struct weft_job_message sent = {
        WEFT_JOB_ENDED, WEFT_GATE_SHUTDOWN, WEFT_RANK_LEFT, WEFT_NAME_OF_RANK(4), {-3, 64}};
    uint8_t bytes[WEFT_JOB_HEADER_BYTES];
    weft_job_message_encode(&sent, bytes);
    struct weft_job_message got;
    CHECK(weft_job_message_decode((struct weft_span){bytes, sizeof bytes}, shape, &got));
    CHECK(got.kind == sent.kind && got.gate == sent.gate && got.detail == sent.detail);
    CHECK(weft_name_equal(got.subject, sent.subject) && got.exit.code == -3 &&
          got.exit.signal == 64);
}

WEFT_TEST(job_message, fields_out_of_range_are_refused)
{
    const struct weft_job_message bad[] = {
        {.kind = WEFT_JOB_DISMISS + 1},
        {.kind = WEFT_JOB_ARRIVE, .gate = WEFT_JOB_GATES},
        {.kind = WEFT_JOB_RELEASE, .detail = WEFT_STATUS_COUNT},
        {.kind = WEFT_JOB_LOOKUP, .subject = WEFT_NAME_OF_RANK(5)},
        {.kind = WEFT_JOB_LOOKUP, .subject = WEFT_NAME_PROXY(3)},
        {.kind = WEFT_JOB_LOOKUP, .subject = {2, 0}},
        {.kind = WEFT_JOB_ENDED, .subject = WEFT_NAME_PROXY(0)},
        {.kind = WEFT_JOB_ENDED, .subject = WEFT_NAME_OF_RANK(0), .detail = 3},
        {.kind = WEFT_JOB_ABORT, .detail = WEFT_FAILURE_EXPECTATION + 1},
        {.kind = WEFT_JOB_LOST, .subject = WEFT_NAME_LAUNCHER},
        {.kind = WEFT_JOB_DIED, .subject = WEFT_NAME_LAUNCHER},
        {.kind = WEFT_JOB_SIGNAL, .exit.signal = 65},
    };
    for (size_t i = 0; i < WEFT_COUNT_OF(bad); i++) {
        CHECK(!decodes(bad[i], 0));
    }
}

/* A mask, and a byte each of the name's job and rank. */
enum { SHORT_CONTACT_BYTES = 6 };

static bool report_decodes(struct weft_node_report report, uint32_t rank, size_t cut)
{
    uint8_t tail[WEFT_NODE_REPORT_BYTES + WEFT_LISTED_CONTACT_BYTES];
    struct weft_contacts_writer list = {.start = tail + WEFT_NODE_REPORT_BYTES};
    weft_contacts_add(&list, WEFT_NAME_OF_RANK(rank), &(struct weft_address){{0}});
    report.contacts.length = list.length;
    weft_node_report_put(tail, &report);
    return decodes((struct weft_job_message){.kind = WEFT_JOB_REPORT,
                                             .tail = {tail, WEFT_NODE_REPORT_BYTES + list.length}},
                   cut);
}

WEFT_TEST(job_message, reports_are_checked_whole)
{
    size_t tail = WEFT_NODE_REPORT_BYTES + SHORT_CONTACT_BYTES;
    for (size_t cut = 0; cut <= tail + WEFT_JOB_HEADER_BYTES; cut++) {
        CHECK_EQUAL(report_decodes((struct weft_node_report){2, 1, 5}, 4, cut),
                    cut == 0 || cut == tail);
    }
    CHECK(!report_decodes((struct weft_node_report){3, 0, 0}, 4, 0));
    CHECK(!report_decodes((struct weft_node_report){2, 2, 0}, 4, 0));
    CHECK(!report_decodes((struct weft_node_report){2, 1, 6}, 4, 0));
    CHECK(!report_decodes((struct weft_node_report){2, 1, 0}, 5, 0));
}

WEFT_TEST(job_ticket, round_trips_and_refuses_damage)
{
    struct weft_ticket sent = {UINT64_MAX - 1,   WEFT_NAME_OF_RANK(4), shape,
                               WEFT_STREAMS_ALL, WEFT_NAME_PROXY(2),   {{1, 2}},
                               {{[23] = 9}}};
    struct weft_ticket_text text = weft_ticket_format(&sent);
    struct weft_ticket got;
    CHECK_OK(weft_ticket_parse(text.text, &got));
    CHECK_TEXT(weft_ticket_format(&got).text, text.text);
    CHECK(got.key == sent.key && got.launcher_address.bytes[23] == 9);
    for (size_t i = 0; i < 2 * strlen(text.text); i++) {
        struct weft_ticket_text damaged = text;
        damaged.text[i / 2] = i % 2 ? 'g' : '\0';
        CHECK_STATUS(weft_ticket_parse(damaged.text, &got), WEFT_ERR_MALFORMED);
    }
    sent.upstream = WEFT_NAME_PROXY(1);
    CHECK_STATUS(weft_ticket_parse(weft_ticket_format(&sent).text, &got), WEFT_ERR_MALFORMED);
    sent.shape.ranks_per_node = 0;
    CHECK_STATUS(weft_ticket_parse(weft_ticket_format(&sent).text, &got), WEFT_ERR_MALFORMED);
}
