/*
 * Names and rates. Programs print and parse these, so they are spelled as libibverbs spells them.
 */
#include "sim/verbs/library.h"

#define LOOK_UP(table, index)                                                                      \
    ((size_t)(index) < WEFT_COUNT_OF(table) && (table)[index] ? (table)[index] : "unknown")

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    static const char *const names[] = {"success",
                                        "local length error",
                                        "local QP operation error",
                                        "local EE context operation error",
                                        "local protection error",
                                        "Work Request Flushed Error",
                                        "memory management operation error",
                                        "bad response error",
                                        "local access error",
                                        "remote invalid request error",
                                        "remote access error",
                                        "remote operation error",
                                        "transport retry counter exceeded",
                                        "RNR retry counter exceeded",
                                        "local RDD violation error",
                                        "remote invalid RD request",
                                        "aborted error",
                                        "invalid EE context number",
                                        "invalid EE context state",
                                        "fatal error",
                                        "response timeout error",
                                        "general error",
                                        "TM error",
                                        "TM software rendezvous"};
    return LOOK_UP(names, status);
}

const char *ibv_event_type_str(enum ibv_event_type event)
{
    static const char *const names[] = {"CQ error",
                                        "local work queue catastrophic error",
                                        "invalid request local work queue error",
                                        "local access violation work queue error",
                                        "communication established",
                                        "send queue drained",
                                        "path migrated",
                                        "path migration request error",
                                        "local catastrophic error",
                                        "port active",
                                        "port error",
                                        "LID change",
                                        "P_Key change",
                                        "SM change",
                                        "SRQ catastrophic error",
                                        "SRQ limit reached",
                                        "last WQE reached",
                                        "client reregistration",
                                        "GID table change",
                                        "WQ fatal"};
    return LOOK_UP(names, event);
}

const char *ibv_node_type_str(enum ibv_node_type node_type)
{
    static const char *const names[] = {NULL,
                                        "InfiniBand channel adapter",
                                        "InfiniBand switch",
                                        "InfiniBand router",
                                        "iWARP NIC",
                                        "usNIC",
                                        "usNIC UDP",
                                        "unspecified"};
    return LOOK_UP(names, node_type);
}

const char *ibv_port_state_str(enum ibv_port_state port_state)
{
    static const char *const names[] = {"no state change (NOP)", "down", "init", "armed", "active",
                                        "active defer"};
    return LOOK_UP(names, port_state);
}

/* By enum ibv_rate: the signalling rate, and its multiple of 2.5 Gb/s if it has one. */
static const struct {
    int mbps;
    int multiple;
} rates[] = {
    {-1, -1},     {-1, -1},      {2500, 1},     {10000, 4},    {30000, 12},
    {5000, 2},    {20000, 8},    {40000, 16},   {60000, 24},   {80000, 32},
    {120000, 48}, {14062, -1},   {56250, -1},   {112500, -1},  {168750, -1},
    {25781, -1},  {103125, -1},  {206250, -1},  {309375, -1},  {28125, 11},
    {53125, 20},  {425000, 160}, {637500, 240}, {850000, 320}, {1275000, 480},
};

int ibv_rate_to_mult(enum ibv_rate rate)
{
    return (size_t)rate < WEFT_COUNT_OF(rates) ? rates[rate].multiple : -1;
}

int ibv_rate_to_mbps(enum ibv_rate rate)
{
    return (size_t)rate < WEFT_COUNT_OF(rates) ? rates[rate].mbps : -1;
}

static enum ibv_rate find_rate(int (*measure)(enum ibv_rate), int value)
{
    for (enum ibv_rate rate = 0; (size_t)rate < WEFT_COUNT_OF(rates); rate++) {
        if (measure(rate) == value) {
            return rate;
        }
    }
    return IBV_RATE_MAX;
}

enum ibv_rate mult_to_ibv_rate(int mult)
{
    return find_rate(ibv_rate_to_mult, mult);
}

enum ibv_rate mbps_to_ibv_rate(int mbps)
{
    return find_rate(ibv_rate_to_mbps, mbps);
}
