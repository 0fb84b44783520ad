description: Gates pass through four levels of proxies, and a distant rank's address is looked up.
nodes: 20
runtime: {fanout: 2}
traffic:
  # Ranks 0 and 19 are in different blocks of addresses, so neither is told of the other.
  - fragment: {from: 0, to: 19, count: 5}
expect:
  finish_within: 1ms
  counters: {fragment.messages_delivered: 5}
  probes:
    job.lookup: {min: 1}
