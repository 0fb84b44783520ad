description: A bulk flow slows small messages on its link, unless they have a higher service level.
nodes: 3
network: {bandwidth: 10Gbps}
traffic:
  - qos: {name: alone, from: 0, to: 2, size: 1KiB, count: 20, interval: 50us, prompt: true}
  # It has the link into n2 for 3.4 ms, which outlasts both of the items below.
  - fragment: {name: bulk, start: 1.2ms, from: 1, to: 2, size: 4MiB}
  - qos: {name: slowed, start: 1.4ms, from: 0, to: 2, size: 1KiB, count: 20, interval: 50us, prompt: true}
  - qos: {name: protected, start: 2.6ms, from: 0, to: 2, size: 1KiB, count: 20, interval: 50us, prompt: true,
          service_level: 7}
expect:
  traffic:
    alone: &quick {latency_p50: {min: 2.8us, max: 3.1us}}
    # Each waits for one 4 KiB packet of the flow, and then has half of the link.
    slowed: {latency_p50: {min: 6.5us}}
    protected: *quick
    bulk: {duration: {min: 3.3ms}, throughput: {min: 9.5Gbps}}
