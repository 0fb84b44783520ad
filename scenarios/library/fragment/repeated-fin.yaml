description: A repeated FIN for part of a message neither completes it nor releases its region.
runtime: {write_size: 16KiB}
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, memory: user}
faults:
  - inject: {message: fragment.fin, count: 1, repeat: 3}
expect:
  counters:
    fragment.bytes_delivered: 65536
    fragment.stale: 3
