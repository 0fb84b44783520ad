description: Messages far larger than the locked memory allowed still arrive, by being copied.
device: {memlock: 64KiB}
traffic:
  - fragment: {pattern: all-to-all, size: 512KiB, count: 2}
expect:
  counters:
    fragment.bytes_delivered: 2097152
  probes: [verbs.receive_memory_short, fragment.registration_refused]
