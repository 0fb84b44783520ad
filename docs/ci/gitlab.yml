# Copy to .gitlab-ci.yml, and set the CI/CD variable WEFT_REPOSITORY to the git URL of weft.
stages: [package, sweep, merge]
default:
  image: debian:12
variables:
  DEBIAN_FRONTEND: noninteractive

package:
  stage: package
  script:
    - apt-get update && apt-get install -y git make
    - git clone --depth 1 "$WEFT_REPOSITORY" /tmp/weft && make -C /tmp/weft deb
    - cp /tmp/weft/build/*.deb .
  artifacts:
    paths: ["*.deb"]

sweep:
  stage: sweep
  parallel: 4
  script:
    - apt-get update && apt-get install -y ./weft_*.deb
    # Build your own programs here.
    - weft explore scenarios --seeds 1000 --keep-going --shard $CI_NODE_INDEX/$CI_NODE_TOTAL --json shards/$CI_NODE_INDEX.json --out shards/$CI_NODE_INDEX
  artifacts:
    when: always
    paths: [shards]

merge:
  stage: merge
  when: always
  script:
    - apt-get update && apt-get install -y ./weft_*.deb
    - weft merge shards --json weft-out/all.json --junit weft-out/all.xml
  artifacts:
    when: always
    paths: [weft-out]
    reports:
      junit: weft-out/all.xml
