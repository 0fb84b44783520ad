description: The runtime's own buffers are registered once, however often they are used.
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, count: 20, window: 2}
expect:
  counters:
    fragment.registrations: 4 # Two buffers at each end.
  probes: [fragment.region_reused]
