# Set the CI/CD variable WEFT_REPOSITORY to the git URL of weft.
weft:
  image: debian:12
  script:
    - apt-get update && apt-get install -y git make
    - git clone --depth 1 "$WEFT_REPOSITORY" /tmp/weft
    - make -C /tmp/weft setup
    - make -C /tmp/weft -j"$(nproc)" install PREFIX=/usr/local
    - weft run scenarios --strict --junit weft-out/run.xml
    - weft explore scenarios --seeds 200 --junit weft-out/explore.xml
  artifacts:
    when: always
    paths: [weft-out]
    reports:
      junit: weft-out/*.xml
