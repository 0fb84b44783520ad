description: With every message as a SimGrid flow, latency is still that of the path.
network: {model: flows, latency: 10us}
traffic:
  - fragment: {name: ping, pattern: ping-pong, from: 0, to: 1, count: 20}
expect:
  # Two links each way; a ping-pong's latency is half of its round trip.
  traffic:
    ping: {latency_p50: {min: 20us, max: 21us}}
