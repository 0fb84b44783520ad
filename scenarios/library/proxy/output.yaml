description: Every rank's stdout and stderr reach the launcher, through several windows.
nodes: 2
ranks_per_node: 2
traffic:
  - proxy: {from: all, stream: [stdout, stderr], to: launcher, size: 200KiB}
expect:
  counters: {proxy.bytes_delivered: 1638400}
  probes: [iof.window_full]
