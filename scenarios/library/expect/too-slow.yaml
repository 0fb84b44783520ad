description: A transfer that is still moving at the limit is a timeout, not a deadlock.
network: {bandwidth: 1Mbps}
traffic:
  - fragment: {from: 0, to: 1, size: 512KiB} # About 4 s.
expect:
  finish_within: 1s
  failure: {kind: timeout, matches: rank 1 waits to receive from rank 0}
