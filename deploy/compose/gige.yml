# For GigE cameras: docker compose -f docker-compose.yml -f deploy/compose/gige.yml up -d
services:
  station:
    # Discovery is a broadcast, and a camera streams to the address that it was told: neither crosses Docker's bridge.
    network_mode: host
    extra_hosts: ["postgres:127.0.0.1"]
    environment:
      GENICAM_GENTL64_PATH: /opt/gentl
    volumes:
      - ${GENTL_FOLDER:?name the folder of the camera maker's .cti file and its libraries}:/opt/gentl:ro
  prometheus:
    extra_hosts: ["station:host-gateway"]
