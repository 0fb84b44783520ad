/* Graph topologies, whole and distributed. Ranks are never reordered. */
#include <string.h>

#include "core/base/random.h"
#include "core/mpi/algorithms.h"
#include "core/mpi/info.h"
#include "core/mpi/topology.h"

static int first_edge(const int *index, int node)
{
    return node > 0 ? index[node - 1] : 0;
}

/* How many edges there are. */
static int check_graph(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int nnodes,
                       const int *index, const int *edges)
{
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_ARG, nnodes) && WEFT_MPI_ARRAY(call, index, nnodes));
    WEFT_MPI_REQUIRE(call, nnodes <= comm->local.size, MPI_ERR_ARG,
                     "the graph is larger than the communicator's %d ranks", comm->local.size);
    for (int node = 0; node < nnodes && !call->error; node++) {
        WEFT_MPI_REQUIRE(call, index[node] >= first_edge(index, node), MPI_ERR_ARG,
                         "the index falls at node %d", node);
    }
    int count = call->error ? 0 : first_edge(index, nnodes);
    for (int i = 0; i < count && WEFT_MPI_POINTER(call, edges); i++) {
        WEFT_MPI_REQUIRE(call, edges[i] >= 0 && edges[i] < nnodes, MPI_ERR_RANK,
                         "edge %d leads to node %d, which is not in the graph", i, edges[i]);
    }
    return count;
}

static struct weft_mpi_neighbors neighbors_of(const struct weft_mpi_topology *graph, int node)
{
    int first = first_edge(graph->index, node);
    return (struct weft_mpi_neighbors){graph->index[node] - first, graph->edges + first, NULL};
}

WEFT_MPI_DEFINE(Graph_create, MPI_Comm comm_old, int nnodes, const int *index, const int *edges,
                int, MPI_Comm *comm_graph)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *comm = weft_mpi_intracomm(call, comm_old);
    int count = check_graph(call, comm, nnodes, index, edges);
    if (!WEFT_MPI_POINTER(call, comm_graph)) {
        return weft_mpi_leave(call);
    }
    struct weft_mpi_comm *made = weft_mpi_comm_prefix(
        call, comm, nnodes, weft_hash_bytes(edges, (size_t)count * sizeof *edges));
    struct weft_mpi_topology *graph =
        weft_mpi_topology_attach(call, made, MPI_GRAPH, (size_t)nnodes + (size_t)count);
    if (graph) {
        graph->index = graph->integers;
        graph->edges = graph->index + nnodes;
        weft_mpi_return_integers(call, graph->index, nnodes, index, nnodes);
        weft_mpi_return_integers(call, graph->edges, count, edges, count);
        graph->sources = neighbors_of(graph, made->local.rank);
        graph->destinations = graph->sources;
    }
    return weft_mpi_comm_return(call, made, comm_graph);
}

WEFT_MPI_DEFINE(Graph_map, MPI_Comm comm, int nnodes, const int *index, const int *edges,
                int *newrank)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_comm *found = weft_mpi_intracomm(call, comm);
    check_graph(call, found, nnodes, index, edges);
    WEFT_MPI_RESULT(call, newrank, found->local.rank < nnodes ? found->local.rank : MPI_UNDEFINED);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Graphdims_get, MPI_Comm comm, int *nnodes, int *nedges)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *graph = weft_mpi_topology_of(call, comm, MPI_GRAPH);
    WEFT_MPI_RESULT(call, nnodes, call->comm->local.size);
    WEFT_MPI_RESULT(call, nedges, first_edge(graph->index, call->comm->local.size));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Graph_get, MPI_Comm comm, int maxindex, int maxedges, int *index, int *edges)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *graph = weft_mpi_topology_of(call, comm, MPI_GRAPH);
    if (graph) {
        int nodes = call->comm->local.size;
        weft_mpi_return_integers(call, index, maxindex, graph->index, nodes);
        weft_mpi_return_integers(call, edges, maxedges, graph->edges,
                                 first_edge(graph->index, nodes));
    }
    return weft_mpi_leave(call);
}

static struct weft_mpi_neighbors find_neighbors(struct weft_mpi_call *call, MPI_Comm comm, int rank)
{
    const struct weft_mpi_topology *graph = weft_mpi_topology_of(call, comm, MPI_GRAPH);
    if (graph) {
        weft_mpi_check_rank(call, call->comm, MPI_ERR_RANK, "node", rank);
    }
    return call->error ? (struct weft_mpi_neighbors){0} : neighbors_of(graph, rank);
}

WEFT_MPI_DEFINE(Graph_neighbors_count, MPI_Comm comm, int rank, int *nneighbors)
{
    WEFT_MPI_CALL();
    int count = find_neighbors(call, comm, rank).count;
    WEFT_MPI_RESULT(call, nneighbors, count);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Graph_neighbors, MPI_Comm comm, int rank, int maxneighbors, int *neighbors)
{
    WEFT_MPI_CALL();
    struct weft_mpi_neighbors found = find_neighbors(call, comm, rank);
    weft_mpi_return_integers(call, neighbors, maxneighbors, found.ranks, found.count);
    return weft_mpi_leave(call);
}

static void check_ends(struct weft_mpi_call *call, const struct weft_mpi_comm *comm, int degree,
                       const int *ranks, const int *weights)
{
    (void)WEFT_MPI_NATURAL(call, MPI_ERR_ARG, degree);
    for (int i = 0; i < degree && WEFT_MPI_POINTER(call, ranks); i++) {
        weft_mpi_check_rank(call, comm, MPI_ERR_RANK, "neighbor", ranks[i]);
        WEFT_MPI_REQUIRE(call,
                         weights == MPI_UNWEIGHTED ||
                             (weights && weights != MPI_WEIGHTS_EMPTY && weights[i] >= 0),
                         MPI_ERR_ARG, "a weight is missing or negative");
    }
}

/* A duplicate of `comm` with room for so many neighbours, of which it has none yet. */
static struct weft_mpi_topology *distribute(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                            int indegree, int outdegree,
                                            struct weft_mpi_comm **made)
{
    *made = weft_mpi_comm_prefix(call, comm, comm->local.size, 0);
    struct weft_mpi_topology *graph = weft_mpi_topology_attach(
        call, *made, MPI_DIST_GRAPH, 2 * ((size_t)indegree + (size_t)outdegree));
    if (graph) {
        int *out = graph->integers + 2 * (size_t)indegree;
        graph->sources =
            (struct weft_mpi_neighbors){0, graph->integers, graph->integers + indegree};
        graph->destinations = (struct weft_mpi_neighbors){0, out, out + outdegree};
    }
    return graph;
}

static void add_neighbor(struct weft_mpi_neighbors *neighbors, int rank, int weight)
{
    neighbors->ranks[neighbors->count] = rank;
    neighbors->weights[neighbors->count++] = weight;
}

static int weight_at(const int *weights, int index)
{
    return weights == MPI_UNWEIGHTED ? 1 : weights[index];
}

WEFT_MPI_DEFINE(Dist_graph_create_adjacent, MPI_Comm comm_old, int indegree, const int *sources,
                const int *sourceweights, int outdegree, const int *destinations,
                const int *destweights, MPI_Info info, int, MPI_Comm *comm_dist_graph)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *comm = weft_mpi_intracomm(call, comm_old);
    check_ends(call, comm, indegree, sources, sourceweights);
    check_ends(call, comm, outdegree, destinations, destweights);
    weft_mpi_check_hints(call, info);
    (void)WEFT_MPI_POINTER(call, comm_dist_graph);
    struct weft_mpi_comm *made;
    struct weft_mpi_topology *graph = distribute(call, comm, indegree, outdegree, &made);
    if (graph) {
        graph->weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
        for (int i = 0; i < indegree; i++) {
            add_neighbor(&graph->sources, sources[i], weight_at(sourceweights, i));
        }
        for (int i = 0; i < outdegree; i++) {
            add_neighbor(&graph->destinations, destinations[i], weight_at(destweights, i));
        }
    }
    return weft_mpi_comm_return(call, made, comm_dist_graph);
}

/* One end of an edge, as it is told to the rank at that end. */
struct end {
    int outgoing;
    int other;
    int weight;
};

/* Ends in the order of the ranks that they go to, or came from. */
struct mail {
    int *counts;
    size_t total;
    struct end *ends;
};

struct edge_list {
    int count;
    const int *sources;
    const int *degrees;
    const int *destinations;
    const int *weights;
};

static struct mail sort_ends(struct weft_mpi_call *call, int size, struct edge_list list, int edges)
{
    struct mail mail = {weft_mpi_calloc(call, (size_t)size, sizeof(int)), 2 * (size_t)edges,
                        weft_mpi_alloc(call, 2 * (size_t)edges * sizeof(struct end))};
    int *next = weft_mpi_calloc(call, (size_t)size, sizeof *next);
    if (!next) {
        return mail;
    }
    for (int i = 0; i < list.count; i++) {
        mail.counts[list.sources[i]] += list.degrees[i];
    }
    for (int edge = 0; edge < edges; edge++) {
        mail.counts[list.destinations[edge]]++;
    }
    for (int rank = 1; rank < size; rank++) {
        next[rank] = next[rank - 1] + mail.counts[rank - 1];
    }
    for (int i = 0, edge = 0; i < list.count; i++) {
        for (int k = 0; k < list.degrees[i]; k++, edge++) {
            int from = list.sources[i];
            int to = list.destinations[edge];
            int weight = weight_at(list.weights, edge);
            mail.ends[next[from]++] = (struct end){true, to, weight};
            mail.ends[next[to]++] = (struct end){false, from, weight};
        }
    }
    weft_free(call->mpi->system, next);
    return mail;
}

static struct mail exchange_ends(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                 struct mail out)
{
    int size = comm->local.size;
    struct mail in = {.counts = weft_mpi_alloc(call, (size_t)size * sizeof(int))};
    struct weft_mpi_schedule *schedule =
        weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    weft_mpi_plan_alltoall(schedule, &comm->local, (char *)out.counts, (char *)in.counts,
                           sizeof(int));
    weft_mpi_schedule_run(schedule, NULL);
    for (int rank = 0; rank < size && !call->error; rank++) {
        in.total += (size_t)in.counts[rank];
    }
    in.ends = weft_mpi_alloc(call, in.total * sizeof *in.ends);
    schedule = weft_mpi_schedule_collective(call, comm, (struct weft_mpi_terms){0});
    struct end *to = in.ends;
    for (int rank = 0; schedule && rank < size;
         to += in.counts[rank], out.ends += out.counts[rank++]) {
        weft_mpi_plan_receive_data(schedule, rank,
                                   weft_mpi_raw_data(to, (size_t)in.counts[rank] * sizeof *to));
        weft_mpi_plan_send_data(schedule, rank,
                                weft_mpi_raw_data(out.ends, (size_t)out.counts[rank] * sizeof *to),
                                false);
    }
    weft_mpi_schedule_run(schedule, NULL);
    return in;
}

static void release_mail(struct weft_mpi *mpi, struct mail mail)
{
    weft_free(mpi->system, mail.counts);
    weft_free(mpi->system, mail.ends);
}

WEFT_MPI_DEFINE(Dist_graph_create, MPI_Comm comm_old, int n, const int *sources, const int *degrees,
                const int *destinations, const int *weights, MPI_Info info, int,
                MPI_Comm *comm_dist_graph)
{
    WEFT_MPI_COMMUNICATION();
    struct weft_mpi_comm *comm = weft_mpi_intracomm(call, comm_old);
    check_ends(call, comm, n, sources, MPI_UNWEIGHTED);
    int edges = 0;
    for (int i = 0; i < n && WEFT_MPI_POINTER(call, degrees); i++) {
        edges += WEFT_MPI_NATURAL(call, MPI_ERR_ARG, degrees[i]) ? degrees[i] : 0;
    }
    check_ends(call, comm, edges, destinations, weights);
    weft_mpi_check_hints(call, info);
    (void)WEFT_MPI_POINTER(call, comm_dist_graph);

    struct edge_list list = {n, sources, degrees, destinations, weights};
    struct mail out = sort_ends(call, comm->local.size, list, edges);
    struct mail in = exchange_ends(call, comm, out);
    struct weft_mpi_comm *made;
    struct weft_mpi_topology *graph = distribute(call, comm, (int)in.total, (int)in.total, &made);
    if (graph) {
        graph->weighted = weights != MPI_UNWEIGHTED;
        for (const struct end *end = in.ends; end < in.ends + in.total; end++) {
            add_neighbor(end->outgoing ? &graph->destinations : &graph->sources, end->other,
                         end->weight);
        }
    }
    release_mail(call->mpi, out);
    release_mail(call->mpi, in);
    return weft_mpi_comm_return(call, made, comm_dist_graph);
}

WEFT_MPI_DEFINE(Dist_graph_neighbors_count, MPI_Comm comm, int *indegree, int *outdegree,
                int *weighted)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *graph = weft_mpi_topology_of(call, comm, MPI_DIST_GRAPH);
    WEFT_MPI_RESULT(call, indegree, graph->sources.count);
    WEFT_MPI_RESULT(call, outdegree, graph->destinations.count);
    WEFT_MPI_RESULT(call, weighted, graph->weighted);
    return weft_mpi_leave(call);
}

static void return_neighbors(struct weft_mpi_call *call, const struct weft_mpi_neighbors *from,
                             bool weighted, int room, int *ranks, int *weights)
{
    weft_mpi_return_integers(call, ranks, room, from->ranks, from->count);
    if (weighted && weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY) {
        weft_mpi_return_integers(call, weights, room, from->weights, from->count);
    }
}

WEFT_MPI_DEFINE(Dist_graph_neighbors, MPI_Comm comm, int maxindegree, int *sources,
                int *sourceweights, int maxoutdegree, int *destinations, int *destweights)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_topology *graph = weft_mpi_topology_of(call, comm, MPI_DIST_GRAPH);
    if (graph) {
        return_neighbors(call, &graph->sources, graph->weighted, maxindegree, sources,
                         sourceweights);
        return_neighbors(call, &graph->destinations, graph->weighted, maxoutdegree, destinations,
                         destweights);
    }
    return weft_mpi_leave(call);
}
