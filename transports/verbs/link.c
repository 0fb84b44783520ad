#include "transports/verbs/link.h"

#include <errno.h>
#include <string.h>

/* An address is a GID, a LID, a queue pair number and two zeros. */
enum { GID_BYTES = 16, LID_AT = 16, QP_AT = 18 };

/* Where a header holds its source: IBA 1.4, 8.3 and annex A17.4.5.2. */
enum { GRH_SOURCE_AT = 8, IPV4_SOURCE_AT = 32, IPV4_BYTES = 4 };

enum { HOP_LIMIT = 64, GID_INDEXES = 256 };

static const uint8_t ipv4_prefix[GID_BYTES - IPV4_BYTES] = {[10] = 0xff, [11] = 0xff};

/* How far the search for a port came, which decides what to tell the user. */
enum shortfall { NO_DEVICE, NOT_OPENED, NO_PORT, NO_GID };

struct search {
    const struct weft_verbs_options *options;
    struct weft_verbs_link best; /* Its context is NULL until a port fits. */
    enum shortfall shortfall;
    int open_error;
};

enum weft_status weft_verbs_status(int error)
{
    return error == ENOMEM ? WEFT_ERR_MEMORY : WEFT_ERR_TRANSPORT;
}

/* 0 if the entry is unusable. RoCEv2 is routable, and a link-local address is seldom meant. */
static int adopt_roce_gid(struct weft_verbs_link *port, uint32_t index)
{
    struct ibv_gid_entry entry;
    if (ibv_query_gid_ex(port->context, port->number, index, &entry, 0) != 0) {
        return 0;
    }
    bool version_2 = entry.gid_type == IBV_GID_TYPE_ROCE_V2;
    port->gid = entry.gid;
    port->gid_index = (uint8_t)index;
    port->ipv4 = version_2 && memcmp(entry.gid.raw, ipv4_prefix, sizeof ipv4_prefix) == 0;
    const uint8_t *address = entry.gid.raw + sizeof ipv4_prefix;
    bool link_local =
        port->ipv4 ? address[0] == 169 && address[1] == 254 : entry.gid.raw[0] == 0xfe;
    return 1 + !link_local + 2 * version_2 + 4 * port->ipv4;
}

static bool choose_roce_gid(struct weft_verbs_link *port, uint32_t table_length)
{
    struct weft_verbs_link candidate = *port;
    int best_merit = 0;
    for (uint32_t index = 0; index < table_length; index++) {
        int merit = adopt_roce_gid(&candidate, index);
        if (merit > best_merit) {
            best_merit = merit;
            *port = candidate;
        }
    }
    return best_merit > 0;
}

static bool choose_gid(struct weft_verbs_link *port, const struct ibv_port_attr *attributes,
                       const struct weft_verbs_options *options)
{
    uint32_t table_length = WEFT_MIN((uint32_t)attributes->gid_tbl_len, GID_INDEXES);
    uint32_t index = options->gid_chosen ? options->gid_index : 0;
    port->global =
        port->ethernet || options->gid_chosen || attributes->flags & IBV_QPF_GRH_REQUIRED;
    if (!port->global) {
        return true;
    }
    if (index >= table_length) {
        return false;
    }
    if (port->ethernet) {
        return options->gid_chosen ? adopt_roce_gid(port, index) > 0
                                   : choose_roce_gid(port, table_length);
    }
    port->gid_index = (uint8_t)index;
    return ibv_query_gid(port->context, port->number, (int)index, &port->gid) == 0 &&
           port->gid.global.interface_id != 0;
}

static bool port_fits(struct search *search, struct weft_verbs_link *port)
{
    struct ibv_port_attr attributes;
    if (ibv_query_port(port->context, port->number, &attributes) != 0 ||
        attributes.state != IBV_PORT_ACTIVE) {
        return false;
    }
    search->shortfall = NO_GID;
    port->ethernet = attributes.link_layer == IBV_LINK_LAYER_ETHERNET;
    port->lid = port->ethernet ? 0 : attributes.lid;
    port->mtu = attributes.active_mtu;
    port->max_message_bytes = attributes.max_msg_sz;
    return choose_gid(port, &attributes, search->options);
}

static bool find_port(struct search *search, struct ibv_context *context,
                      struct weft_verbs_link *port)
{
    struct ibv_device_attr device;
    if (ibv_query_device(context, &device) != 0) {
        return false;
    }
    for (uint32_t number = 1; number <= device.phys_port_cnt; number++) {
        *port = (struct weft_verbs_link){
            .context = context,
            .number = (uint8_t)number,
            .max_qp_wr = (uint32_t)device.max_qp_wr,
            .max_srq_wr = (uint32_t)device.max_srq_wr,
            .max_sge = (uint32_t)device.max_sge,
            .max_srq_sge = (uint32_t)device.max_srq_sge,
            .max_cqe = (uint32_t)device.max_cqe,
        };
        bool wanted = search->options->port == 0 || search->options->port == number;
        if (wanted && port_fits(search, port)) {
            return true;
        }
    }
    return false;
}

static void consider_device(struct search *search, struct ibv_device *device)
{
    const char *wanted = search->options->device;
    /* iWARP has no datagram service. */
    if ((wanted && strcmp(wanted, ibv_get_device_name(device)) != 0) ||
        device->transport_type != IBV_TRANSPORT_IB) {
        return;
    }
    struct ibv_context *context = ibv_open_device(device);
    if (!context) {
        search->open_error = errno;
        search->shortfall = WEFT_MAX(search->shortfall, NOT_OPENED);
        return;
    }
    search->shortfall = WEFT_MAX(search->shortfall, NO_PORT);
    struct weft_verbs_link port;
    struct ibv_context *spare = context;
    if (find_port(search, context, &port) && (!search->best.context || !port.ethernet)) {
        spare = search->best.context;
        search->best = port;
    }
    if (spare) {
        ibv_close_device(spare);
    }
}

static void explain(const struct search *search, struct ibv_device **devices, int count,
                    struct weft_text *why)
{
    const struct weft_verbs_options *options = search->options;
    const char *device = options->device ? options->device : "any RDMA device";
    switch (search->shortfall) {
    case NO_DEVICE:
        weft_text_printf(why, "no InfiniBand or RoCE device");
        if (options->device) {
            weft_text_printf(why, " is named '%s'", device);
        }
        break;
    case NOT_OPENED:
        weft_text_printf(why, "cannot open %s: %s", device, strerror(search->open_error));
        break;
    case NO_PORT:
        if (options->port) {
            weft_text_printf(why, "port %u is not active on %s", options->port, device);
        } else {
            weft_text_printf(why, "no port is active on %s", device);
        }
        break;
    case NO_GID:
        if (options->gid_chosen) {
            weft_text_printf(why, "there is no GID at index %u on %s", options->gid_index, device);
        } else {
            weft_text_printf(why, "there is no GID on %s; give its interface an address", device);
        }
        break;
    }
    for (int i = 0; i < count; i++) {
        weft_text_printf(why, "%s%s%s", i == 0 ? " (found " : ", ", ibv_get_device_name(devices[i]),
                         i == count - 1 ? ")" : "");
    }
}

enum weft_status weft_verbs_link_open(struct weft_verbs_link *port,
                                      const struct weft_verbs_options *options,
                                      struct weft_text *why)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    if (!devices) {
        count = 0;
    }
    struct search search = {.options = options};
    for (int i = 0; i < count && (!search.best.context || search.best.ethernet); i++) {
        consider_device(&search, devices[i]);
    }
    if (!search.best.context && why) {
        explain(&search, devices, count, why);
    }
    if (devices) {
        ibv_free_device_list(devices);
    }
    *port = search.best;
    return port->context ? WEFT_OK : WEFT_ERR_NO_DEVICE;
}

static struct weft_address address_of(uint16_t lid, uint32_t qp_number)
{
    struct weft_address address = {{0}};
    weft_put(address.bytes + LID_AT, lid, 2);
    weft_put(address.bytes + QP_AT, qp_number, 4);
    return address;
}

struct weft_address weft_verbs_link_address(const struct weft_verbs_link *port, uint32_t qp_number)
{
    struct weft_address address = address_of(port->lid, qp_number);
    memcpy(address.bytes, port->gid.raw, GID_BYTES);
    return address;
}

struct weft_address weft_verbs_link_sender(const struct weft_verbs_link *port,
                                           const struct ibv_wc *completion, const uint8_t *grh)
{
    struct weft_address address =
        address_of(port->ethernet ? 0 : completion->slid, completion->src_qp);
    if (port->ipv4) {
        memcpy(address.bytes, ipv4_prefix, sizeof ipv4_prefix);
        memcpy(address.bytes + sizeof ipv4_prefix, grh + IPV4_SOURCE_AT, IPV4_BYTES);
    } else if (port->global && completion->wc_flags & IBV_WC_GRH) {
        memcpy(address.bytes, grh + GRH_SOURCE_AT, GID_BYTES);
    }
    return address;
}

static uint32_t address_field(const struct weft_address *address, size_t at, unsigned width)
{
    struct weft_reader reader = weft_reader_of((struct weft_span){address->bytes + at, width});
    return (uint32_t)weft_get(&reader, width);
}

struct ibv_ah_attr weft_verbs_link_path(const struct weft_verbs_link *port,
                                        const struct weft_address *to, uint8_t service_level)
{
    struct ibv_ah_attr path = {
        .dlid = (uint16_t)address_field(to, LID_AT, 2),
        .sl = service_level,
        .is_global = port->global,
        .port_num = port->number,
    };
    if (port->global) {
        path.grh.sgid_index = port->gid_index;
        path.grh.hop_limit = HOP_LIMIT;
        memcpy(path.grh.dgid.raw, to->bytes, GID_BYTES);
    }
    return path;
}

uint32_t weft_verbs_address_qp(const struct weft_address *address)
{
    return address_field(address, QP_AT, 4);
}
