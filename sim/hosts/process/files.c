/*
 * Stand-ins for the system files that describe a machine. A node's are written, when first asked
 * for, into a private folder, and the process opens them there.
 */
#include <arpa/inet.h>
#include <endian.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "sim/device/address.h"
#include "sim/device/async.h"
#include "sim/engine/hash.h"
#include "sim/hosts/guest/interfaces.h"
#include "sim/hosts/locks.h"
#include "sim/hosts/process/parts.h"

struct node_files {
    struct weft_processes *host;
    uint32_t node;
    const char *path; /* The entry's. */
};

/* An entry that has been written for a node. */
struct weft_system_files {
    uint64_t key;
    UT_hash_handle hh;
};

static char *place_of(const struct node_files *files, size_t entry)
{
    return weft_string_format("%s/n%u-%zu", files->host->scratch, files->node, entry);
}

static FILE *create(const char *path)
{
    char *folder = weft_string_format("%s", path);
    FILE *file = fopen(path, "we");
    for (char *slash = folder; !file && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(folder, S_IRWXU);
        *slash = '/';
    }
    free(folder);
    return file ? file : fopen(path, "we");
}

/* `name` is relative to the entry, or NULL if the entry is itself the file. */
WEFT_PRINTF(3, 4)
static void put(const struct node_files *files, const char *name, const char *format, ...)
{
    char *path = name ? weft_string_format("%s/%s", files->path, name) : NULL;
    FILE *file = create(path ? path : files->path);
    if (file) {
        va_list arguments;
        va_start(arguments, format);
        (void)vfprintf(file, format, arguments);
        va_end(arguments);
    }
    if (!file || fclose(file) != 0) {
        weft_verdict_refuse(files->host->engine, "cannot write %s: %s", path ? path : files->path,
                            strerror(errno));
    }
    free(path);
}

/* The same files, in a folder below. Free its `path`. */
WEFT_PRINTF(2, 3)
static struct node_files below(const struct node_files *files, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *name = weft_string_vformat(format, arguments);
    va_end(arguments);
    struct node_files inner = {files->host, files->node,
                               weft_string_format("%s/%s", files->path, name)};
    free(name);
    return inner;
}

static void write_hosts(const struct node_files *files)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = weft_need(open_memstream(&text, &length));
    for (uint32_t node = 0; node < files->host->world->nodes; node++) {
        (void)fprintf(out, "%s n%u\n", inet_ntoa((struct in_addr){htonl(weft_node_ipv4(node))}),
                      node);
    }
    (void)fclose(out);
    put(files, NULL, "127.0.0.1 localhost\n%s", text);
    free(text);
}

static void write_host_name(const struct node_files *files)
{
    put(files, NULL, "n%u\n", files->node);
}

static void write_boot_id(const struct node_files *files)
{
    put(files, NULL, "%08x-0000-4000-8000-%012x\n", files->node + 1, files->node + 1);
}

static void write_uuid(const struct node_files *files)
{
    uint64_t number = weft_mix(files->node, files->host->uuids_drawn++);
    put(files, NULL, "%08x-0000-4000-8000-%012x\n", (uint32_t)(number >> 32), (uint32_t)number);
}

static void write_uptime(const struct node_files *files)
{
    put(files, NULL, "%.2f 0.00\n", WEFT_BOOTED_S + (double)files->host->engine->now_ns / 1e9);
}

static void write_processors(const struct node_files *files)
{
#define PROCESSOR                                                                                  \
    "processor\t: %d\nmodel name\t: weft virtual processor @ 1.00GHz\ncpu MHz\t\t: 1000.000\n"     \
    "flags\t\t: tsc constant_tsc nonstop_tsc rdtscp sse2\n\n"
    static_assert(WEFT_HOSTED_CPUS == 4, "one entry for each");
    put(files, NULL, PROCESSOR PROCESSOR PROCESSOR PROCESSOR, 0, 1, 2, 3);
#undef PROCESSOR
}

static void write_processor_range(const struct node_files *files)
{
    put(files, NULL, "0-%d\n", WEFT_HOSTED_CPUS - 1);
}

static const struct weft_device_config *config_of(const struct node_files *files)
{
    return weft_devices_config(files->host->world->devices);
}

/* Groups of four digits between colons. */
static void put_groups(const struct node_files *files, const char *name, const void *bytes,
                       size_t length)
{
    char text[sizeof(union ibv_gid) / 2 * 5 + 1];
    const uint8_t *byte = bytes;
    for (size_t i = 0; i < length / 2; i++) {
        (void)snprintf(text + 5 * i, 6, "%02x%02x:", byte[2 * i], byte[2 * i + 1]);
    }
    put(files, name, "%.*s\n", (int)(length / 2 * 5 - 1), text);
}

static void write_gid(const struct node_files *port, struct weft_endpoint at, uint32_t index)
{
    const struct weft_devices *devices = port->host->world->devices;
    bool used = index < weft_address_gid_count(devices);
    struct ibv_gid_entry entry =
        used ? weft_address_gid(devices, at, index) : (struct ibv_gid_entry){0};
    char name[32];
    (void)snprintf(name, sizeof name, "gids/%u", index);
    put_groups(port, name, &entry.gid, sizeof entry.gid);
    if (used) {
        (void)snprintf(name, sizeof name, "gid_attrs/types/%u", index);
        put(port, name, entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? "RoCE v2\n" : "IB/RoCE v1\n");
    }
    if (used && entry.gid_type != IBV_GID_TYPE_IB) {
        (void)snprintf(name, sizeof name, "gid_attrs/ndevs/%u", index);
        put(port, name, "weft0\n");
    }
}

static void write_port(const struct node_files *adapter, struct weft_endpoint at)
{
    struct weft_world *world = adapter->host->world;
    struct node_files port = below(adapter, "ports/%u", at.port);
    put(&port, "link_layer",
        config_of(adapter)->link_layer == WEFT_LINK_ROCE ? "Ethernet\n" : "InfiniBand\n");
    put(&port, "lid", "0x%x\n", weft_address_lid(world->devices, at));
    put(&port, "sm_lid", config_of(adapter)->link_layer == WEFT_LINK_ROCE ? "0x0\n" : "0x1\n");
    put(&port, "sm_sl", "0\n");
    put(&port, "cap_mask", "0x%08x\n", IBV_PORT_CM_SUP);
    put(&port, "lid_mask_count", "0\n");
    put(&port, "rate", "%g Gb/sec (4X)\n",
        (double)weft_fabric_node_bytes_per_s(world->fabric, at.node) * 8e-9);
    put(&port, "pkeys/0", "0x%x\n", WEFT_DEFAULT_PKEY);
    for (uint32_t index = 0; index < WEFT_GID_TABLE_LENGTH; index++) {
        write_gid(&port, at, index);
    }
    free((char *)port.path);
}

static void write_port_states(const struct node_files *files)
{
    const struct weft_device_config *config = config_of(files);
    const char *down = config->link_layer == WEFT_LINK_ROCE ? "3: Disabled" : "2: Polling";
    for (uint32_t i = 0; i < config->adapters * config->ports; i++) {
        struct weft_endpoint at = {files->node, (uint8_t)(i / config->ports),
                                   (uint8_t)(1 + i % config->ports)};
        const struct weft_adapter *adapter = weft_adapter_find(files->host->world->devices, at);
        bool active = !adapter || weft_port_active(adapter, at.port);
        struct node_files port = below(files, "weft%u/ports/%u", at.adapter, at.port);
        put(&port, "state", active ? "4: ACTIVE\n" : "1: DOWN\n");
        put(&port, "phys_state", "%s\n", active ? "5: LinkUp" : down);
        free((char *)port.path);
    }
}

static void write_adapters(const struct node_files *files)
{
    for (uint32_t index = 0; index < config_of(files)->adapters; index++) {
        struct node_files adapter = below(files, "weft%u", index);
        struct weft_endpoint at = {files->node, (uint8_t)index, 0};
        uint64_t guid = weft_address_guid(at);
        put(&adapter, "node_type", "1: CA\n");
        put(&adapter, "node_desc", "n%u weft%u\n", files->node, index);
        put(&adapter, "fw_ver", "%s\n", WEFT_VERSION);
        put(&adapter, "hca_type", "weft\n");
        put(&adapter, "hw_rev", "0\n");
        put(&adapter, "board_id", "weft\n");
        put_groups(&adapter, "node_guid", &guid, sizeof guid);
        put_groups(&adapter, "sys_image_guid", &guid, sizeof guid);
        put(&adapter, "device/numa_node", "-1\n");
        put(&adapter, "device/net/weft0/dev_port", "0\n");
        for (uint32_t port = 1; port <= config_of(files)->ports; port++) {
            at.port = (uint8_t)port;
            write_port(&adapter, at);
        }
        free((char *)adapter.path);
    }
    write_port_states(files);
}

static void refresh_port_states(const struct node_files *files)
{
    if (files->host->world->devices->impaired) {
        write_port_states(files);
    }
}

static void write_verbs_class(const struct node_files *files)
{
    put(files, "abi_version", "6\n");
    for (uint32_t index = 0; index < config_of(files)->adapters; index++) {
        struct node_files verbs = below(files, "uverbs%u", index);
        put(&verbs, "ibdev", "weft%u\n", index);
        put(&verbs, "abi_version", "1\n");
        put(&verbs, "dev", "231:%u\n", 192 + index);
        free((char *)verbs.path);
    }
}

static void put_link(const struct node_files *files, const char *name, const char *target)
{
    char *path = weft_string_format("%s/%s", files->path, name);
    mkdir(files->path, S_IRWXU);
    if (symlink(target, path) < 0) {
        weft_verdict_refuse(files->host->engine, "cannot make %s: %s", path, strerror(errno));
    }
    free(path);
}

/* Libraries look for character devices here before they believe in an adapter. */
static void write_device_files(const struct node_files *files)
{
    put_link(files, "rdma_cm", "/dev/null");
    for (uint32_t index = 0; index < config_of(files)->adapters; index++) {
        char name[32];
        (void)snprintf(name, sizeof name, "uverbs%u", index);
        put_link(files, name, "/dev/null");
    }
}

/* As in sysfs, the entries are links; readers skip whatever is not. */
static void write_interfaces(const struct node_files *files)
{
    for (int index = 1; index <= WEFT_INTERFACES; index++) {
        struct weft_interface interface = weft_interface_at(files->node, index);
        const uint8_t *octets = interface.hardware_address;
        char *folder = weft_string_format("%s-%s", files->path, interface.name);
        struct node_files device = {files->host, files->node, folder};
        put(&device, "ifindex", "%d\n", index);
        put(&device, "operstate", "up\n");
        put(&device, "type", "%u\n", interface.type);
        put(&device, "mtu", "%d\n", interface.mtu);
        put(&device, "address", "%02x:%02x:%02x:%02x:%02x:%02x\n", octets[0], octets[1], octets[2],
            octets[3], octets[4], octets[5]);
        if (index == WEFT_FABRIC_INTERFACE) {
            put(&device, "device/infiniband/weft0/node_type", "1: CA\n");
        }
        put_link(files, interface.name, folder);
        free(folder);
    }
}

static const struct entry {
    const char *path;
    void (*write)(const struct node_files *files);
    const char *text; /* If there is neither function. */
    /* Writes the part that changes, each time that a process asks. */
    void (*refresh)(const struct node_files *files);
} entries[] = {
    {"/etc/hosts", .write = write_hosts},
    {"/etc/hostname", .write = write_host_name},
    {"/etc/nsswitch.conf", .text = "hosts: files\n"},
    {"/proc/cpuinfo", .write = write_processors},
    {"/proc/sys/kernel/hostname", .write = write_host_name},
    {"/proc/sys/kernel/random/boot_id", .write = write_boot_id},
    {"/proc/sys/kernel/random/uuid", .refresh = write_uuid},
    {"/proc/uptime", .refresh = write_uptime},
    /* libfabric searches this for drivers, which takes the real kernel a tenth of a second. */
    {"/proc/kallsyms", .text = ""},
    {"/proc/loadavg", .text = "0.00 0.00 0.00 1/1 1\n"},
    {"/proc/net/route",
     .text = "Iface\tDestination\tGateway\tFlags\tRefCnt\tUse\tMetric\tMask\tMTU\tWindow\tIRTT\n"
             "weft0\t000012C6\t00000000\t0001\t0\t0\t0\t0000FEFF\t0\t0\t0\n"},
    {"/sys/devices/system/cpu/online", .write = write_processor_range},
    {"/sys/devices/system/cpu/possible", .write = write_processor_range},
    {"/sys/devices/system/cpu/present", .write = write_processor_range},
    {"/sys/class/infiniband", .write = write_adapters, .refresh = refresh_port_states},
    {"/sys/class/infiniband_verbs", .write = write_verbs_class},
    {"/sys/class/net", .write = write_interfaces},
    {"/dev/infiniband", .write = write_device_files},
};

static void ensure_written(const struct node_files *files, size_t entry)
{
    struct weft_processes *host = files->host;
    uint64_t key = (uint64_t)files->node << 32 | entry;
    struct weft_system_files *written;
    HASH_FIND(hh, host->files, &key, sizeof key, written);
    if (written) {
        return;
    }
    written = WEFT_NEW(struct weft_system_files);
    written->key = key;
    HASH_ADD(hh, host->files, key, sizeof key, written);
    if (entries[entry].write) {
        entries[entry].write(files);
    } else if (entries[entry].text) {
        put(files, NULL, "%s", entries[entry].text);
    }
}

static char *stand_in_for(struct weft_process *process, const char *path)
{
    for (size_t i = 0; i < WEFT_COUNT_OF(entries); i++) {
        size_t length = strlen(entries[i].path);
        if (strncmp(path, entries[i].path, length) == 0 && (!path[length] || path[length] == '/')) {
            struct node_files files = {process->host, process->node, NULL};
            char *place = place_of(&files, i);
            files.path = place;
            ensure_written(&files, i);
            if (entries[i].refresh) {
                entries[i].refresh(&files);
            }
            char *whole = weft_string_format("%s%s", place, path + length);
            free(place);
            return whole;
        }
    }
    if (strncmp(path, "/proc/", strlen("/proc/")) != 0) {
        return NULL;
    }
    char *rest;
    long pid = strtol(path + strlen("/proc/"), &rest, 10);
    const struct weft_process *named =
        pid > WEFT_FIRST_PID && pid < INT_MAX ? weft_process_find(process->host, (pid_t)pid) : NULL;
    return named ? weft_string_format("/proc/%d%s", (int)named->real_pid, rest) : NULL;
}

static bool answer_path(struct weft_thread *thread, int64_t *)
{
    char *stand_in = stand_in_for(thread->process, weft_thread_text(thread));
    if (stand_in) {
        (void)snprintf(thread->channel->text, sizeof thread->channel->text, "%s", stand_in);
    }
    weft_thread_reply(thread, stand_in != NULL);
    free(stand_in);
    return true;
}

WEFT_ANSWERS(PATH, WEFT_AT_ONCE, answer_path);

static bool answer_file_locked(struct weft_thread *thread, int64_t *args)
{
    struct weft_lock_obstacle obstacle = {TAILQ_FIRST(&thread->process->threads)->real_tid,
                                          (int)args[0], args[1]};
    bool held = false;
    const struct weft_process *process;
    TAILQ_FOREACH(process, &thread->process->host->processes, link) {
        const struct weft_thread *first = TAILQ_FIRST(&process->threads);
        held = held || (first && weft_lock_is_held_by(&obstacle, first->real_tid));
    }
    return weft_thread_reply(thread, held);
}

WEFT_ANSWERS(FILE_LOCKED, WEFT_AT_ONCE, answer_file_locked);

void weft_system_files_destroy(struct weft_system_files *files)
{
    WEFT_HASH_DRAIN(files, free);
}
