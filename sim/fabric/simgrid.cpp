#include "sim/fabric/simgrid.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <memory>
#include <simgrid/kernel/resource/Model.hpp>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <vector>
#include <xbt/config.hpp>

namespace s4u = simgrid::s4u;

struct weft_simgrid_flow {
    s4u::CommPtr comm;
    simgrid::kernel::resource::Action *action;
};

namespace
{

/*
 * SimGrid's clock is not the run's. It moves only so that SimGrid shares the links anew and forgets
 * stopped flows: by a step that run_until does not round away, and in which no flow ends.
 */
constexpr double round_s = 1e-4;
constexpr uint64_t endless_bytes = UINT64_C(1) << 63;

struct state {
    s4u::Engine *engine = nullptr;
    simgrid::kernel::resource::Model *network = nullptr;
    std::string error;
    std::vector<s4u::Host *> hosts;
    std::vector<s4u::Link *> links;
    std::vector<weft_simgrid_link> facts; /* Of each of those. */
    std::vector<s4u::Link *> route;
    std::vector<uint32_t> route_numbers;
    /* SimGrid still refers to a stopped flow until its next round. */
    std::vector<std::unique_ptr<weft_simgrid_flow>> stopped;
    bool has_flowed = false;
};

/* Never destroyed: taking a large platform apart at exit would only cost time. */
state *simulation;

void create_engine()
{
    std::vector<std::string> words = {
        "weft",
        "--log=root.thres:error",
        "--cfg=debug/clean-atexit:no",
        "--cfg=network/model:CM02",
        "--cfg=network/crosstraffic:0",
        "--cfg=network/TCP-gamma:1e18",
        "--cfg=network/latency-factor:0",
        "--cfg=network/optim:Lazy",
    };
    std::vector<char *> argv;
    argv.reserve(words.size() + 1);
    for (auto &word : words) {
        argv.push_back(word.data());
    }
    int argc = static_cast<int>(argv.size());
    argv.push_back(nullptr);
    /* SimGrid installs a handler that exits with status 1. */
    struct sigaction interruption = {};
    sigaction(SIGINT, nullptr, &interruption);
    simulation->engine = new s4u::Engine(&argc, argv.data());
    sigaction(SIGINT, &interruption, nullptr);
}

void load(const char *path)
{
    create_engine();
    simulation->engine->load_platform(path);
    simulation->engine->seal_platform();
    for (auto *model : simulation->engine->get_all_models()) {
        if (model->get_name() == "Network_CM02") {
            simulation->network = model;
        }
    }
    if (!simulation->network) {
        throw std::invalid_argument("it chooses a network model other than CM02");
    }
    simulation->hosts = simulation->engine->get_all_hosts();
    std::sort(simulation->hosts.begin(), simulation->hosts.end(),
              [](auto *a, auto *b) { return strverscmp(a->get_cname(), b->get_cname()) < 0; });
}

} // namespace

const char *weft_simgrid_load(const char *path)
{
    simulation = new state;
    try {
        load(path);
        return nullptr;
    } catch (const std::exception &error) {
        simulation->error = error.what();
        return simulation->error.c_str();
    }
}

uint32_t weft_simgrid_host_count(void)
{
    return static_cast<uint32_t>(simulation->hosts.size());
}

const char *weft_simgrid_host_name(uint32_t host)
{
    return simulation->hosts[host]->get_cname();
}

struct weft_simgrid_route weft_simgrid_find_route(uint32_t from, uint32_t to)
{
    double latency_s = 0;
    simulation->route.clear();
    simulation->route_numbers.clear();
    try {
        simulation->hosts[from]->route_to(simulation->hosts[to], simulation->route, &latency_s);
    } catch (const std::exception &) {
        simulation->route.clear();
    }
    for (s4u::Link *link : simulation->route) {
        /* A link's data is its number plus 1. */
        auto count = reinterpret_cast<uintptr_t>(link->get_data<void>());
        if (count == 0) {
            simulation->links.push_back(link);
            simulation->facts.push_back(
                {link->get_bandwidth(), link->get_latency(),
                 link->get_sharing_policy() != s4u::Link::SharingPolicy::FATPIPE});
            count = simulation->links.size();
            link->set_data(reinterpret_cast<void *>(count));
        }
        simulation->route_numbers.push_back(static_cast<uint32_t>(count - 1));
    }
    return {simulation->route_numbers.data(), static_cast<uint32_t>(simulation->route.size()),
            latency_s};
}

struct weft_simgrid_link weft_simgrid_get_link(uint32_t link)
{
    return simulation->facts[link];
}

void weft_simgrid_set_bandwidth(uint32_t link, double bytes_per_s)
{
    simulation->links[link]->set_bandwidth(bytes_per_s);
    simulation->facts[link].bytes_per_s = bytes_per_s;
}

struct weft_simgrid_flow *weft_simgrid_flow_start(uint32_t from, uint32_t to, double weight)
{
    simulation->has_flowed = true;
    auto *flow = new weft_simgrid_flow;
    flow->comm =
        s4u::Comm::sendto_async(simulation->hosts[from], simulation->hosts[to], endless_bytes);
    flow->action = &simulation->network->get_started_action_set()->back();
    /* Its bound is the route's bandwidth of the moment, which a fault's end may raise. */
    flow->action->set_bound(-1);
    if (weight != 1) {
        flow->action->set_sharing_penalty(1 / weight);
    }
    return flow;
}

void weft_simgrid_flow_stop(struct weft_simgrid_flow *flow)
{
    flow->action->suspend(); /* A cancelled flow would keep its share until the next round. */
    flow->comm->cancel();
    simulation->stopped.emplace_back(flow);
}

void weft_simgrid_share(void)
{
    simulation->engine->run_until(s4u::Engine::get_clock() + round_s);
    simulation->stopped.clear();
}

double weft_simgrid_flow_bytes_per_s(const struct weft_simgrid_flow *flow)
{
    return flow->action->get_rate();
}

bool weft_simgrid_has_flowed(void)
{
    return simulation->has_flowed;
}
