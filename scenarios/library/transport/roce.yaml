description: On RoCE the runtime finds an IPv4 GID, and works with the smaller MTU.
nodes: 3
device: {link_layer: roce, mtu: 1024}
traffic:
  - fragment: {pattern: all-to-all, size: [8B, 5KiB, 100KiB], count: 6}
expect:
  counters:
    fragment.messages_delivered: 36
