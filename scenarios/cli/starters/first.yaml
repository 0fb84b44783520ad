# Run this with `weft run scenarios`. `weft keys` lists every key.
description: Large messages arrive intact, though the network loses packets.
nodes: 2
traffic:
  - fragment: {from: 0, to: 1, size: 64KiB, count: 100}
faults:
  - drop: {from: n0, to: n1, probability: 1%}
expect:
  counters:
    fragment.messages_delivered: 100

# To test your own verbs program, replace `traffic` and `expect` with:
#
# programs:
#   - {node: n0, run: [../build/server]}
#   - {node: n1, run: [../build/client, n0]}
