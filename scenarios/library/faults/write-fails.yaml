description: The second remote write completes with an error, which breaks the connection at both ends.
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, count: 4, window: 1, may_fail: true}
faults:
  - fail_completion: {rank: 0, opcode: rdma_write, skip: 1, status: rem_access_err}
expect:
  counters:
    fragment.messages_delivered: 1
  probes:
    fragment.peer_failed: 2
