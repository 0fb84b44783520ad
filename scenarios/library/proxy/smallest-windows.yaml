description: Forwarding works with a window of one byte, over lossy channels with a window of one.
runtime: {forward_window: 1B, control_window: 1, control_timeout: 100us}
traffic:
  - proxy: {from: all, size: 60B}
faults:
  - drop: {traffic: datagrams, probability: 10%}
expect:
  counters: {proxy.bytes_delivered: 120}
  probes: [iof.window_full]
