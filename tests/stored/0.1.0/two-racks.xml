<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<!-- a1 and a2 share a fast link. b1 lies beyond a slow, distant one. -->
<platform version="4.1">
  <zone id="site" routing="Floyd">
    <host id="a1" speed="1Gf"/>
    <host id="a2" speed="1Gf"/>
    <host id="b1" speed="1Gf"/>
    <link id="rack" bandwidth="100Gbps" latency="1us"/>
    <link id="uplink" bandwidth="1Gbps" latency="20us"/>
    <route src="a1" dst="a2"><link_ctn id="rack"/></route>
    <route src="a2" dst="b1"><link_ctn id="uplink"/></route>
  </zone>
</platform>
