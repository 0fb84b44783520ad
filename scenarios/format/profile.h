/* `network.profile`: the timing of a real adapter, by name or as parameters. */
#ifndef WEFT_PROFILE_H
#define WEFT_PROFILE_H

#include "scenarios/format/scenario.h"
#include "sim/device/devices.h"

struct weft_profile {
    enum weft_link_layer link_layer;
    uint32_t mtu;
    uint64_t bandwidth_bits_per_s;
    uint64_t latency_ns;
    struct weft_device_timing timing;
};

/* Its field is a const struct weft_profile *. */
extern const struct weft_value_type weft_type_profile;
extern const struct weft_table weft_profile_table;

/* Each takes from the profile, if there is one, what the user's `map` leaves out. */
void weft_profile_set_links(struct weft_network *network, const struct weft_node *map);
void weft_profile_set_device(const struct weft_profile *profile, struct weft_device_config *device,
                             const struct weft_node *map);

#endif
