# One OpenSearch node on one Linux machine, to try Levee on. Not for production: it keeps one copy of
# the index, and takes no password.
#
#   docker compose --file deploy/compose.opensearch.yaml up --detach --wait
#   ./x run --search http://127.0.0.1:9200
name: levee-opensearch

services:
  opensearch:
    image: opensearchproject/opensearch:2
    restart: unless-stopped
    environment:
      discovery.type: single-node
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      DISABLE_SECURITY_PLUGIN: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["data:/usr/share/opensearch/data"]
    healthcheck:
      test: [CMD, curl, --fail, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow"]
      interval: 5s
      timeout: 35s
      retries: 20

volumes:
  data:
