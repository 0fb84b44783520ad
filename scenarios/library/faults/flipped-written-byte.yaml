description: One byte of a remote write is inverted in flight, and the receiver notices.
traffic:
  - fragment: {from: 0, to: 1, size: 1MiB}
faults:
  - corrupt: {opcode: rdma_write, offset: 1000}
expect:
  failure: corruption
