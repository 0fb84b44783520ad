/*
 * A server and its clients on a fake network, with records written as text.
 *
 * "s: a b: k=1 n=x m" is segment s, tokens a and b, and keys k (an int8), n (a string) and m.
 */
#ifndef WEFT_TEST_REGISTRY_RIG_H
#define WEFT_TEST_REGISTRY_RIG_H

#include "core/registry/gate.h"
#include "core/registry/server.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_system.h"
#include "tests/unit/test.h"

enum { RIG_CLIENTS = 3, RIG_TEXT = 16384 };

struct rig_client {
    struct fake_control control;
    struct weft_registry *registry;
    char log[RIG_TEXT]; /* What its callbacks have been told. */
};

extern struct rig {
    struct fake_system fake;
    struct fake_network network;
    struct fake_control control;
    struct weft_registry_server *server;
    struct rig_client clients[RIG_CLIENTS];
    char result[RIG_TEXT]; /* Of the latest call. */
} rig;

void rig_start(void);
/* Checks that nothing is left. */
void rig_finish(void);

/* It lasts until many more have been made. */
struct weft_value_record *rig_record(unsigned mode, const char *text);

WEFT_PRINTF(2, 3) void rig_append(char *text, const char *format, ...);
void rig_append_records(char *text, const struct weft_value_record *records, size_t count);

enum weft_status rig_call(unsigned client, struct weft_registry_command command);

/* Client 0 sends a command that takes a record. */
enum weft_status rig_do(enum weft_registry_code code, unsigned mode, const char *record);
const char *rig_get(unsigned mode, const char *address);
#define PUT(record) CHECK_OK(rig_do(WEFT_REGISTRY_PUT, 0, record))
#define SET(record) CHECK_OK(rig_do(WEFT_REGISTRY_PUT, WEFT_MODE_OVERWRITE, record))

/* These log to their client. `record` may be NULL. */
struct weft_subscription rig_subscription(unsigned client, const char *name, unsigned action,
                                          const char *record);
struct weft_trigger rig_trigger(unsigned client, const char *name, unsigned action,
                                const char *record);
weft_gate_done rig_log_gate;
weft_registry_done rig_log_done;

enum weft_status rig_subscribe(unsigned client, struct weft_subscription subscription);
enum weft_status rig_register(unsigned client, struct weft_trigger trigger,
                              struct weft_subscription *attached, size_t count);

/* Delivers what is on its way, and returns what the client has been told since it was last asked.
 */
const char *rig_heard(unsigned client);

#endif
