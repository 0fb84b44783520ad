description: Writes from a recording; each pair of ranks has a stream of its own.
nodes: 3
traffic:
  - proxy: {csv: ../qos/recorded.csv, flush: true}
expect:
  counters: {proxy.bytes_delivered: 20372}
