# Three ScyllaDB nodes on one Linux machine, to try Levee on. Not for production: they share a disk,
# and take no password.
#
#   docker compose --file deploy/compose.scylladb.yaml up --detach --wait
#   ./x run --messages 'cql://127.0.0.1,127.0.0.2,127.0.0.3/levee?replication=3'
#
# The driver connects to every node at the address that the node announces, so each announces the
# loopback address where its port is published. Each has a rack of its own, as ScyllaDB wants one
# for each replica.
#
# One power cut would stop all three, so each syncs its commit log before it acknowledges a write.
# They also share the kernel's fs.aio-max-nr, usually 65,536, of which each would ask for 50,000.
name: levee-scylladb

x-node: &node
  image: scylladb/scylla:2026.1
  restart: unless-stopped
  healthcheck:
    test: [CMD-SHELL, 'cqlsh "$$(hostname -i)" --execute "SELECT key FROM system.local"']
    interval: 5s
    timeout: 10s
    retries: 60

services:
  scylla-1:
    <<: *node
    command: >-
      --seeds scylla-1 --dc datacenter1 --rack rack1 --broadcast-rpc-address 127.0.0.1
      --smp 1 --memory 1536M --overprovisioned 1
      --commitlog-sync batch --max-networking-io-control-blocks 1000
    ports: ["127.0.0.1:9042:9042"]
    volumes: ["data-1:/var/lib/scylla"]

  scylla-2:
    <<: *node
    command: >-
      --seeds scylla-1 --dc datacenter1 --rack rack2 --broadcast-rpc-address 127.0.0.2
      --smp 1 --memory 1536M --overprovisioned 1
      --commitlog-sync batch --max-networking-io-control-blocks 1000
    ports: ["127.0.0.2:9042:9042"]
    volumes: ["data-2:/var/lib/scylla"]
    depends_on:
      scylla-1: { condition: service_healthy }

  scylla-3:
    <<: *node
    command: >-
      --seeds scylla-1 --dc datacenter1 --rack rack3 --broadcast-rpc-address 127.0.0.3
      --smp 1 --memory 1536M --overprovisioned 1
      --commitlog-sync batch --max-networking-io-control-blocks 1000
    ports: ["127.0.0.3:9042:9042"]
    volumes: ["data-3:/var/lib/scylla"]
    depends_on:
      scylla-1: { condition: service_healthy }

volumes:
  data-1:
  data-2:
  data-3:
