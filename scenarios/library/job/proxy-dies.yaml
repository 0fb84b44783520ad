description: A node in the middle of the gates' tree dies; those below it finish through the launcher.
nodes: 7
runtime: {fanout: 2} # n4 and n5 report to n1.
traffic:
  - fragment: {from: 4, to: 5, count: 20, interval: 10us}
faults:
  - crash: {node: n1, at: 50us}
expect:
  counters: {fragment.messages_delivered: 20}
  probes:
    job.tree_abandoned: {min: 1}
    job.gate_failed: {min: 1}
