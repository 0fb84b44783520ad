#include "sim/fabric/platform.h"

#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/assert.h"
#include "sim/engine/heap.h"
#include "sim/engine/memory.h"
#include "sim/fabric/route.h"
#include "sim/fabric/simgrid.h"
#include "sim/fabric/topology.h"

enum { CHECKED_NODES_MAX = 32, CLUSTER_HOSTS_MAX = 1 << 18 };

struct weft_platform {
    uint32_t nodes;
    uint32_t hosts;
    struct weft_heap *heap; /* NULL until the first route. */
    struct weft_map routes;
};

static struct weft_platform the_platform;

const struct weft_route *weft_platform_route(struct weft_platform *platform, uint32_t from,
                                             uint32_t to)
{
    uint64_t ends = (uint64_t)from << 32 | to;
    struct weft_route *route = weft_map_find(&platform->routes, ends);
    if (route) {
        return route;
    }
    struct weft_simgrid_route found = weft_simgrid_find_route(from, to);
    platform->heap = platform->heap ? platform->heap : weft_heap_create(NULL);
    route = weft_heap_map_get(platform->heap, &platform->routes, ends,
                              sizeof *route + found.count * sizeof *found.links);
    for (; route->hops < found.count; route->hops++) {
        route->links[route->hops] = found.links[route->hops];
        found.latency_s -= weft_simgrid_get_link(found.links[route->hops]).latency_s;
    }
    route->extra_latency_ps = (uint64_t)llround(fmax(found.latency_s, 0) * 1e12);
    return route;
}

/* A file in memory, which SimGrid can open by `path`. */
static FILE *open_scratch(char path[static 32])
{
    int descriptor = memfd_create("weft-platform", MFD_CLOEXEC);
    snprintf(path, 32, "/proc/self/fd/%d", descriptor);
    return weft_need(fdopen(descriptor, "w+"));
}

/* How many hosts a cluster's radical, such as "0-7,12", asks SimGrid to make. */
static double count_radical(const char *at)
{
    double hosts = 0;
    char *end = (char *)at + strspn(at, " \t\r\n=");
    while (*end && strchr("\"',", *end) && isdigit((unsigned char)end[1])) {
        double first = (double)strtoull(end + 1, &end, 10);
        hosts += *end == '-' ? fmax((double)strtoull(end + 1, &end, 10) - first, 0) + 1 : 1;
    }
    return hosts;
}

static char *check_text(const char *file, const char *text)
{
    static const char *const profiles[] = {"bandwidth_file", "latency_file", "state_file",
                                           "<trace"};
    unsigned line = 1;
    bool in_comment = false;
    double hosts = 0;
    for (const char *at = text; *at; at++) {
        line += *at == '\n';
        in_comment = in_comment ? strncmp(at, "-->", 3) != 0 : strncmp(at, "<!--", 4) == 0;
        if (!in_comment && strncmp(at, "radical", strlen("radical")) == 0 &&
            (hosts += count_radical(at + strlen("radical"))) > CLUSTER_HOSTS_MAX) {
            return weft_string_format("%s:%u: its clusters pass the limit of %d hosts", file, line,
                                      CLUSTER_HOSTS_MAX);
        }
        for (size_t i = 0; !in_comment && i < WEFT_COUNT_OF(profiles); i++) {
            if (*at == *profiles[i] && strncmp(at, profiles[i], strlen(profiles[i])) == 0) {
                return weft_string_format(
                    "%s:%u: platforms that change over time are not supported; "
                    "use link_down and degrade faults instead",
                    file, line);
            }
        }
    }
    return strstr(text, "<!DOCTYPE")
               ? NULL
               : weft_string_format(
                     "%s: a SimGrid platform starts with <?xml version='1.0'?> and <!DOCTYPE "
                     "platform SYSTEM \"https://simgrid.org/simgrid.dtd\">",
                     file);
}

/* Returns NULL, or a phrase that "from host A to host B" can follow. */
static const char *check_route(struct weft_simgrid_route route)
{
    for (uint32_t i = 0; i < route.count; i++) {
        struct weft_simgrid_link link = weft_simgrid_get_link(route.links[i]);
        if (!(link.bytes_per_s > 0 && link.latency_s >= 0)) {
            return "a link has no bandwidth or a negative latency, on the route";
        }
    }
    return route.count == 0 ? "there is no route" : NULL;
}

/* Any other pair without a route is found when it first sends. */
static char *check_routes(const char *name, uint32_t nodes)
{
    nodes = WEFT_MIN(nodes, (uint32_t)CHECKED_NODES_MAX);
    for (uint32_t from = 0; from < nodes; from++) {
        for (uint32_t to = 0; to < nodes; to++) {
            const char *problem =
                from == to ? NULL : check_route(weft_simgrid_find_route(from, to));
            if (problem) {
                return weft_string_format("%s: %s from host %s to host %s", name, problem,
                                          weft_simgrid_host_name(from), weft_simgrid_host_name(to));
            }
        }
    }
    return NULL;
}

/* SimGrid's messages name the copy. */
static char *blame(const char *name, const char *path, const char *message)
{
    const char *mention = strstr(message, path);
    return mention ? weft_string_format("%s%s", name, mention + strlen(path))
                   : weft_string_format("%s: %s", name, message);
}

static char *load(const struct weft_platform_config *config, const char *name, const char *path)
{
    const char *message = weft_simgrid_load(path);
    if (message) {
        return blame(name, path, message);
    }
    if (weft_simgrid_host_count() < config->nodes) {
        return weft_string_format("%s: it has %u hosts, but the run needs %u", name,
                                  weft_simgrid_host_count(), config->nodes);
    }
    return config->file ? check_routes(name, config->nodes) : NULL;
}

static sigjmp_buf escape;

static void on_abort(int signal)
{
    siglongjmp(escape, signal);
}

/* SimGrid meets some bad files by printing a line and aborting, which becomes an error here. */
static char *load_guarded(const struct weft_platform_config *config, const char *path)
{
    const char *volatile name = config->file ? config->file : "the built-in platform";
    char complaints_path[32];
    FILE *complaints = open_scratch(complaints_path);
    int standard_error = dup(STDERR_FILENO);
    dup2(fileno(complaints), STDERR_FILENO);
    struct sigaction before_abort;
    struct sigaction before_fault;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = on_abort}, &before_abort);
    sigaction(SIGSEGV, NULL, &before_fault); /* SimGrid replaces it. */

    char *error;
    if (sigsetjmp(escape, true) == 0) {
        error = load(config, name, path);
    } else {
        char line[512] = "";
        rewind(complaints);
        bool said = fscanf(complaints, " %511[^\n]", line) == 1;
        const char *level = strstr(line, "CRITICAL] ");
        error = blame(name, path,
                      level  ? level + strlen("CRITICAL] ")
                      : said ? line
                             : "SimGrid cannot load it");
    }

    sigaction(SIGABRT, &before_abort, NULL);
    sigaction(SIGSEGV, &before_fault, NULL);
    dup2(standard_error, STDERR_FILENO);
    close(standard_error);
    fclose(complaints);
    return error;
}

struct weft_platform *weft_platform_load(const struct weft_platform_config *config, char **error)
{
    WEFT_ASSERT(config->nodes > 0 && the_platform.nodes == 0);
    the_platform.nodes = config->nodes;
    char path[32];
    FILE *copy = open_scratch(path);
    *error = NULL;
    if (config->file) {
        *error = check_text(config->file, config->text);
        fputs(config->text, copy);
    } else {
        weft_topology_write(config, copy);
    }
    fflush(copy);
    if (!*error) {
        *error = load_guarded(config, path);
    }
    fclose(copy);
    if (*error) {
        return NULL;
    }
    the_platform.hosts = weft_simgrid_host_count();
    return &the_platform;
}

uint32_t weft_platform_nodes(const struct weft_platform *platform)
{
    return platform->nodes;
}

uint32_t weft_platform_hosts(const struct weft_platform *platform)
{
    return platform->hosts;
}

bool weft_platform_pristine(const struct weft_platform *)
{
    return !weft_simgrid_has_flowed();
}
