/*
 * The cost of registry commands among 1,000 and 100,000 containers or subscriptions: processor
 * time for a whole round trip, client and server together, over a fake control plane.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/assert.h"
#include "core/base/random.h"
#include "core/registry/client.h"
#include "core/registry/server.h"
#include "tests/unit/support/fake_control.h"
#include "tests/unit/support/fake_system.h"

enum { FEW = 1000, MANY = 100000, OPERATIONS = 20000, REPEATS = 5 };

struct bench {
    struct fake_system fake;
    struct fake_network network;
    struct fake_control control;
    struct weft_registry_server *server;
    struct weft_registry *client;
    uint64_t notifications;
};

static void count_news(void *context, enum weft_status status,
                       const struct weft_notification_datum *datum)
{
    WEFT_ASSERT(status == WEFT_OK && datum->record_count == 1);
    ((struct bench *)context)->notifications++;
}

/* Every container shares its first token and its key, so only the second token sets it apart. */
static int32_t call(struct bench *bench, enum weft_registry_code code, uint64_t which)
{
    char token[32];
    snprintf(token, sizeof token, "rank %llu", (unsigned long long)which);
    struct weft_keyval keyval = {"n", WEFT_VALUE(weft_type_int64, int64_t, 0)};
    struct weft_value_record record = {
        WEFT_MODE_OVERWRITE, "s", (const char *[]){"job", token}, 2, &keyval, 1};
    struct weft_subscription subscription = {NULL,       0,    WEFT_NOTIFY_CHANGED, &record, 1,
                                             count_news, bench};
    struct weft_registry_command command = {.code = code,
                                            .record = record,
                                            .subscriptions = &subscription,
                                            .subscription_count = 1,
                                            .id = (int32_t)which};
    struct weft_registry_result result;
    enum weft_status status = weft_registry_call(bench->client, &command, &result);
    WEFT_ASSERT(status == WEFT_OK && result.record_count == (code == WEFT_REGISTRY_GET));
    weft_item_release(&weft_type_registry_result, &bench->fake.system, &result);
    return subscription.id;
}

static void get(struct bench *bench, uint64_t which)
{
    call(bench, WEFT_REGISTRY_GET, which);
}

static void delete_and_put(struct bench *bench, uint64_t which)
{
    call(bench, WEFT_REGISTRY_DELETE, which);
    call(bench, WEFT_REGISTRY_PUT, which);
}

static void increment(struct bench *bench, uint64_t which)
{
    uint64_t before = bench->notifications;
    call(bench, WEFT_REGISTRY_INCREMENT, which);
    WEFT_ASSERT(bench->notifications == before + 1);
}

static void subscribe_and_leave(struct bench *bench, uint64_t which)
{
    call(bench, WEFT_REGISTRY_UNSUBSCRIBE, (uint64_t)call(bench, WEFT_REGISTRY_SUBSCRIBE, which));
}

static const struct workload {
    const char *name;
    void (*operate)(struct bench *bench, uint64_t which);
    bool subscribed;
} workloads[] = {
    {"containers: get", get, false},
    {"containers: delete, put", delete_and_put, false},
    {"subscriptions: increment, notify", increment, true},
    {"subscriptions: subscribe, unsubscribe", subscribe_and_leave, true},
};

static double cost_ns(const struct workload *workload, uint64_t size)
{
    struct bench bench = {0};
    fake_system_init(&bench.fake);
    fake_network_init(&bench.network, &bench.fake.loop);
    fake_control_init(&bench.control, &bench.network, WEFT_NAME_LAUNCHER);
    bench.server = weft_registry_server_create(&bench.control.control, NULL);
    bench.client = weft_registry_create(&bench.control.control, WEFT_NAME_LAUNCHER, NULL);
    for (uint64_t which = 0; which < size; which++) {
        call(&bench, WEFT_REGISTRY_PUT, which);
        if (workload->subscribed) {
            call(&bench, WEFT_REGISTRY_SUBSCRIBE, which);
        }
    }
    struct weft_random random = {.seed = 1};
    clock_t best = 0;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        clock_t start = clock();
        for (int i = 0; i < OPERATIONS; i++) {
            workload->operate(&bench, weft_random_below(&random, size));
        }
        clock_t took = clock() - start;
        best = repeat == 0 ? took : WEFT_MIN(best, took);
    }
    weft_registry_mute(bench.client, &bench);
    weft_registry_destroy(bench.client);
    weft_registry_server_destroy(bench.server);
    return 1e9 * (double)best / CLOCKS_PER_SEC / OPERATIONS;
}

int main(void)
{
    printf("%-40s %12s %12s %6s\n", "registry", "1,000", "100,000", "ratio");
    for (size_t i = 0; i < WEFT_COUNT_OF(workloads); i++) {
        double few_ns = cost_ns(&workloads[i], FEW);
        double many_ns = cost_ns(&workloads[i], MANY);
        printf("%-40s %9.0f ns %9.0f ns %6.2f\n", workloads[i].name, few_ns, many_ns,
               many_ns / few_ns);
    }
    return EXIT_SUCCESS;
}
